"""Counts what became of each result, and tells those that are trouble from those that merely have no inspection yet."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from inspector.config import Config
from inspector.core.arrays import Flags
from inspector.core.codes import DEFECT
from inspector.core.evidence import JoinedResults, Unjoined
from inspector.intake.results.records import DAY_ZERO, Records, ResultWords, number_of
from inspector.shifts import to_micros
from inspector.source.times import BLANK, SECOND
from inspector.source.values import vocabulary

_DAY = 86_400 * SECOND
# A nightly export brings an inspection within this many days of its result. A judgement.
_DAYS_TO_ARRIVE = 2
# A random audit finds defects in a few passes of a hundred, even behind a blind camera. A judgement.
_MOST_DEFECTS_IN_AN_AUDIT = 0.2
_EXAMPLES = 3
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)


class JoinOutcome(IntEnum):
    JOINED = 0
    AMBIGUOUS = 1
    UNMATCHED = 2
    TOO_LATE = 3
    OLDER = 4
    WAITING = 5
    LEFT_OUT = 6
    # It fits no unit, and its source has let go of it, as when a mistyped serial is corrected.
    WITHDRAWN = 7


@dataclass
class Reach:
    """How far the known inspections go: in time, and in serials."""

    first: int = np.iinfo(np.int64).max // 2
    # The latest inspection of each line and station.
    latest: dict[int, int] = field(default_factory=dict)
    # The least and greatest serials of each day.
    serials: set[str] = field(default_factory=set)

    def beyond(self, serials: NDArray[np.bytes_]) -> tuple[Flags, Flags]:
        """Which serials come before all known ones of their form, and which after."""
        forms = np.frombuffer(serials.tobytes().translate(_DIGITS_ALIKE), serials.dtype)
        known, below, above = defaultdict(list), np.zeros(len(serials), bool), np.zeros(len(serials), bool)
        for serial in map(str.encode, self.serials):
            known[serial.translate(_DIGITS_ALIKE)].append(serial)
        for form, own in known.items():
            below |= (forms == form) & (serials < min(own))
            above |= (forms == form) & (serials > max(own))
        return below, above

    @property
    def complete_until(self) -> int:
        """The time up to which every line and station that is at work has delivered."""
        newest = max(self.latest.values(), default=0)
        return min((time for time in self.latest.values() if time > newest - _DAYS_TO_ARRIVE * _DAY), default=0)


class Account:
    def __init__(self, config: Config, findings: Sequence[ResultWords], now: datetime) -> None:
        self.config, self.findings, self.now = config, findings, now
        self._names = list(dict.fromkeys([*config.source.results, *(finding.origin for finding in findings)]))
        self._entry = np.array([self._names.index(finding.origin) for finding in findings], int)
        meaning = vocabulary(config.source.values.truth).meaning
        self.is_defect = np.array([meaning(finding.truth) == DEFECT for finding in findings], bool)
        # By whether they are recent, outcome and finding.
        self._counts = np.zeros((2, len(JoinOutcome), len(findings)), np.int64)
        self._examples: dict[tuple[int, int], list[tuple[bool, bool, str]]] = defaultdict(list)
        self._on_passes = np.zeros(len(findings), np.int64)
        self._delays = np.zeros(len(findings), np.int64)

    def note_joins(self, finding: NDArray[np.uint16], delays: NDArray[np.int64], passed: Flags) -> None:
        self._on_passes += np.bincount(finding[passed], minlength=len(self.findings))
        np.maximum.at(self._delays, finding, delays)

    def count(self, results: Records, outcomes: NDArray[np.int8]) -> None:
        since = min(self.config.first_recent_day(today := self.now.date()), today + -self.config.reports.window)
        by_time = (results["time"] != BLANK) & (outcomes != JoinOutcome.TOO_LATE)
        first_time = (since.toordinal() - datetime(1970, 1, 1).toordinal()) * _DAY
        recent = np.where(by_time, results["time"] >= first_time, results["seen"] >= since.toordinal() - DAY_ZERO)
        cells = (recent * len(JoinOutcome) + outcomes) * len(self.findings) + results["finding"]
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(self._counts.shape)
        for outcome in (JoinOutcome.AMBIGUOUS, JoinOutcome.UNMATCHED, JoinOutcome.TOO_LATE):
            rows = np.flatnonzero(outcomes == outcome)
            own, is_old = results[rows], ~recent[rows]
            entries, is_good = self._entry[own["finding"]], ~self.is_defect[own["finding"]]
            order = np.lexsort((own["serial"], is_good, is_old))
            for entry in np.unique(entries).tolist():
                self._examples[entry, outcome] += [
                    (bool(is_old[row]), bool(is_good[row]), own["serial"][row].decode(errors="ignore"))
                    for row in order[entries[order] == entry][:_EXAMPLES]
                ]

    def count_unmatched(self, results: Records, reach: Reach, has_older_days: bool) -> None:
        """Counts results that fit no inspection. Call it once all the joins are noted.

        `has_older_days` says that the history begins before the serials that are known.
        """
        time, entry, dated = results["time"], self._entry[results["finding"]], results["time"] != BLANK
        below, above = reach.beyond(np.ascontiguousarray(results["serial"]))
        # A result that came this soon after the first inspection may be of a unit before it.
        delays = np.zeros(len(self._names), np.int64)
        np.maximum.at(delays, self._entry, self._delays)
        settling = (self.config.truth.settles_after or timedelta(0)) // timedelta(microseconds=1)
        early = dated & (time < reach.first + np.maximum(delays, settling)[entry] * ~above)
        older, too_late = below | early, below & dated & ~early & has_older_days
        day_only = np.array([finding.day_only for finding in self.findings], bool)[results["finding"]]
        latest, due = time + day_only * _DAY, to_micros(self.now) - _DAYS_TO_ARRIVE * _DAY
        is_fresh = results["seen"] > number_of(self.now.date()) - _DAYS_TO_ARRIVE
        waiting = np.where(dated, (latest > reach.complete_until) & (latest > due), above & is_fresh)
        waiting |= dated & (time > max(reach.latest.values(), default=0)) & above
        named = results["key"] > 0
        choices = [
            JoinOutcome.WITHDRAWN,
            JoinOutcome.UNMATCHED,
            JoinOutcome.TOO_LATE,
            JoinOutcome.OLDER,
            JoinOutcome.WAITING,
        ]
        outcomes = np.select([results["gone"], ~named, too_late, older, waiting], choices, JoinOutcome.UNMATCHED)
        self.count(results, outcomes.astype(np.int8))

    @property
    def only_finds(self) -> set[str]:
        """Where truth has several origins and none is marked: the entries that cannot be the random audit."""
        if self.config.truth_for(None).audit != ("",):
            return set()
        passes, defects = (np.bincount(self._entry, self._on_passes * own) for own in (1, self.is_defect))
        return {self._names[entry] for entry in np.flatnonzero(defects > _MOST_DEFECTS_IN_AN_AUDIT * passes)}

    def summary(self, only_recent: bool = False) -> list[JoinedResults]:
        counts, only_finds = self._counts[int(only_recent) :].sum(axis=0), self.only_finds

        def of_entry(name: str) -> JoinedResults:
            own = self._entry == (entry := self._names.index(name))
            results, defects = (counts[:, among].sum(axis=1).tolist() for among in (own, own & self.is_defect))

            def unjoined(outcome: JoinOutcome) -> Unjoined:
                ranked = sorted(self._examples[entry, outcome])
                serials = dict.fromkeys(
                    serial for is_old, _, serial in ranked if serial and not (is_old and only_recent)
                )
                return Unjoined(results[outcome], defects[outcome], tuple(serials)[:_EXAMPLES])

            return JoinedResults(
                name,
                results[JoinOutcome.JOINED],
                unjoined(JoinOutcome.AMBIGUOUS),
                unjoined(JoinOutcome.UNMATCHED),
                unjoined(JoinOutcome.TOO_LATE),
                older=results[JoinOutcome.OLDER],
                waiting=results[JoinOutcome.WAITING],
                left_out=results[JoinOutcome.LEFT_OUT],
                only_finds=name in only_finds,
            )

        return list(map(of_entry, self.config.source.results))
