"""Random plants through random nights, against a slow and obvious count: each unit counts once, and nothing is lost."""

import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pandas as pd
import pytest

from tests.plant import SHIFTS, START, Plant

LOOKS_FOR = {"XRAY": "metal", "VISION": "scratch"}
UNITS_A_SHIFT = 30
CELLS = {(True, "NG"): "tp", (True, "OK"): "fp", (False, "NG"): "fn", (False, "OK"): "tn"}
COUNTS = ("units", "verified", *CELLS.values())


@dataclass(frozen=True)
class Row:
    # The unit itself, which the source does not show where its serial was not read.
    made: tuple[str, int]
    time: datetime
    station: str
    unit: str
    role: str
    verdict: str
    score: float
    truth: str | None = None
    defect_type: str | None = None

    @property
    def place(self):
        into = self.time - START
        return self.made[0], self.station, str((START + timedelta(into.days)).date()), [*SHIFTS][into.seconds // 28_800]


def reference(rows):
    """The counts of each line, station and shift, and the escapes, unit by unit."""
    attempts, counts, escapes = defaultdict(list), defaultdict(Counter), set()
    for row in sorted(rows, key=lambda row: row.time):
        if row.role == "live":
            attempts[row.made, row.station].append(row)
    for (made, station), own in attempts.items():
        first, last, checked = own[0], own[-1], next((row for row in own if row.truth), own[0])
        rejected, truth, kind = first.verdict == "NG", checked.truth, checked.defect_type
        others = (attempts.get((made, other)) for other in LOOKS_FOR if station and other != station)
        caught = any(rows and rows[0].verdict == rows[-1].verdict == "NG" and first.unit != "NOREAD" for rows in others)
        outside = bool(station) and kind in LOOKS_FOR.values() and kind != LOOKS_FOR[station]
        excused = truth == "NG" and (outside or (caught and kind != LOOKS_FOR.get(station)))
        counts[first.place].update(units=1, verified=int(truth is not None))
        if truth and not (outside if rejected else excused):
            counts[first.place][CELLS[rejected, truth]] += 1
        if truth == "NG" and not excused and (not rejected or last.verdict == "OK"):
            escapes.add((first.place, first.time))
    return counts, escapes


@dataclass
class RandomPlant:
    plant: Plant
    rng: random.Random
    stations: tuple[str, ...]
    in_files: bool
    results_apart: bool
    days: int = 0
    # What the source holds, what was ever made, and the checks that have yet to arrive.
    rows: list[Row] = field(default_factory=list)
    ever: list[Row] = field(default_factory=list)
    pending: dict[tuple[str, int], tuple[str, str | None]] = field(default_factory=dict)
    backup: list[Row] = field(default_factory=list)

    def work_a_day(self):
        rng = self.rng
        for line in ("L1", "L2"):
            for number in range(self.days * 3 * UNITS_A_SHIFT, (self.days + 1) * 3 * UNITS_A_SHIFT):
                made, time = (line, number), START + number * timedelta(hours=8) / UNITS_A_SHIFT
                kind = rng.choices([None, "metal", "scratch", "dent"], [85, 6, 6, 3])[0]
                serial = "NOREAD" if rng.random() < 0.04 else f"{line}-{number}"
                new = [
                    row
                    for at, station in enumerate(self.stations)
                    for row in self._inspect(made, time + timedelta(minutes=3 * at), station, serial, kind)
                ]
                self.rows += new
                self.ever += new
                is_checked = any(row.verdict == "NG" for row in new) or rng.random() < 0.5
                if is_checked and not (self.results_apart and serial == "NOREAD"):
                    self.pending[made] = ("NG" if kind else "OK", kind)
        self.days += 1
        self.results_arrive()

    def _inspect(self, made, time, station, serial, kind):
        def row(role, chance, seconds=0):
            rejected = self.rng.random() < chance
            score = round((rejected + self.rng.random()) / 2, 4)
            return Row(
                made, time + timedelta(seconds=seconds), station, serial, role, "NG" if rejected else "OK", score
            )

        live = row("live", 0.75 if kind and (not station or kind in ("dent", LOOKS_FOR[station])) else 0.03)
        yield live
        if live.verdict == "NG" and serial != "NOREAD" and self.rng.random() < 0.4:
            yield row("live", 0.5, seconds=60)
        if made[0] == "L1":
            yield row("shadow", 0.1)

    def results_arrive(self):
        arrived = {made: self.pending.pop(made) for made in list(self.pending) if self.rng.random() < 0.7}

        def checked(row):
            return (
                replace(row, truth=arrived[row.made][0], defect_type=arrived[row.made][1])
                if row.made in arrived
                else row
            )

        self.rows, self.ever = list(map(checked, self.rows)), list(map(checked, self.ever))

    def purge(self):
        until = min(row.time for row in self.rows) + timedelta(hours=self.rng.choice([11, 24, 30]))
        self.rows = [row for row in self.rows if row.time >= until] or self.rows

    def restore(self):
        self.rows = list(self.backup or self.rows)

    def delete_some_units(self):
        gone = {row.made for row in self.rng.sample(self.rows, 3)}
        self.rows = [row for row in self.rows if row.made not in gone]

    def delete_a_shift(self):
        gone = self.rng.choice(self.rows).place
        self.rows = [row for row in self.rows if row.place != gone]

    def delete_escapes(self):
        gone = {row.made for row in self.rows if (row.verdict, row.truth) == ("OK", "NG")}
        self.rows = [replace(row, truth=None, defect_type=None) if row.made in gone else row for row in self.rows]

    def run(self):
        table = pd.DataFrame([vars(row) | {"line": row.made[0]} for row in self.rows]).drop(columns="made")
        settings = {"source": {"shadow": {"role": "shadow"}}}
        if self.stations[0]:
            settings["stations"] = {name: {"looks_for": kind} for name, kind in LOOKS_FOR.items()}
        else:
            table = table.drop(columns="station")
        if self.results_apart:
            columns = ["unit", "truth", "defect_type"]
            table[columns].dropna(subset="truth").drop_duplicates().to_csv(
                self.plant.folder / "results.csv", index=False
            )
            settings["source"]["truth_from"] = {"files": "results.csv", "columns": {name: name for name in columns}}
            table = table.drop(columns=columns[1:])
        self.plant.load(table, **settings)
        if self.in_files:
            self._export(table)
        self.plant.run(now=START + timedelta(self.days, minutes=30))

    def _export(self, table):
        """A file for each machine and model, and one more that repeats the last hours of one of them."""
        (folder := self.plant.folder / "exports").mkdir(exist_ok=True)
        for old in folder.iterdir():
            old.unlink()
        for number, (_, own) in enumerate(table.groupby([key for key in ("line", "station", "role") if key in table])):
            own.to_csv(folder / f"machine {number}.csv", index=False)
        own.tail(20).to_csv(folder / "again.csv", index=False)
        self.plant.configure(source={"url": None, "table": None, "files": "exports"})

    def stored(self):
        by = "line,station,day,shift" if self.stations[0] else "line,day,shift"

        def place(row):
            return row["line"], row.get("station") or "", row["day"], row["shift"]

        counts = {place(row): Counter({name: row[name] for name in COUNTS}) for row in self.plant.metrics(by)}
        escapes = [(place(row), datetime.fromisoformat(row["time"][:19])) for row in self.plant.listed("escapes")]
        assert len(escapes) == len(set(escapes))
        return counts, set(escapes)


def check_nights(plant, seed, nights):
    rng = random.Random(seed)
    made = RandomPlant(plant, rng, tuple(LOOKS_FOR) if seed % 4 else ("",), seed % 2 == 1, seed % 3 == 2)
    mishaps = [made.purge, made.restore, made.delete_some_units, made.delete_a_shift, made.delete_escapes]
    most, known_escapes = defaultdict(Counter), set()
    made.work_a_day()
    for night in range(nights):
        for step in rng.sample([made.results_arrive, *mishaps], rng.randrange(3)) if night else ():
            step()
        made.work_a_day()
        made.run()
        made.backup = list(made.rows) if rng.random() < 0.4 else made.backup
        (counts, escapes), (right, right_escapes) = made.stored(), reference(made.ever)

        touched = {row.made for row in set(made.ever) - set(made.rows)}
        whole = right.keys() - {row.place for row in made.ever if row.made in touched}
        assert {place: +counts[place] for place in whole} == {place: +right[place] for place in whole}
        assert {one for one in escapes if one[0] in whole} == {one for one in right_escapes if one[0] in whole}
        assert all(own["units"] <= right[place]["units"] for place, own in counts.items())

        # A small shift may follow the source in losing three units and their labels (docs/history.md), but never an
        # escape or a catch, and never off the record.
        assert known_escapes <= escapes
        events = plant.sql("SELECT after FROM events WHERE what = 'loss'", "sqlite:///history.db")
        told = {day for (after,) in events for day in json.loads(after)["lost"]}
        for place, own in most.items():
            lost = own - counts[place]
            assert max(lost["units"], lost["verified"]) <= (3 if place[2] in told else 0), place
            assert not lost["tp"], place
        for place, own in counts.items():
            most[place] |= own
        known_escapes = escapes


@pytest.mark.parametrize("seed", range(6))
def test_each_unit_counts_once_and_nothing_stored_is_lost(plant, seed):
    check_nights(plant, seed, nights=4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6, 42))
def test_each_unit_counts_once_and_nothing_stored_is_lost_over_more_nights(plant, seed):
    check_nights(plant, seed, nights=8)
