"""Writes `3044fcc/`: a plant's history, and what that release answered for it.

Run it with the release that it freezes: `python freeze.py`, with the Python of a venv that has commit 3044fcc and its
`dev` extra installed from a checkout. Never run it with later code, or to make a test pass.
"""

import io
import json
import lzma
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import textwrap
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import yaml

import inspector

RELEASE = "3044fcc"
CHECKOUT = Path(inspector.__file__).parents[1]
FROZEN = Path(__file__).parent / RELEASE
START = pd.Timestamp("2026-03-01 06:00")
LAST_NIGHT, UNITS, DEFECTS = 24, 40, 12
TABLES = ("shift_metrics", "escapes", "set_aside", "alerts", "events", "runs")
CONFIG = """\
name: Released plant
timezone: Asia/Seoul
shifts: {day: "06:00", swing: "14:00", night: "22:00"}
source:
  url: sqlite:///plant.db
  table: inspections
  columns: {time: time, line: line, batch: batch, unit: unit, score: score, verdict: verdict, truth: truth,
            truth_source: truth_source, model: model, product: product, defect_type: defect_type}
  breakdowns: [crew]
  exclude: {product: [trial]}
  threshold: 0.5
truth: {unverified_passes: sampled, settles_after: 1d, audit: [audit]}
lines:
  L3: {recall_target: 0.9}
alerts:
  channels:
    quality: {url: "${RELEASED_CHANNEL_URL}", nightly_report: true}
reports: {window: 7d}
"""


def missed(line, day, shift, night):
    """How many of a shift's defects were passed, as far as the source knows on that night."""
    if line == "L1" and day >= 14 and shift == 2:
        return 5
    if line == "L2" and (day, shift) >= (23, 1):
        return DEFECTS
    if line == "L3":
        return 4
    if (line == "L2" and day in (9, 10, 11)) or (line == "L4" and day >= 13):
        return 4
    # Wrong labels, which are corrected later.
    if line == "L5" and day in (14, 15) and night < 20:
        return 5
    return int(day % 4 == 0 and shift == day % 3)


def shift_rows(line, day, shift, night):
    rng, place = np.random.default_rng([int(line[1]), day, shift]), np.arange(UNITS)
    defect = place < DEFECTS
    rejected = (defect & (place >= missed(line, day, shift, LAST_NIGHT))) | (place == DEFECTS)
    score = ((rejected + rng.beta(1 + 2 * defect, 3 - defect) * 0.96) / 2).round(2)
    if line == "L5" and missed(line, day, shift, night) == 5:
        defect |= place >= UNITS - 5
    checked = np.full(UNITS, True)
    if line == "L2" and (day, shift) >= (23, 1):
        rejected[:], checked[:], score = False, False, score.clip(max=0.49)
    if line == "L3" and day >= night - 2:
        checked = rejected | (place % 2 == 0)
    if line == "L6":
        checked = rejected | ((place % 2 == 0) & (day < 12))
    return pd.DataFrame(
        {
            "time": START + pd.to_timedelta(day * 1440 + shift * 480 + place * 7 % UNITS * 12, unit="min"),
            "line": line,
            "station": f"AOI-{line[1]}",
            "batch": f"{line}-B{(day * 3 + shift) // 4:02}",
            "unit": [f"{line}-{day:02}{shift}{number:02}" for number in place],
            "score": score,
            "verdict": np.where(rejected, "NG", "OK"),
            "truth": np.where(checked, np.where(defect, "NG", "OK"), None),
            "truth_source": np.where(checked, np.where(rejected, "review", "audit"), None),
            "model": "v8" if line == "L4" and day >= 13 else "v7",
            "product": "cell" if line < "L4" else "pack",
            "defect_type": np.where(checked & defect, np.where(place % 3, "scratch", "dent"), None),
            "crew": "ABCD"[(day + shift) % 4],
        }
    )


def source_at(night):
    """The source's rows after that many production days."""
    days = {f"L{number}": range(3 if night >= 22 else 0, night) for number in range(1, 7)}
    days["L5"] = range(days["L5"].start, min(night, 22))
    rows = pd.concat(shift_rows(line, day, shift, night) for line in days for day in days[line] for shift in range(3))
    rows.loc[rows["unit"].isin(["L4-18030", "L4-18031"]), "truth"] = "rework"
    rows.loc[rows["unit"].str.fullmatch(r"L6-\d\d039"), "product"] = "trial"
    if night >= 23:
        rows = rows[~rows["unit"].str.match("L[46]-20")]
    again = rows[rows["unit"].str.fullmatch(r"L1-\d\d[02]12")]
    retests = again.assign(time=again["time"] + pd.Timedelta(minutes=5), verdict="OK", score=0.31)
    return pd.concat([rows, retests]).sort_values(["line", "time"], ignore_index=True)


def clock(night, hours=0):
    return str(START + pd.Timedelta(days=night, hours=hours, minutes=30))


def live(plant, web, refusing):
    """Runs the plant's nights. The channel refuses the last two."""

    def ack(kind, line, night, *more):
        [alert] = [one for one in plant.alerts() if (one["kind"], one["line"]) == (kind, line)]
        plant.cli("ack", alert["id"], "--now", clock(night, 3), "--note", *more)

    for night in (12, 16, 20, 22, 23, LAST_NIGHT):
        os.environ["RELEASED_CHANNEL_URL"] = refusing if night >= 23 else web.channel("quality")
        source_at(night).to_sql("inspections", plant.engine(), if_exists="replace", index=False)
        plant.run(now=clock(night), report=True, expect=int(night >= 23))
        if night == 16:
            ack("recall_below_target", "L3", night, "조명 교체, retraining", "--by", "Kim", "--fixed-at", clock(night))
        if night == 20:
            ack("data", "L4", night, "Asked what rework means")
        if night == 22:
            ack("recall_drop", "L4", night, "Model v8 stays", "--accept")


def answers(plant):
    drop = next(one for one in plant.alerts() if (one["kind"], one["line"]) == ("recall_drop", "L1"))
    commands = [f"metrics --by {keys}" for keys in ("line,day,shift", "batch", "crew")]
    commands += ["escapes", "alerts --all", f"suspects {drop['id']} --now {clock(LAST_NIGHT).replace(' ', 'T')}"]
    with plant.engine("sqlite:///history.db").connect() as history:
        tables = {
            name: [dict(row) for row in history.exec_driver_sql(f"SELECT * FROM {name}").mappings()] for name in TABLES
        }
    return {"commands": {command: plant.listed(*command.split()) for command in commands}, "tables": tables}


def configs():
    """Each example as it was printed, followed by the required keys that it leaves out."""
    source = "  files: exports/*.csv\n  columns: {time: at, verdict: result, truth: finding}\n"
    required = {"timezone": " Asia/Seoul\n", "shifts": ' {day: "06:00", night: "18:00"}\n', "source": "\n" + source}
    texts = {"config.yaml": (CHECKOUT / "config.yaml").read_text("utf-8")}
    for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]:
        for number, text in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL), 1):
            texts[f"{page.name} {number}"] = text
    texts |= {f"a breakdown named {name}": f"source:\n  breakdowns: [{name}]\n" for name in ("station", "cost")}
    for name, text in texts.items():
        given = yaml.safe_load(text)
        text += source if "source" in given and "columns" not in given["source"] else ""
        text += "".join(f"{key}:{value}" for key, value in required.items() if key not in given)
        yield f"{name}: |\n{textwrap.indent(text, '  ')}"


def save(name, content):
    (FROZEN / name).write_bytes(lzma.compress(content, preset=9 | lzma.PRESET_EXTREME))


def archive(folder):
    """The nightly reports, without their owner or times. A run draws any that is missing, so all are kept."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for path in sorted(folder.glob("reports/nightly/????-??-??.html")):
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            entry.size = path.stat().st_size
            tar.addfile(entry, io.BytesIO(path.read_bytes()))
    return buffer.getvalue()


def main():
    if subprocess.run(["git", "-C", CHECKOUT, "diff", "--quiet", RELEASE]).returncode:
        sys.exit(f"Run this with the release that it freezes, {RELEASE}.")
    sys.path.insert(0, str(CHECKOUT))
    from tests.operations.parts import web_server
    from tests.plant import Plant

    os.environ["LOGNAME"] = "quality"
    FROZEN.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, web_server() as web, socket.socket() as closed:
        # Bound and never listening, so it refuses, and nothing else can take the port.
        closed.bind(("127.0.0.1", 0))
        plant = Plant(Path(folder))
        plant.config_path.write_text(CONFIG, "utf-8")
        with mock.patch("socket.gethostname", return_value="plant-server"):
            live(plant, web, f"json://127.0.0.1:{closed.getsockname()[1]}/quality")
        save("answers.json.xz", json.dumps(answers(plant), indent=0).encode())
        with closing(sqlite3.connect(plant.folder / "history.db")) as history:
            history.execute("VACUUM")
        save("history.sqlite.xz", (plant.folder / "history.db").read_bytes())
        save("reports.tar.xz", archive(plant.folder))
    tomorrow = source_at(LAST_NIGHT + 1)
    save("source.csv.xz", source_at(LAST_NIGHT).to_csv(index=False).encode())
    save("next-day.csv.xz", tomorrow[tomorrow["time"] >= clock(LAST_NIGHT, -0.5)].to_csv(index=False).encode())
    (FROZEN / "config.yaml").write_text(CONFIG, "utf-8")
    (FROZEN / "configs.yaml").write_text("\n".join(configs()), "utf-8")


if __name__ == "__main__":
    main()
