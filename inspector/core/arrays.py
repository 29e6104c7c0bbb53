"""The types of NumPy array that the project passes around, and times as one of them."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def to_seconds(times: "pd.Series | pd.Index") -> Ints:
    return np.asarray(times.to_numpy("datetime64[s]")).astype(np.int64)
