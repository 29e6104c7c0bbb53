"""A plot: matplotlib picks the ticks, and clips and simplifies the marks, which become SVG; the page sets the text.

The marks stretch to any width while labels keep their size, and the plant's names stay ordinary text. No Figure is
made, since its tick and layout machinery would cost more than the rest of a page.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from inspector.core.arrays import Floats
from inspector.text import formats

_SIDE = 1000
# SVG counts downwards from the top.
_TO_SVG = Affine2D().scale(1, -1).translate(0, _SIDE)
_COMMANDS = {int(Path.MOVETO): "M", int(Path.LINETO): "L"}


class Label(NamedTuple):
    # In percent of the axis.
    at: float
    text: str


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    title: str = ""
    log: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """Values off the axis stop at its ends."""
        inside = np.clip(np.asarray(values, float), self.low, self.high)
        if self.log:
            return np.asarray(np.log(inside / self.low) / np.log(self.high / self.low))
        return np.asarray((inside - self.low) / (self.high - self.low))

    def label(self, value: float, text: str) -> Label:
        return Label(round(100 * float(self.share(value)), 1), text)

    @property
    def labels(self) -> list[Label]:
        slack = 1e-9 * (self.high - self.low)
        return [self.label(value, text) for value, text in self.ticks if self.low - slack <= value <= self.high + slack]


def round_places(low: float, high: float, steps: int) -> Floats:
    return np.asarray(MaxNLocator(steps, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))


def share_axis(low: float, high: float, steps: int = 5, title: str = "") -> Axis:
    ticks = round_places(low, high, steps).round(9)
    ticks = ticks[(ticks >= 0) & (ticks <= 1)]
    return Axis(
        min(ticks[0], low), max(ticks[-1], high), [(tick, formats.exact_percent(tick)) for tick in ticks], title
    )


@dataclass
class Plot:
    """Each mark has a role, which the stylesheet gives its look, and a name if it belongs in the legend."""

    title: str
    # For those who cannot see it.
    description: str
    x: Axis
    y: Axis
    # A class of the stylesheet: "wide", "low" or "square".
    size: str = "square"
    legend: dict[str, str] = field(default_factory=dict)
    # Moments named above the plot.
    events: list[Label] = field(default_factory=list)
    _paths: list[tuple[str, Path]] = field(default_factory=list)

    def grid(self, upright: bool = False) -> None:
        levels = [value for value, _ in self.y.ticks if self.y.low <= value <= self.y.high]
        self.segments("grid", self.x.low, levels, self.x.high, levels)
        if upright:
            places = [value for value, _ in self.x.ticks]
            self.segments("grid", places, self.y.low, places, self.y.high)

    def line(self, role: str, x: ArrayLike, y: ArrayLike, name: str = "") -> None:
        """NaN leaves a gap."""
        path = Path(self._points(x, y))
        path.simplify_threshold = 1
        self._add(role, path, name)

    def segments(self, role: str, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, name: str = "") -> None:
        self._shapes(role, [(x0, y0), (x1, y1)], name)

    def dots(self, role: str, x: ArrayLike, y: ArrayLike, name: str = "") -> None:
        """Strokes of no length with round ends, which stay round however the plot is stretched."""
        self.segments(f"dot {role}", x, y, x, y, name)
        if "hollow" in role:
            self.segments("dot hole", x, y, x, y)

    def boxes(self, role: str, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, name: str = "") -> None:
        self._shapes(f"area {role}", [(x0, y0), (x1, y0), (x1, y1), (x0, y1)], name)

    def band(self, role: str, x: Floats, low: Floats, high: Floats) -> None:
        self.line(f"area {role}", np.append(x, x[::-1]), np.append(low, high[::-1]))

    @property
    def svg(self) -> Markup:
        marks = "".join(f'<path class="{role}" d="{_outline(path)}"/>' for role, path in self._paths)
        return Markup(f'<svg viewBox="0 0 {_SIDE} {_SIDE}" preserveAspectRatio="none" aria-hidden="true">{marks}</svg>')

    def _points(self, x: ArrayLike, y: ArrayLike) -> Floats:
        shares: Floats = np.column_stack(np.broadcast_arrays(self.x.share(x), self.y.share(y)))
        return (_SIDE * shares).round()

    def _shapes(self, role: str, corners: list[tuple[ArrayLike, ArrayLike]], name: str) -> None:
        shapes = np.stack(np.broadcast_arrays(*(self._points(x, y) for x, y in corners)), axis=1)
        shapes = shapes[np.isfinite(shapes).all(axis=(1, 2))]
        codes = np.tile([Path.MOVETO, *[Path.LINETO] * (len(corners) - 1)], len(shapes))
        path = Path(shapes.reshape(-1, 2), codes)
        path.should_simplify = False
        self._add(role, path, name)

    def _add(self, role: str, path: Path, name: str) -> None:
        if np.isfinite(path.vertices).all(axis=1).any():
            self._paths.append((role, path))
            if name:
                self.legend[role] = name


def _outline(path: Path) -> str:
    """The path as SVG path data, with its gaps left open and needless corners dropped."""
    steps = path.cleaned(_TO_SVG, remove_nans=True, clip=(0, 0, _SIDE, _SIDE), simplify=path.should_simplify)
    corners = zip(np.asarray(steps.codes).tolist(), np.asarray(steps.vertices).tolist(), strict=True)
    return "".join(f"{_COMMANDS[code]}{x:g} {y:g}" for code, (x, y) in corners if code in _COMMANDS)
