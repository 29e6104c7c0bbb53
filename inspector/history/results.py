"""Stores the results of `truth_from`, and the index that says on which day each serial was inspected."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import sqlalchemy as sa
from pydantic import TypeAdapter

from inspector.core.evidence import JoinedResults
from inspector.history import schema
from inspector.history.log import load_state, save_state
from inspector.history.packing import unpack_table


@dataclass(frozen=True)
class ResultNotes:
    """What one run's join leaves for the next, and for the `data` rule."""

    # The words that stored results refer to by their place in this list.
    findings: Sequence[tuple[str, str, str, str, bool]] = ()
    # What became of the recent results of each entry.
    recent: Sequence[JoinedResults] = ()


def load_result_notes(connection: sa.Connection) -> ResultNotes:
    saved = load_state(connection, "results")
    return ResultNotes() if saved is None else TypeAdapter(ResultNotes).validate_python(saved)


def save_result_notes(connection: sa.Connection, notes: ResultNotes) -> None:
    save_state(connection, "results", TypeAdapter(ResultNotes).dump_python(notes, mode="json"))


def load_results(connection: sa.Connection) -> Iterator[pa.Table]:
    table = schema.results
    # One at a time, since PostgreSQL's driver holds a whole result in memory.
    for part in connection.scalars(sa.select(table.c.part)).all():
        yield unpack_table(connection.scalars(sa.select(table.c.packed).where(table.c.part == part)).one())


def replace_results(connection: sa.Connection, parts: Iterable[bytes]) -> None:
    connection.execute(schema.results.delete())
    for part, packed in enumerate(parts):
        connection.execute(schema.results.insert(), {"part": part, "packed": packed})


def indexed_days(connection: sa.Connection) -> dict[date, tuple[str, str]]:
    """The days in the index, each with its least and greatest serial."""
    table = schema.serials
    return {day: (low, high) for day, low, high in connection.execute(sa.select(*table.c["day", "lowest", "highest"]))}


def load_serials(connection: sa.Connection, day: date) -> pa.Table | None:
    packed = connection.scalar(sa.select(schema.serials.c.packed).where(schema.serials.c.day == day))
    return None if packed is None else unpack_table(packed)


def save_serials(connection: sa.Connection, day: date, packed: bytes, ends: tuple[str, str]) -> None:
    table = schema.serials
    if connection.scalar(sa.select(table.c.packed).where(table.c.day == day)) != packed:
        delete_serials(connection, [day])
        connection.execute(table.insert(), {"day": day, "lowest": ends[0], "highest": ends[1], "packed": packed})


def delete_serials(connection: sa.Connection, days: Collection[date]) -> None:
    for day in days:
        connection.execute(schema.serials.delete().where(schema.serials.c.day == day))


def stored_bytes(connection: sa.Connection) -> tuple[int, int]:
    """The size of the results, and of the index."""
    sizes = [sa.select(sa.func.sum(sa.func.length(table.c.packed))) for table in (schema.results, schema.serials)]
    return int(connection.scalar(sizes[0]) or 0), int(connection.scalar(sizes[1]) or 0)
