"""Guesses what a plant's words mean, and which of its rows are not production."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from inspector.config import Words
from inspector.config.setting_types import plain_word
from inspector.core.arrays import Flags
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED
from inspector.intake.score_clues import Classes
from inspector.onboarding.names import PLAIN, name_fit
from inspector.onboarding.roles import USUAL, SampleColumn
from inspector.source.values import ANY_OTHER, DIGITS, UNREADABLE, vocabulary

# Likely enough to propose, and not sure enough to read without being told. The first that matches holds.
_LIKELY = (
    (UNVERIFIED, r"pend|wait|unk|tbd|unchecked|not (checked|inspected)|hold|^[-?]+$|대기|보류|미검|미확인|미판정"),
    (
        GOOD,
        r"false|overkill|no.?(defect|fault)|non.?def|^n[tdf]f$|^none$|releas|ship|^normal|^ok|"
        r"과검|가성|정상|양호|출하|良品$(?<!不良品)",
    ),
    (DEFECT, r"scrap|rework|repair|def|^ng|fail|abnormal|anomal|escape|폐기|재작업|수리|불량|진성|유출|不良|不合格"),
)
_RANDOM_AUDIT = "audit|random|sampl|샘플|무작위|랜덤|표본|발췌"
_LISTED_CODES = 4
_FEW_KINDS = 12


@dataclass(frozen=True)
class WordGuess:
    # Empty where the usual words are enough.
    words: dict[str, list[str]]
    classes: Classes
    # What the user should confirm, if anything.
    doubt: str
    # Nothing but how often each word occurs says which means good.
    is_open: bool


def read_words(column: SampleColumn, rejected: Classes | None, verdicts_are_open: bool = False) -> WordGuess:
    """A guess at what the column's words mean. Defects tend to be rare, and among truths go with rejects."""
    counts = column.counts
    digits = {word for word in counts.index if plain_word(word) in DIGITS}
    meanings = {word: UNREADABLE if word in digits else _likely(word) for word in counts.index}
    is_open = False
    if open_words := [word for word, meaning in meanings.items() if meaning == UNREADABLE]:
        if GOOD not in meanings.values():
            # Of three codes, one may well stand for a false call or for no review.
            is_open = len(open_words) > 2 or (
                DEFECT not in meanings.values() and (rejected is None or verdicts_are_open)
            )
            meanings[_most_like_good(column, open_words, rejected)] = GOOD
        meanings = {word: DEFECT if meaning == UNREADABLE else meaning for word, meaning in meanings.items()}
    if len(counts) == 1 and digits and rejected is not None:
        meanings = {word: USUAL.meaning(word) for word in digits}
    unusual = [word for word, meaning in meanings.items() if meaning != USUAL.meaning(word)]
    listed = [word for word in meanings if word in digits or word in unusual] if unusual else []
    words = {
        name: found
        for name, meaning in (("defect", DEFECT), ("good", GOOD), ("unknown", UNVERIFIED))
        if (found := [word for word in listed if meanings[word] == meaning])
    }
    if len(words.get("defect", ())) > _LISTED_CODES:
        words["defect"] = [ANY_OTHER]
    known = vocabulary(Words.model_validate(words))
    classes = column.cells.map({word: known.meaning(word) for word in column.cells.unique()}).to_numpy(np.int8)
    # Rare ones among zeros are what the usual reading expects.
    is_open &= bool(unusual or (classes == DEFECT).sum() > (classes == GOOD).sum())
    seen = ", ".join(f"{word!s:.30} ({rows:,})" for word, rows in counts.head(8).items())
    return WordGuess(words, classes, f"'{column.name}' holds {seen}" if unusual or digits else "", is_open)


def _likely(word: str) -> int:
    if (usual := USUAL.meaning(word)) != UNREADABLE:
        return usual
    return next((meaning for meaning, pattern in _LIKELY if re.search(pattern, plain_word(word))), UNREADABLE)


def _most_like_good(column: SampleColumn, words: list[str], rejected: Classes | None) -> str:
    if rejected is not None and (rejected == GOOD).any():
        among_passes = column.cells[rejected == GOOD].map(plain_word).value_counts()
        shares = {word: among_passes.get(plain_word(word), 0) / column.counts[word] for word in words}
        if any(shares.values()):
            # Among codes, a rare one may happen to have passed every time.
            return max(words, key=lambda word: shares[word] * (column.counts[word] if len(words) > 2 else 1))
    # The usual reading of 1 and 0 stands, unless it would reject nearly everything: a test set may be mostly defects.
    rare = column.counts.sum() / 5 if rejected is None else 0
    zeros = [word for word in words if plain_word(word) == "0" and column.counts[word] > rare]
    return (zeros or words)[0]


def trial_rows(columns: list[SampleColumn]) -> Iterator[tuple[SampleColumn, list[str]]]:
    """Columns that seem to mark trial shots or master samples, each with the values that do."""
    for column in columns:
        if not 0 < len(column.counts) <= _FEW_KINDS:
            if name_fit("unit", column.name) == PLAIN:
                repeated = column.counts[column.counts > column.counts.median()].index[:_FEW_KINDS]
                if masters := [word for word in repeated if name_fit("trial", word) == PLAIN]:
                    yield column, masters
            continue
        rare = column.counts[column.counts < len(column.cells) / 2].index
        marks = [word for word in rare if name_fit("trial", word) == PLAIN or plain_word(word) in ("test", "sample")]
        if name_fit("trial", column.name) == PLAIN:
            marks = marks or [word for word in rare if plain_word(word) not in ("0", "n", "no")]
        if marks:
            yield column, marks


def audit_words(sources: SampleColumn, passed: Flags) -> list[str]:
    return [word for word in sources.cells[passed].unique() if re.search(_RANDOM_AUDIT, word.lower())]


def is_defect_type(word: str) -> bool:
    """Whether a cell in a column of defect types names one, and is not a word or a number for none."""
    return _likely(word) not in (GOOD, UNVERIFIED) and bool(word.strip("0"))


def holds_types(truth: SampleColumn) -> bool:
    """Whether the truth is written as the kind of defect: in several words that say nothing else to us."""
    return sum(_likely(word) == UNREADABLE and not word.isdigit() for word in truth.counts.index) > 2
