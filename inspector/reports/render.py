"""Fills the templates."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from inspector.config import Config
from inspector.core.resources import resource
from inspector.reports import words
from inspector.reports.tables import Table
from inspector.text import formats
from inspector.text.messages import alert_text, wording
from inspector.text.paths import alert_path, line_path

# A nightly run that is two hours late has been missed.
_FRESH_FOR = timedelta(hours=26)
# A longer CSV goes to a file beside the dashboard's pages, and is cut short in a page that stands alone.
_EMBEDDED_ROWS = 30
# What the rows and downloads of one page may weigh together, which keeps it under 500 KB.
_TABLE_BYTES = 330_000
_SETTING = re.compile(r"`([a-z_.: -]+)`")


class Download(NamedTuple):
    href: str
    name: str
    rows: int


@dataclass
class Page:
    """Where a page stands. One with no `root` stands alone, and links to nothing."""

    config: Config
    now: datetime
    # Starts the names of its CSV files.
    stem: str
    # The way from the page to the report folder.
    root: str | None = None
    save: Callable[[str, str], None] | None = field(default=None, repr=False)
    # Whether every run draws it again, so that it can go stale.
    live: bool = False
    _room: int = _TABLE_BYTES

    @property
    def stale_at(self) -> datetime:
        return self.now + _FRESH_FOR

    def line_link(self, line: str) -> str:
        return "" if self.root is None else self.root + line_path(line)

    def alert_link(self, alert_id: int) -> str:
        return "" if self.root is None else self.root + alert_path(alert_id)

    def local(self, moment: datetime) -> str:
        return formats.moment(moment.astimezone(self.config.zone))

    def rows(self, table: Table) -> list[Markup]:
        return [Markup(row) for row in self._fitting(table.html_rows())]

    def download(self, table: Table) -> Download:
        name = f"{self.stem}-{table.stem}.csv"
        if self.save and len(table.rows) > _EMBEDDED_ROWS:
            self.save(f"data/{name}", table.csv())
            return Download(f"{self.root}data/{name}", name, len(table.rows))
        header, *lines = [line + "\r\n" for line in table.csv(max(table.most, _EMBEDDED_ROWS)).split("\r\n")[:-1]]
        lines = self._fitting(lines, growth=4 / 3)
        encoded = b64encode("".join([header, *lines]).encode()).decode()
        return Download(f"data:text/csv;charset=utf-8;base64,{encoded}", name, len(lines))

    def _fitting(self, rows: Iterable[str], growth: float = 1) -> list[str]:
        """The first rows, up to half of the room that is left, so that later tables always find some."""
        kept, reserve = [], self._room // 2
        for row in rows:
            if (left := self._room - round(growth * len(row.encode()))) < reserve:
                break
            kept.append(row)
            self._room = left
        return kept

    def render(self, template: str, **context: Any) -> str:
        return _environment().get_template(template).render(page=self, **context)


def _with_code(message: str) -> Markup:
    """Messages name settings and commands in backticks."""
    return Markup(_SETTING.sub(r"<code>\1</code>", str(escape(message))))


@cache
def _environment() -> Environment:
    folder = resource("templates")
    environment = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    helpers: dict[str, Any] = {
        "words": words,
        "formats": formats,
        "wording": wording,
        "alert_text": alert_text,
        "with_code": _with_code,
    }
    for name, file in (("style", "style.css"), ("script", "page.js")):
        helpers[name] = Markup(re.sub(r"\n\s*", "\n", (folder / file).read_text(encoding="utf-8")))
    environment.globals.update(helpers)
    return environment
