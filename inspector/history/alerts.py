"""Stores alerts."""

from dataclasses import fields
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from inspector.core.alert import Alert, Resolution, State
from inspector.core.evidence import Evidence
from inspector.core.kinds import Kind
from inspector.history import schema


def load_alerts(connection: sa.Connection) -> list[Alert]:
    rows = connection.execute(schema.alerts.select().order_by(schema.alerts.c.id)).mappings()
    return [_alert(row) for row in rows]


def save_alert(connection: sa.Connection, alert: Alert) -> None:
    """Updates or adds the alert. A new one also gets `first_message` and `first_evidence`, which never change."""
    table, row = schema.alerts, vars(alert) | {"kind": alert.kind, "evidence": evidence_as_json(alert)}
    if not connection.execute(table.update().where(table.c.id == alert.id).values(row)).rowcount:
        connection.execute(table.insert(), row | {"first_message": alert.message, "first_evidence": row["evidence"]})


def evidence_as_json(alert: Alert) -> Any:
    return _json_form(alert.kind).dump_python(alert.evidence, mode="json")


@cache
def _json_form(kind: Kind) -> TypeAdapter[Evidence]:
    return TypeAdapter(kind.traits.evidence_type)


def _alert(row: sa.RowMapping) -> Alert:
    typed: dict[str, Any] = {
        "evidence": _json_form(Kind(row["kind"])).validate_python(row["evidence"]),
        "state": State(row["state"]),
        "resolution": row["resolution"] and Resolution(row["resolution"]),
    }
    return Alert(**{field.name: row[field.name] for field in fields(Alert)} | typed)
