"""The settings under `source`: where the inspections and their truth are, and how to read them."""

from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import Field, NaiveDatetime, field_validator, model_validator

from inspector.config.section import ConfigSection
from inspector.config.setting_types import Duration, Encoding, Names, ZoneName, plain_word
from inspector.core.fields import FIGURES, KEYS, STATION_FIGURES
from inspector.core.scale import ScoreScale


class Columns(ConfigSection):
    """The name of the plant's column for each role."""

    time: str
    truth: str | None = None
    verdict: str | None = None
    score: str | None = None
    line: str | None = None
    station: str | None = None
    batch: str | None = None
    unit: str | None = None
    truth_source: str | None = None
    model: str | None = None
    product: str | None = None
    defect_type: str | None = None
    changed_at: str | None = None

    @model_validator(mode="after")
    def _has_a_prediction(self) -> Self:
        if self.verdict is None and self.score is None:
            raise ValueError("name a `verdict` column, a `score` column or both")
        if self.truth and self.truth == self.verdict:
            raise ValueError("`truth` and `verdict` are the same column. Truth is what a later check found")
        return self


class Words(ConfigSection):
    """The plant's own words for each class. "*" stands for every word not listed."""

    defect: Names = ()
    good: Names = ()
    unknown: Names = ()

    @model_validator(mode="after")
    def _one_meaning_each(self) -> Self:
        seen: set[str] = set()
        for words in (self.defect, self.good, self.unknown):
            plain = set(map(plain_word, words))
            if twice := seen & plain:
                raise ValueError(f"'{min(twice)}' has two meanings. List it once")
            seen |= plain
        return self


class Placeholders(ConfigSection):
    """What stands in place of a serial that was not read."""

    unknown: Names = ()


class Values(ConfigSection):
    unit: Placeholders = Placeholders()
    verdict: Words = Words()
    truth: Words = Words()


class Origin(ConfigSection):
    """A table, a query or files, and how its text and times are read."""

    url: str | None = Field(default=None, repr=False)
    table: str | None = None
    query: str | None = None
    files: str | None = None
    encoding: Encoding | None = None
    sheet: str | None = None
    timezone: ZoneName | None = None
    time_format: str | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if [self.table, self.query, self.files].count(None) != 2:
            raise ValueError("give exactly one of `table`, `query` and `files`")
        if self.url and self.files:
            raise ValueError("`table` and `query` need a `url`; `files` takes none")
        return self


class ResultColumns(ConfigSection):
    """The name of the column for each role, in a table of results."""

    unit: str
    truth: str
    defect_type: str | None = None
    truth_source: str | None = None
    changed_at: str | None = None
    # For serials that are unique only within a line or batch.
    line: str | None = None
    batch: str | None = None


class TruthFrom(Origin):
    """Results that are kept apart from the inspections. With no `url`, a table or query is in the source's database."""

    columns: ResultColumns
    name: str | None = None


class Source(Origin):
    decimal: Literal[".", ","] | None = None
    columns: Columns
    truth_from: tuple[TruthFrom, ...] = ()
    # Half a year takes in most customer returns. A judgement.
    keep_serials: Duration = timedelta(days=180)
    breakdowns: Names = ()
    exclude: dict[str, Names] = {}
    shadow: dict[str, Names] = {}
    shadow_changes: dict[NaiveDatetime, dict[str, Names]] = {}
    repeats: Literal["retests"] | None = None
    values: Values = Values()
    threshold: float | None = None
    higher_score_is: ScoreScale = ScoreScale.DEFECT
    score_is: Literal["confidence"] | None = None
    timeout: Duration = Field(default=timedelta(minutes=30), gt=timedelta(0))

    @field_validator("truth_from", mode="before")
    @classmethod
    def _one_or_a_list(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @model_validator(mode="after")
    def _has_truth(self) -> Self:
        if not self.has("truth"):
            raise ValueError("source.columns.truth: is required, unless `truth_from` says where truth is kept")
        if self.truth_from and not self.columns.unit:
            raise ValueError("`truth_from` joins by serial. Name the column of serials in `columns.unit`")
        if self.files and not all(origin.files or origin.url for origin in self.truth_from):
            raise ValueError("a `table` or `query` in `truth_from` needs a `url`, since the inspections are in files")
        return self

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.url is None and self.files is None:
            raise ValueError("`table` and `query` need a `url`; `files` takes none")
        if self.score_is and not (self.columns.verdict and self.columns.score):
            raise ValueError("`score_is: confidence` needs a `verdict` column and a `score` column")
        if self.score_is and self.higher_score_is is ScoreScale.GOOD:
            raise ValueError("a confidence has no direction. Drop `higher_score_is`, or `score_is`")
        in_use = (*self.keys, *FIGURES, *(STATION_FIGURES if self.columns.station else ()))
        for name in self.breakdowns:
            if name in in_use or self.breakdowns.count(name) > 1:
                raise ValueError(f"the breakdown '{name}' repeats a name in use. Drop it, or rename it in a `query`")
        return self

    def has(self, role: str) -> bool:
        """Whether the plant records this label, such as `defect_type`, with the inspections or with their results."""
        return self.column_for(role) is not None or (role == "truth_source" and self.has_several_truths)

    def column_for(self, role: str) -> str | None:
        """The plant's name for the first column with this role. Results can bring truth, its source and its type."""
        origins = self.truth_from if role in ("truth", "truth_source", "defect_type") else ()
        mapped = [self.columns, *(origin.columns for origin in origins)]
        return next(filter(None, (getattr(columns, role) for columns in mapped)), None)

    @property
    def shadow_lists(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each column that marks shadow rows at any time, with the values that do so then."""
        return [listed for lists in (self.shadow, *self.shadow_changes.values()) for listed in lists.items()]

    @property
    def has_several_truths(self) -> bool:
        return len(self.truth_from) + bool(self.columns.truth) > 1

    @property
    def results(self) -> dict[str, TruthFrom]:
        """Each entry of `truth_from` by its name, which is also the truth source of results that state none."""
        named: dict[str, TruthFrom] = {}
        for number, origin in enumerate(self.truth_from, 1):
            name = origin.name or origin.table or origin.files or "query"
            named[f"{name} {number}" if name in named else name] = origin
        return named

    @property
    def keys(self) -> tuple[str, ...]:
        """Our own keys that figures can be grouped by. Unless it is mapped, `station` is free to name a breakdown."""
        return (*KEYS, "station") if self.columns.station else KEYS
