"""What `check` has to say."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Problem:
    text: str
    exit_code: int = 1
    stops_a_run: bool = False


# Plain text is a remark, and a DataFrame is a table.
Items = Iterator[Heading | Problem | str | pd.DataFrame]
