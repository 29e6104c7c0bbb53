"""Two lines with X-ray and vision, a shadow model and reviews, and the counts that Inspector must arrive at."""

from collections import Counter

import numpy as np
import pandas as pd

NOW = "2026-03-06 07:00"
LOOKS_FOR = {"XRAY": ("metal", "fold"), "VISION": ("scratch", "dent")}
KOREAN = {
    **{"inspected_at": "검사일시", "line": "호기", "station": "검사공정", "cell_id": "바코드", "score": "점수"},
    **{"result": "AI판정", "model_version": "모델버전", "role": "운영구분", "serial": "셀번호", "finding": "최종판정"},
    **{"code": "불량유형", "found_by": "확인방법", "reviewed_at": "재검일시"},
    **{"NG": "불량", "OK": "양품", "shadow": "섀도우", "live": "운영", "audit": "샘플검사", "reject": "불량재검"},
}


def draw(units=400, seed=0):
    """Inspections and reviews. Vision scores good units high. All rejects are reviewed, and a third of the others."""
    rng, inspections, reviews = np.random.default_rng(seed), [], []
    for line in ("L1", "L2"):
        for number in range(units):
            time = pd.Timestamp("2026-03-01 06:00") + pd.Timedelta(days=3) * number / units
            kind = rng.choice(["", *LOOKS_FOR["XRAY"], *LOOKS_FOR["VISION"]], p=[0.8, *[0.05] * 4])
            is_read, rejected = rng.random() > 0.02, False
            serial = f"{line}C{number:05}" if is_read else "SCAN_ERR"
            for station, role in (("XRAY", "live"), ("XRAY", "shadow"), ("VISION", "live")):
                rejects = is_read and rng.random() < (0.8 if kind in LOOKS_FOR[station] else 0.02)
                share = rng.uniform(0.41, 1) if rejects else rng.uniform(0, 0.39)
                score = round(share if station == "XRAY" else 100 - 75 * share, 3)
                at = time.floor("s") + pd.Timedelta(seconds=40 * (station == "VISION"))
                model = f"{station[0]}{1 + (role == 'shadow')}"
                inspections.append((at, line, station, serial, score, "NG" if rejects else "OK", model, role))
                rejected |= rejects and role == "live"
            if is_read and (rejected or rng.random() < 1 / 3):
                later = time.floor("s") + pd.Timedelta(hours=5)
                reviews.append((serial, "NG" if kind else "OK", kind, "reject" if rejected else "audit", later))
    names = ["inspected_at", "line", "station", "cell_id", "score", "result", "model_version", "role"]
    reviews = pd.DataFrame(reviews, columns=["serial", "finding", "code", "found_by", "reviewed_at"])
    return pd.DataFrame(inspections, columns=names), reviews.assign(id=reviews.index + 1)


def counted(inspections, reviews):
    """Units, catches, escapes and false calls of each line and station, one inspection at a time."""
    codes, found = dict(zip(reviews["serial"], reviews["code"], strict=True)), {}
    for row in inspections[inspections["role"] == "live"].itertuples():
        own, code = found.setdefault((row.line, row.station), Counter(tp=0, fn=0, fp=0)), codes.get(row.cell_id)
        own["units"] += 1
        if code in LOOKS_FOR[row.station]:
            own["tp" if row.result == "NG" else "fn"] += 1
        own["fp"] += code == "" and row.result == "NG"
    return {place: dict(own) for place, own in found.items()}


def figures(plant):
    rows = plant.metrics("line,station")
    return {(row["line"], row["station"]): {name: row[name] for name in ("tp", "fn", "fp", "units")} for row in rows}


def export(folder, inspections, reviews, words=None, drop=()):
    """A CSV for each machine, and the workbook. Returns their paths."""
    folder.mkdir(exist_ok=True)
    for (line, station), rows in inspections.groupby(["line", "station"]):
        own = rows.drop(columns=list(drop)).replace(words or {}).rename(columns=words or {})
        own.to_csv(folder / f"{line}_{station}.csv", index=False)
    reviews.replace(words or {}).rename(columns=words or {}).to_excel(folder / "reviews.xlsx", index=False)
    return sorted(folder.iterdir())
