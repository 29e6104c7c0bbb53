"""Reads verdicts, truths and scores in the plant's own spelling."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.config import Words
from inspector.config.setting_types import plain_word
from inspector.core.arrays import Flags, Floats
from inspector.core.arrow_text import as_text, trimmed
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED
from inspector.core.errors import ConfigError

UNREADABLE = -2
ANY_OTHER = "*"
DIGITS = {"1": DEFECT, "0": GOOD}
USUAL_WORDS = {
    **dict.fromkeys(("ng", "n/g", "nok", "not ok", "nio", "fail", "failed", "reject", "rejected", "bad"), DEFECT),
    **dict.fromkeys(("defect", "defective", "불량", "불량품", "불합격", "부적합"), DEFECT),
    **dict.fromkeys(("ok", "io", "pass", "passed", "accept", "accepted", "good", "양품", "합격", "적합", "정상"), GOOD),
    **dict.fromkeys(("不合格", "不良", "不良品"), DEFECT),
    **dict.fromkeys(("合格", "良品"), GOOD),
    # How exports write a missing value. "none" is not here: in a column of defect codes it means good.
    **dict.fromkeys(("", "null", "nan", "n/a", "na", "#n/a", "\\n", "<na>"), UNVERIFIED),
}
_SPACED_THOUSANDS = r"[ '\x{2019}](\d{3})"


@dataclass(frozen=True)
class Vocabulary:
    """What the words of one column mean."""

    meanings: dict[str, int]
    otherwise: int
    # 1 and 0 are being read the usual way, with no setting to confirm it.
    assumes_digits: bool

    def meaning(self, word: str) -> int:
        return self.meanings.get(plain_word(word), self.otherwise)


def vocabulary(words: Words) -> Vocabulary:
    classes = ((words.defect, DEFECT), (words.good, GOOD), (words.unknown, UNVERIFIED))
    own = {plain_word(word): meaning for listed, meaning in classes for word in listed}
    otherwise = own.pop(ANY_OTHER, UNREADABLE)
    # A plant that numbers its classes its own way may mean anything by a number it has not listed.
    numbered = any(word.lstrip("+-").isdigit() and meaning != UNVERIFIED for word, meaning in own.items())
    return Vocabulary(USUAL_WORDS | ({} if numbered else DIGITS) | own, otherwise, assumes_digits=not numbered)


@dataclass
class ScoreReader:
    """Reads one column, chunk after chunk. It remembers what earlier chunks said about the decimal mark."""

    decimal: str | None = None
    _last_proved: str | None = None

    def read(self, column: pa.Array) -> tuple[Floats, Flags]:
        """The scores, NaN where there is no finite one, and which rows hold text that is not a number."""
        unreadable = np.zeros(len(column), bool)
        if not pa.types.is_float64(column.type):
            text, is_text = as_text(column), column.type in (pa.string(), pa.large_string())
            # A point is a decimal point unless the plant is known to write a comma.
            plain = None if "," in (self.decimal, self._last_proved) and is_text else _plain_numbers(text)
            column, unreadable = self._loose_numbers(text) if plain is None else (plain, unreadable)
        scores = column.to_numpy(zero_copy_only=False)
        return np.where(np.isfinite(scores), scores, np.nan), unreadable

    def _loose_numbers(self, text: pa.Array) -> tuple[pa.Array, Flags]:
        """Numbers as spreadsheets write them: padded, grouped, with a decimal comma, a true minus or a percent sign."""
        text = pc.replace_substring(pc.utf8_ltrim(trimmed(pc.utf8_normalize(text, "NFKC")), "'"), "\u2212", "-")
        bare = pc.replace_substring_regex(pc.utf8_rtrim(text, "% "), _SPACED_THOUSANDS, r"\1")
        bare = pc.replace_substring_regex(bare, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")
        fits = {mark: pc.match_substring_regex(bare, _number_with(mark)) for mark in ".,"}
        by_comma = fits[","] if self._mark(bare, fits) == "," else pc.and_not(fits[","], fits["."])
        with_point = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
        bare = pc.if_else(by_comma, with_point, pc.replace_substring(bare, ",", ""))
        is_number = pc.or_(*fits.values())
        numbers = pc.if_else(is_number, bare, None).cast(pa.float64())
        missing = [word for word, meaning in USUAL_WORDS.items() if meaning == UNVERIFIED]
        is_missing = pc.is_in(pc.utf8_ltrim(pc.utf8_lower(text), "+-"), pa.array([*missing, "none", "inf", "infinity"]))
        unreadable = pc.invert(pc.or_(is_number, is_missing)).to_numpy(zero_copy_only=False)
        return pc.if_else(pc.ends_with(text, "%"), pc.divide(numbers, 100), numbers), unreadable

    def _mark(self, text: pa.Array, fits: dict[str, pa.Array]) -> str | None:
        """The mark by which to read a value such as 1,234, which fits both."""
        proved = [mark for mark, other in (".,", ",.") if pc.and_not(fits[mark], fits[other]).true_count]
        if proved:
            self._last_proved = proved[0] if len(proved) == 1 else None
        if not (mark := self.decimal or self._last_proved):
            doubtful = pc.and_(pc.and_(*fits.values()), pc.match_substring_regex(text, "[.,]" if proved else ","))
            for example in text.filter(doubtful)[:1]:
                raise ConfigError(
                    f"In the score '{example}', the mark could stand before decimals or between thousands. "
                    'Set `source.decimal` to the decimal mark: "," or ".".'
                )
        return mark


def defect_scores(confidences: Floats, verdicts: NDArray[np.int8]) -> Floats:
    """The chance of a defect, from the confidence in the verdict given. A confidence above 1 is in percent."""
    shares = np.where(confidences > 1, confidences / 100, confidences)
    # Rounded, so that a sure pass of 0.97 scores 0.03 and not 0.030000000000000027.
    return np.select([verdicts == DEFECT, verdicts == GOOD], [shares, (1 - shares).round(15)], np.nan)


def _number_with(decimal: str) -> str:
    group = "," if decimal == "." else "."
    whole = rf"(\d+|[1-9]\d?\d?([{group}]\d{{3}})+)"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)$|^[+-]?(\d+[{decimal}]?\d*|[{decimal}]\d+)[eE][+-]?\d+$"


def _plain_numbers(text: pa.Array) -> pa.Array | None:
    blank = pc.equal(pc.binary_length(text), 0)
    try:
        return (pc.if_else(blank, None, text) if blank.true_count else text).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
