"""Limits on what multiplies the work. Real plants are far below them; a column mapped by mistake is far above."""

from inspector.core.errors import ConfigError

LINES = 500
STATIONS = 100
# Of a model, product, defect type, truth source or breakdown in one production day, and of verdict or truth words.
VALUES = 2_000
# Combinations of truth, defect type and truth source among the results of `truth_from`. They must fit 16 bits.
FINDINGS = 20_000
BATCHES_A_SHIFT = 100_000
FILES = 100_000
FILE_BYTES = 50 * 10**9
# A workbook cannot be streamed, and takes many times its size in memory.
WORKBOOK_BYTES = 200 * 10**6


def refuse_above(limit: int, found: int, what: str, setting: str, column: str | None) -> None:
    if found > limit:
        raise ConfigError(
            f"`{setting}`: the column '{column}' holds more than {limit:,} {what}, which is the limit. "
            "It looks like a serial number or free text: name another column."
        )
