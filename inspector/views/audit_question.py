"""What a user asks of an audit plan, read as people type it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from inspector.config.setting_types import Duration, Share
from inspector.core.errors import ConfigError

_USUAL_FALL, _USUAL_WITHIN = 0.1, timedelta(days=7)


@dataclass(frozen=True)
class AuditQuestion:
    """With neither `passes` nor `within`, the plan is for an audit of the present size."""

    passes: int | None = None
    # In points of recall.
    fall: float = _USUAL_FALL
    within: timedelta | None = None


def audit_question(passes: int | None, fall: float | str | None, within: timedelta | str | None) -> AuditQuestion:
    """A `fall` with no number of `passes` asks for that number, by default to show it within a week."""
    if passes is not None and within is not None:
        raise ConfigError("Give only one of --passes and --within, since each decides the other.")
    size = _read(passes, Annotated[int, Field(gt=0)], "--passes is a whole number above 0, like 50")
    points = _read(fall, Share, "--fall is the points of recall lost, like 5% or 0.05")
    time = _read(
        within, Annotated[Duration, Field(gt=timedelta(0))], "--within is a length of time, like 12h, 7d or 2w"
    )
    return AuditQuestion(size, points or _USUAL_FALL, time or (_USUAL_WITHIN if points and not size else None))


def _read(value: object, kind: Any, advice: str) -> Any:
    try:
        return None if value is None else TypeAdapter(kind).validate_python(value)
    except ValidationError:
        raise ConfigError(f"{advice}. '{value}' is not.") from None
