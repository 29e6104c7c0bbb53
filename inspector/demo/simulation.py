"""A simulated battery plant, written as the table that its MES would hold.

Four lines inspect two kinds of cell around the clock. L1 is healthy, and so is L4, whose model update does no harm.
The same update makes L3 miss weld pores, and the camera of L2 fouls on the night shift.
Each line follows a guided audit of its passes.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import adbc_driver_sqlite.dbapi
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, ndtri

from inspector.core.arrays import Flags, Floats, Ints
from inspector.metrics.guided_audit import band_edges, band_of, band_shares

ZONE = ZoneInfo("Asia/Seoul")
HOUR = 3600
SHIFT_SECONDS = 8 * HOUR
DAY_STARTS_AT = timedelta(hours=6)
DAYS = 60
SHIFTS = 3 * DAYS
NIGHT = 2

LINES = ("L1", "L2", "L3", "L4")
PRODUCTS = ("NCM-21700", "LFP-32140")
DEFECT_TYPES = ("weld pore", "tab misalignment", "can dent", "electrolyte stain", "foreign particle")
DEFECT_SHARES = (0.35, 0.2, 0.2, 0.15, 0.1)
WELD_PORE = 0

UNITS_PER_SHIFT = 1400
UNITS_PER_BATCH = 500
DEFECT_RATES = (0.027, 0.033)  # by product
RECALL = 0.975
FALSE_CALL_RATE = 0.004
REVIEWED_SHARE = 0.985
AUDITED_SHARE = 0.02
FOUND_AT_END_OF_LINE = 0.3

# Changes are dated in shifts from the first one, so the story is the same whichever day it is told.
MODEL_UPDATES = {"L3": 3 * 38, "L4": 3 * 29 + 1}
HURT_LINE = "L3"
FOULED_LINE = "L2"
FOULING_STARTS = 3 * 35 + NIGHT


@dataclass(frozen=True)
class Units:
    """What one line made, in order. Times are seconds from the start of the first shift."""

    time: Ints
    shift: Ints
    batch: Ints
    product: Ints
    defect: Flags
    defect_type: Ints
    master: Flags
    trial: Flags
    updated_model: Flags


def simulate_plant(path: Path, now: datetime, seed: int = 1) -> None:
    """Write the table `inspections`, as it stands at `now`, to a SQLite file that replaces any at `path`."""
    wall_time = now.astimezone(ZONE).replace(tzinfo=None)
    first_day = (wall_time - DAY_STARTS_AT).date() - timedelta(days=DAYS - 1)
    origin = datetime.combine(first_day, datetime.min.time()) + DAY_STARTS_AT
    elapsed = int((wall_time - origin).total_seconds())
    streams = np.random.default_rng(seed).spawn(len(LINES))
    rows = pa.concat_tables(_rows(line, origin, elapsed, rng) for line, rng in zip(LINES, streams, strict=True))
    _write(rows.sort_by("inspected_at"), path)


def _make_units(line: str, rng: np.random.Generator) -> Units:
    output = rng.normal(UNITS_PER_SHIFT, 50, SHIFTS).astype(np.int64)
    shift = np.repeat(np.arange(SHIFTS), output)
    size = len(shift)
    position = np.arange(size) - (np.cumsum(output) - output)[shift]
    time = shift * SHIFT_SECONDS + ((position + rng.random(size)) / output[shift] * SHIFT_SECONDS).astype(np.int64)

    batch = np.arange(size) // UNITS_PER_BATCH
    batches = batch[-1] + 1
    # Products run in campaigns of about eight batches, and some batches are better than others.
    product = (np.cumsum(rng.random(batches) < 1 / 8) % len(PRODUCTS))[batch]
    defect_rate = np.array(DEFECT_RATES)[product] * rng.lognormal(0, 0.2, batches)[batch]

    # Each day opens with a known bad cell, and a new model with a short trial run.
    master = (position == 0) & (shift % 3 == 0)
    update = MODEL_UPDATES.get(line, SHIFTS)
    return Units(
        time=time,
        shift=shift,
        batch=batch,
        product=product,
        defect=master | (rng.random(size) < defect_rate),
        defect_type=rng.choice(len(DEFECT_TYPES), size, p=DEFECT_SHARES),
        master=master,
        trial=(shift == update) & (position < 25) & ~master,
        updated_model=shift >= update,
    )


def _scores(line: str, units: Units, rng: np.random.Generator) -> Floats:
    """A normal signal for each class, placed so that the cut-off at zero gives the healthy error rates."""
    signal = rng.normal(np.where(units.defect, ndtri(RECALL), ndtri(FALSE_CALL_RATE)))
    if line == HURT_LINE:
        # Only defects move, so the ranking suffers and no other cut-off would repair it.
        signal -= (units.updated_model & units.defect) * np.where(units.defect_type == WELD_PORE, 2.3, 0.2)
    if line == FOULED_LINE:
        # The film builds up over four nights and dims everything; the morning crew wipes it off.
        film = np.clip((units.shift - FOULING_STARTS + 3) / 12, 0, 1) * (units.shift % 3 == NIGHT)
        signal -= film * np.where(units.defect, 1.8, 0.9)
    return np.asarray(np.round(expit(1.4 * signal), 4))


def _chance_of_audit(score: Floats, first_passes: Floats) -> Floats:
    edges = band_edges(first_passes)
    sizes = np.bincount(band_of(first_passes, edges)) / len(first_passes)
    return np.asarray(band_shares(sizes, AUDITED_SHARE)[band_of(score, edges)])


def _rows(line: str, origin: datetime, elapsed: int, rng: np.random.Generator) -> pa.Table:
    units = _make_units(line, rng)
    score = _scores(line, units, rng)
    size = len(score)
    rejected = score >= 0.5
    reviewed = rejected & (rng.random(size) < REVIEWED_SHARE)
    audited = ~rejected & (rng.random(size) < _chance_of_audit(score, score[~rejected & (units.shift < 21)]))
    found = ~rejected & ~audited & units.defect & (rng.random(size) < FOUND_AT_END_OF_LINE)
    hours_late = np.select(
        [reviewed, audited], [rng.uniform(0.5, 6, size), rng.triangular(4, 12, 72, size)], rng.uniform(24, 72, size)
    )
    checked_at = units.time + (hours_late * HOUR).astype(np.int64)
    checked = (reviewed | audited | found) & (checked_at <= elapsed)

    def times(seconds: Ints) -> pa.Array:
        return pa.array(np.datetime64(origin, "s") + seconds.astype("timedelta64[s]"))

    def numbered(prefix: str, numbers: Ints) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "-")

    rows = pa.table(
        {
            "inspected_at": times(units.time),
            "line_id": pa.repeat(line, size),
            "lot_no": numbered(f"LOT-{line}", 1001 + units.batch),
            "serial_no": numbered(line, 1_000_001 + np.arange(size)),
            "defect_score": score,
            "ai_result": _words(("OK", "NG"), rejected),
            "final_result": _words(
                ("released", "scrap", "pending"), np.where(checked, units.defect, 2), reviewed | audited | checked
            ),
            "checked_by": _words(("reject review", "audit", "end of line"), audited + 2 * found, checked),
            "model_version": _words(("v7", "v8"), units.updated_model),
            "part_no": _words(PRODUCTS, units.product),
            "defect_code": _words(DEFECT_TYPES, units.defect_type, checked & units.defect),
            "updated_at": times(np.where(checked, checked_at, units.time)),
            # Crews move on to the next shift every week.
            "crew": _words(("A", "B", "C"), (units.shift + units.shift // 21) % 3),
            "part_kind": _words(("trial", "master"), units.master, units.trial | units.master),
        }
    )
    return rows.filter(units.time <= elapsed)


def _words(words: tuple[str, ...], choice: Ints | Flags, present: Flags | None = None) -> pa.Array:
    return pa.array(words).take(pa.array(choice.astype(np.int8), mask=None if present is None else ~present))


def _write(rows: pa.Table, path: Path) -> None:
    as_text = [pa.field(f.name, pa.string()) if pa.types.is_timestamp(f.type) else f for f in rows.schema]
    # Built beside its place and then moved, so an interrupted demo leaves no half-written plant.
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / "plant.db"
        with adbc_driver_sqlite.dbapi.connect(str(draft)) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest("inspections", rows.cast(pa.schema(as_text)))
            cursor.execute("CREATE INDEX inspections_by_time ON inspections (inspected_at)")
            connection.commit()
        draft.replace(path)
