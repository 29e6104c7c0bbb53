"""Every setting, with its default and the rules between settings."""

import re
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PrivateAttr, field_validator, model_validator

from inspector.config.cron import checked_cron
from inspector.config.section import ConfigSection
from inspector.config.setting_types import Duration, Names, Share, ShiftPattern, ZoneName
from inspector.config.source import Source
from inspector.core.errors import suggest
from inspector.core.kinds import Kind
from inspector.core.scale import ScoreScale

RECENT = timedelta(days=14)
# Commands that only read the history leave a variable that is not set as it stands.
_UNFILLED = re.compile(r"\$\{\w+\}")


def _web_address(url: str) -> str:
    if not (re.fullmatch(r"https?://[^\s/]\S*", url := url.strip(), re.IGNORECASE) or _UNFILLED.match(url)):
        raise ValueError("should be a web address that starts with http:// or https://, with no spaces")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]


class Station(ConfigSection):
    """What one station does differently from the source and its line."""

    looks_for: Names | None = None
    threshold: float | None = None
    higher_score_is: ScoreScale | None = None
    recall_target: Share | None = None
    retired: bool = False


class Truth(ConfigSection):
    # Unset reads as "sampled", but stays suspicious of a record in which every pass is good.
    unverified_passes: Literal["sampled", "good", "unknown"] | None = None
    settles_after: Duration | None = None
    audit: Names | None = None


class Shutdown(ConfigSection):
    first: date = Field(alias="from")
    last: date = Field(alias="to")

    @model_validator(mode="before")
    @classmethod
    def _from_one_day(cls, given: Any) -> Any:
        return {"from": given, "to": given} if isinstance(given, str | date) else given

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.last < self.first:
            raise ValueError("`to` is before `from`")
        return self


class Line(ConfigSection):
    """What one line does differently from the plant."""

    recall_target: Share | None = None
    shifts: ShiftPattern | None = None
    shift_changes: dict[date, ShiftPattern] = {}
    shutdowns: tuple[Shutdown, ...] = ()
    truth: Truth = Truth()
    retired: bool = False
    # Its earlier names, whose rows and alerts are read as this line's.
    formerly: Names = ()


class Channel(ConfigSection):
    """Where messages go, and which. Unset `lines` or `kinds` means all."""

    url: str = Field(repr=False)
    lines: Names | None = None
    kinds: Names | None = None
    # Apart from `kinds`, because no kind is watched while runs fail.
    failures: bool = True
    nightly_report: bool = False
    timeout: Duration = Field(default=timedelta(seconds=60), gt=timedelta(0), le=timedelta(hours=1))

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, given: Any) -> Any:
        return {"url": given} if given is None or isinstance(given, str) else given

    @field_validator("url")
    @classmethod
    def _looks_like_a_url(cls, url: str) -> str:
        """Checks only the form. Apprise checks the rest later, since it takes too long to load for every command."""
        if not (re.match(r"[\w+.-]+://", url := url.strip()) or _UNFILLED.match(url)):
            raise ValueError("is not an Apprise URL. Write it like mailto://smtp.example.com?from=a@example.com&to=...")
        return url

    @field_validator("kinds")
    @classmethod
    def _only_known_kinds(cls, kinds: tuple[str, ...]) -> tuple[str, ...]:
        for kind in kinds:
            if kind not in list(Kind):
                raise ValueError(f"'{kind}' is not a kind of alert. {suggest(kind, Kind)}")
        return kinds


class Alerts(ConfigSection):
    recall_target: Share | None = None
    false_alerts_per_year: float = Field(default=0.5, ge=0.001, le=50)
    channels: dict[str, Channel] = {}


class Reports(ConfigSection):
    folder: Path = Path("reports")
    window: Duration = Field(default=timedelta(days=30), ge=timedelta(days=1))
    # Where people open the folder. Messages link to it.
    url: str | None = Field(default=None, repr=False)

    @field_validator("url")
    @classmethod
    def _can_be_a_link(cls, url: str) -> str:
        if not (re.match(r"(https?|file)://.", url := url.strip(), re.IGNORECASE) or _UNFILLED.match(url)):
            raise ValueError("should be the report folder's address, like https://quality.example.com/inspector")
        if re.match(r"\w+://[^/]*@", url) or re.search("[?#]", url):
            raise ValueError("should be the folder's plain address, with no login, ? or #: it goes into every message")
        return url.removesuffix("index.html").rstrip("/").replace(" ", "%20")


class Config(ConfigSection):
    timezone: ZoneName
    shifts: ShiftPattern
    source: Source
    shift_changes: dict[date, ShiftPattern] = {}
    shutdowns: tuple[Shutdown, ...] = ()
    lines: dict[str, Line] = {}
    stations: dict[str, Station] = {}
    truth: Truth = Truth()
    alerts: Alerts = Alerts()
    history: str = Field(default="sqlite:///history.db", repr=False)
    reports: Reports = Reports()
    schedule: Annotated[str, AfterValidator(checked_cron)] = "30 6 * * *"
    heartbeat: WebAddress | None = Field(default=None, repr=False)
    name: str | None = None

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @field_validator("history")
    @classmethod
    def _outlives_the_run(cls, url: str) -> str:
        if re.fullmatch(r"sqlite[\w+]*:///?((file:)?:memory:)?(\?.*)?", url.strip()):
            raise ValueError("would be lost after each run. Name a file, like sqlite:///history.db")
        return url

    @model_validator(mode="after")
    def _truth_is_complete(self) -> Self:
        for line in (None, *self.lines):
            truth, key = self.truth_for(line), "truth" if line is None else f"lines.{line}.truth"
            if truth.unverified_passes == "good" and truth.settles_after is None:
                raise ValueError(
                    f"{key}: with `unverified_passes: good`, set `settles_after` to how long "
                    "an escaped defect takes to be found, like 14d"
                )
            if truth.audit and not (self.source.has("truth_source") or self.source.truth_from):
                raise ValueError(f"{key}.audit needs the column `source.columns.truth_source`")
            sampled = truth.unverified_passes in (None, "sampled")
            if sampled and truth.audit is None and self.source.column_for("truth_source"):
                raise ValueError(f"{key}.audit: list the `truth_source` values that mark a random audit of passes")
        return self

    @model_validator(mode="after")
    def _old_names_are_free(self) -> Self:
        names = [*self.lines, *(old for line in self.lines.values() for old in line.formerly)]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"lines: '{twice}' is named twice. A line under `formerly` takes the new name's settings")
        return self

    @model_validator(mode="after")
    def _stations_are_complete(self) -> Self:
        columns, stations = self.source.columns, self.stations.values()
        if stations and not columns.station:
            raise ValueError("stations: name the column that tells them apart in `source.columns.station`")
        if any(station.looks_for is not None for station in stations) and not self.source.has("defect_type"):
            raise ValueError("stations: `looks_for` needs the column `source.columns.defect_type`")
        if not columns.verdict and all(self.cutoff_for(name) is None for name in ("", *self.stations)):
            raise ValueError("source: with no `verdict` column, set `threshold` to the score at which the line rejects")
        return self

    @property
    def folder(self) -> Path:
        """Where the config file is; its paths are relative to this."""
        return self._folder

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def source_zone(self) -> ZoneInfo:
        """The zone of source times that carry no offset."""
        return ZoneInfo(self.source.timezone or self.timezone)

    @property
    def report_folder(self) -> Path:
        return self.folder / self.reports.folder.expanduser()

    @property
    def retired_lines(self) -> list[str]:
        return [name for name, line in self.lines.items() if line.retired]

    @property
    def renamed(self) -> dict[str, str]:
        """The present name of each line that had another."""
        return {old: name for name, line in self.lines.items() for old in line.formerly}

    def names_of(self, line: str) -> list[str]:
        return [line, *self.line(line).formerly]

    def is_retired(self, line: str | None, station: str | None = None) -> bool:
        return self.line(line).retired or self.station(station).retired

    def with_history_in_memory(self) -> Self:
        return self.model_copy(update={"history": "sqlite://"})

    def line(self, name: str | None) -> Line:
        return _NO_OVERRIDES if name is None else self.lines.get(self.renamed.get(name, name), _NO_OVERRIDES)

    def truth_for(self, line: str | None) -> Truth:
        overrides = {key: value for key, value in self.line(line).truth if value is not None}
        truth = self.truth.model_copy(update=overrides)
        if truth.audit is None and self.source.has_several_truths and not self.source.column_for("truth_source"):
            # Results that can be a random sample then carry no truth source, and the others their entry's name.
            return truth.model_copy(update={"audit": ("",)})
        return truth

    def first_recent_day(self, today: date) -> date:
        """The first of the days whose truth is taken to be still arriving."""
        return today + -max(RECENT, *(self.truth_for(line).settles_after or RECENT for line in (None, *self.lines)))

    def station(self, name: str | None) -> Station:
        return self.stations.get(name or "", _USUAL_STATION)

    def target_for(self, line: str | None, station: str | None = None) -> float | None:
        return self.station(station).recall_target or self.line(line).recall_target or self.alerts.recall_target

    def scale_for(self, station: str | None) -> ScoreScale:
        return self.station(station).higher_score_is or self.source.higher_score_is

    def cutoff_for(self, station: str | None) -> float | None:
        """The station's `threshold`, or else the source's, on our scale."""
        stated = next((at for at in (self.station(station).threshold, self.source.threshold) if at is not None), None)
        return None if stated is None else self.scale_for(station).convert(stated)


_USUAL_STATION = Station()
_NO_OVERRIDES = Line()
