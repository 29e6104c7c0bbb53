"""Results of slow work on past days, kept in the history so that later runs need not read those days again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from inspector.history.log import load_state, save_state
from inspector.history.tally_settings import digest_of

Result = TypeVar("Result")
# Raise this with any change to how a kept result is worked out.
_METHOD = 1


@dataclass(frozen=True)
class Memo:
    connection: sa.Connection
    _fresh: dict[str, Any] = field(default_factory=dict, init=False)

    def recall(self, key: str, basis: object, kind: type[Result], work: Callable[[], Result]) -> Result:
        """The result kept under `key` if it came from the same `basis`, or else that of doing the `work`."""
        digest, form = digest_of([_METHOD, basis]), _form(kind)
        if (kept := load_state(self.connection, key)) and kept["basis"] == digest:
            return form.validate_python(kept["result"])  # type: ignore[no-any-return]
        result = work()
        self._fresh[key] = {"basis": digest, "result": form.dump_python(result, mode="json")}
        return result

    def save(self) -> None:
        """Keeps what was worked out anew. Only a run does, since other commands may not write."""
        for key, value in self._fresh.items():
            save_state(self.connection, key, value)


_form: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
