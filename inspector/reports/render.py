"""Fills the templates."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from inspector.config import Config
from inspector.core.figures import Rate
from inspector.core.resources import resource
from inspector.reports import plant_words
from inspector.reports.tables import Row, Table
from inspector.text import figure_words, formats
from inspector.text.messages import alert_text, wording
from inspector.text.paths import alert_path, line_path

# A nightly run that is two hours late has been missed.
_FRESH_FOR = timedelta(hours=26)
# The one rule for what a page shows: every list shows its first LIST_ROWS rows. A page that then weighs PAGE_BYTES or
# more is drawn again with fewer, the same number for all its lists, until it is lighter.
LIST_ROWS, PAGE_BYTES = 300, 500_000
# A longer CSV goes to a file beside the dashboard's pages. A page that stands alone embeds the rows that it shows.
_EMBEDDED_ROWS = 30
_SETTING = re.compile(r"`([a-z_.: -]+)`")


class Download(NamedTuple):
    href: str
    name: str
    rows: int


@dataclass(frozen=True)
class Page:
    """A page's place in the folder, and how much it shows. One with no `root` stands alone, and links to nothing."""

    config: Config
    now: datetime
    # Starts the names of its CSV files.
    stem: str
    # The way from the page to the report folder.
    root: str | None = None
    save: Callable[[str, str], None] | None = field(default=None, repr=False)
    # Whether every run draws it again, so that it can go stale.
    live: bool = False
    list_rows: int = LIST_ROWS

    @property
    def stale_at(self) -> datetime:
        return self.now + _FRESH_FOR

    def line_link(self, line: str, station: str | None = None) -> str:
        return "" if self.root is None else self.root + line_path(line, station)

    def alert_link(self, alert_id: int) -> str:
        return "" if self.root is None else self.root + alert_path(alert_id)

    def local(self, moment: datetime) -> str:
        return formats.moment(moment.astimezone(self.config.zone))

    def first(self, items: Sequence[Row], rows_each: int = 1) -> Sequence[Row]:
        """As much of a list as the page shows. An item that is much more than a row counts as `rows_each`."""
        return items[: max(1, self.list_rows // rows_each)]

    def rows_of(self, table: Table[Row]) -> Sequence[Row]:
        return self.first(table.ordered(self.list_rows))

    def download(self, table: Table[Row]) -> Download:
        name = f"{self.stem}-{table.stem}.csv"
        if self.save and len(table.rows) > _EMBEDDED_ROWS:
            # A page that is drawn again has saved its files already.
            if self.list_rows == LIST_ROWS:
                self.save(f"data/{name}", table.csv(table.ordered(LIST_ROWS)))
            return Download(f"{self.root}data/{name}", name, len(table.rows))
        encoded = b64encode(table.csv(rows := self.rows_of(table)).encode()).decode()
        return Download(f"data:text/csv;charset=utf-8;base64,{encoded}", name, len(rows))

    def render(self, template: str, **context: object) -> str:
        text = _environment().get_template(template).render(page=self, **context)
        if (size := len(text.encode())) < PAGE_BYTES or self.list_rows == 1:
            return text
        fewer = max(1, min(self.list_rows // 2, self.list_rows * PAGE_BYTES // size))
        return replace(self, list_rows=fewer).render(template, **context)


def _with_code(message: str) -> Markup:
    """The message as HTML, with the settings and commands that it names in backticks set as code."""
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
    helpers: dict[str, object] = {
        "figure_words": figure_words,
        "plant_words": plant_words,
        "Rate": Rate,
        "formats": formats,
        "wording": wording,
        "alert_text": alert_text,
        "with_code": _with_code,
    }
    for name, file in (("style", "style.css"), ("station_style", "stations.css"), ("script", "page.js")):
        helpers[name] = Markup(re.sub(r"\n\s*", "\n", (folder / file).read_text(encoding="utf-8")))
    environment.globals.update(helpers)
    return environment
