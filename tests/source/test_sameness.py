"""The table of docs/files.md: when two exports of the same time hold the same units."""

import os

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from inspector.config import parse_config
from inspector.core.arrow_text import as_text
from inspector.core.errors import ConfigError
from inspector.source.column_map import wanted_fields
from inspector.source.files import Files, delimited
from inspector.source.request import ReadRequest
from tests.plant import SHIFTS

STOP = None
BARE, SCORES, SERIALS, BOTH = (), ("score",), ("unit",), ("unit", "score")


def units(seed, count=600, every="20s", rate=0.05):
    rng = np.random.default_rng(seed)
    rejected = rng.random(count) < rate
    return pd.DataFrame(
        {
            "time": pd.date_range("2026-03-13 06:00:07", periods=count, freq=every),
            "unit": [f"00{seed}{number:05}" for number in range(count)],
            "score": (0.5 * rejected + rng.random(count) / 2).round(4),
            "verdict": np.where(rejected, "NG", "OK"),
            "truth": np.where(rejected | (rng.random(count) < 0.5), np.where(rng.random(count) < 0.1, "NG", "OK"), ""),
            **dict.fromkeys(["station", "product", "batch", "camera", "mode", "role"], "A"),
        }
    )


def changed(rows, places, **cells):
    rows = rows.copy()
    for name, value in cells.items():
        rows.loc[places, name] = value
    return rows


def later(rows, by):
    return rows.assign(time=rows["time"] + pd.Timedelta(by))


A, B, CLEAN, DENSE = units(1), units(2), units(3, rate=0), units(4, 3000, "1s")
CHECKED, BLANK = A[A["truth"] != ""], A.assign(truth="")
ANY = (BARE, SCORES, SERIALS, BOTH)
CORRECTED = changed(changed(A, [5, 6], truth="NG", batch="B"), [9], verdict="NG", mode="test").drop(index=[50, 51])
MOVED = changed(A, [20, 21], time=A["time"][300] + pd.Timedelta("1s"))
UNREAD = [changed(rows, rows.index[::2], unit="NOREAD") for rows in (A, B)]
RETESTS = later(A[A["verdict"] == "NG"], "90s").assign(verdict="OK", score=0.1)
SECOND_OPINION = changed(A, A.index[A["verdict"] == "NG"][::4], verdict="OK")


def added(*files):
    return files, files


# For each case: the optional columns that are mapped, the files from old to new, and the rows that should count.
TABLE = {
    **{
        f"a file for each {name}": (ANY, *added(A, B.assign(**{name: "B"})))
        for name in ("station", "product", "batch", "camera", "mode", "role")
    },
    "two perfect stations": (ANY, *added(A, A.assign(station="B"))),
    "a shadow model that agrees": (ANY, *added(A, A.assign(role="B"))),
    "two cameras that agree": ((BARE, SERIALS, BOTH), *added(A, A.assign(camera="B"))),
    "the same scores under another product": ((SCORES,), [A, A.assign(product="B")], STOP),
    "a batch renamed": ((SERIALS, BOTH), [A, A.assign(batch="B")], [A.assign(batch="B")]),
    "cavities that no column tells apart": (ANY, *added(A, B, units(5))),
    "fast cavities": (ANY, *added(DENSE, units(6, 3000, "1s"))),
    "cavities out of step": (ANY, *added(CLEAN, later(units(7, rate=0), "3s"))),
    "placeholders": ((SERIALS, BOTH), *added(*UNREAD)),
    "nothing but placeholders": ((SERIALS, BOTH), *added(A.assign(unit="NOREAD"), B.assign(unit="NOREAD"))),
    "a file of retests": ((SERIALS, BOTH), *added(A, RETESTS)),
    "the same serials with other verdicts": ((SERIALS, BOTH), [A, B.assign(unit=A["unit"])], STOP),
    "verdicts that partly agree": ((BARE, SERIALS), [A, SECOND_OPINION], STOP),
    "all passed, and nothing else to go by": ((BARE,), [CLEAN, CLEAN], STOP),
    "all passed, but for one more unit": ((BARE,), [CLEAN, CLEAN[1:]], STOP),
    "cavities with a constant score": (ANY, *added(A.assign(score=0), B[100:].assign(score=0))),
    "all passed, in rolling exports": (ANY, [CLEAN[:400], CLEAN[200:]], [CLEAN]),
    "a copy": (ANY, [UNREAD[0], UNREAD[0]], [UNREAD[0]]),
    "corrections and deletions": (ANY, [A, CORRECTED], [CORRECTED]),
    "corrected times": (ANY, [A, MOVED], [MOVED]),
    "a third of the times corrected": ((BARE, SCORES), [A, pd.concat([A[:400], later(A[400:], "-3s")])], STOP),
    "a clock put right": ((BOTH,), [A, later(A, "5min")], [later(A, "5min")]),
    "through a spreadsheet": (
        ANY,
        [
            DENSE,
            (
                saved := DENSE.assign(
                    time=DENSE["time"].dt.floor("min"),
                    unit=DENSE["unit"].str.lstrip("0"),
                    score=DENSE["score"].round(2),
                )
            ),
        ],
        [saved],
    ),
    "rounded times": (ANY, [later(A, "700ms"), later(A, "1s")], [later(A, "1s")]),
    "an extract": (ANY, [A, A[::2]], [A]),
    "one of two cameras again": (ANY, [pd.concat([A, B.assign(camera="B")]), A], [A, B.assign(camera="B")]),
    "late results": (ANY, [BLANK, CHECKED], [A]),
    "late results in two files": (ANY, [BLANK, CHECKED[::2], CHECKED[1::2]], [A]),
    "late results for nearly all": (
        ANY,
        [BLANK, (most := A.assign(truth="OK").drop(index=[7, 8]))],
        [most, BLANK[7:9]],
    ),
    "late results with no score or batch": (ANY, [BLANK, CHECKED.assign(score=None, batch="")], [A]),
    "late results at the time of review": ((SERIALS, BOTH), [BLANK, later(CHECKED, "1h")], [A]),
    "late results for one of two cavities": (ANY, [BLANK, B, CHECKED], [A, B]),
    "late results that fit either cavity": (
        (BARE,),
        [BLANK, B, A[(A["verdict"] == "OK") & (B["verdict"] == "OK")].assign(truth="NG")],
        STOP,
    ),
    "a newer file with no truth": (ANY, [A, BLANK, BLANK], [A]),
    "results, and then the units again": (ANY, [BLANK, CHECKED, BLANK], [A]),
}


def comparable(rows):
    rows = rows.assign(time=pd.to_datetime(rows["time"], format="ISO8601", utc=True))
    rows = rows.astype({"score": float}) if "score" in rows else rows
    return sorted(map(tuple, rows.to_numpy().tolist()))


@pytest.mark.parametrize(
    ("case", "mapped"),
    [pytest.param(case, own, id=f"{case} {own}") for case, (ways, *_) in TABLE.items() for own in ways],
)
def test_files_replace_each_other_only_where_they_surely_hold_the_same_units(tmp_path, monkeypatch, case, mapped):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 20_000)
    _, files, expected = TABLE[case]
    for age, rows in enumerate(files):
        rows.to_csv(path := tmp_path / f"{age}.csv", index=False)
        os.utime(path, (1.7e9 + 3600 * age,) * 2)
    columns = {name: name for name in ("time", "verdict", "truth", "station", "product", "batch", *mapped)}
    source = {
        "files": "*.csv",
        "columns": columns,
        "breakdowns": ["camera"],
        "exclude": {"mode": ["B"]},
        "shadow": {"role": ["B"]},
    }
    config = parse_config({"timezone": "UTC", "shifts": SHIFTS, "source": source}, tmp_path)
    fields = wanted_fields(config.source)
    chunks = filter(len, Files(config).read(ReadRequest(fields)))
    if expected is STOP:
        with pytest.raises(ConfigError, match=r"whether \S+0\.csv and \S+1\.csv|whether \S+1\.csv and \S+0\.csv"):
            list(chunks)
        return
    found = pd.concat(pa.table(list(map(as_text, rows.columns)), list(fields.values())).to_pandas() for rows in chunks)
    assert comparable(found) == comparable(pd.concat(expected)[list(found)])
