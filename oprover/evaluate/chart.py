"""The geometry of a line chart, for a template to draw."""

from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 360, 200
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 30, 12, 26
_MOST_POINTS, _MOST_LABELS = 400, 6


@dataclass(frozen=True)
class Chart:
    title: str
    labels: Sequence[str]
    values: Sequence[float]
    bands: Sequence[Sequence[float]] = ()
    is_share: bool = True

    def points(self) -> list[tuple[float, float, str]]:
        """Each with what it says on hovering."""
        step = -(-len(self.values) // _MOST_POINTS)
        return [
            (self._x(index), self._y(value), f"{self.labels[index]}: {self._shown(value, 1)}")
            for index, value in list(enumerate(self.values))[::step]
        ]

    def whiskers(self) -> list[tuple[float, float, float]]:
        return [
            (self._x(i), self._y(low), self._y(high)) for i, (low, high) in enumerate(self.bands)
        ]

    def x_ticks(self) -> list[tuple[float, str]]:
        step = -(-len(self.labels) // _MOST_LABELS)
        return [(self._x(index), label) for index, label in list(enumerate(self.labels))[::step]]

    def y_ticks(self) -> list[tuple[float, str]]:
        low, high = self._range
        values = (low + (high - low) * quarter / 4 for quarter in range(5))
        return [(self._y(value), self._shown(value, 0)) for value in values]

    @property
    def _range(self) -> tuple[float, float]:
        low, high = min(0, *self.values), max(self.values)
        return (0, 1) if self.is_share or low == high else (low, high)

    def _x(self, index: int) -> float:
        along = index / (len(self.values) - 1) if len(self.values) > 1 else 0.5
        return round(_LEFT + 8 + along * (WIDTH - _LEFT - _RIGHT - 8), 1)

    def _y(self, value: float) -> float:
        low, high = self._range
        return round(_TOP + (high - value) / (high - low) * (HEIGHT - _TOP - _BOTTOM), 1)

    def _shown(self, value: float, digits: int) -> str:
        return f"{value:.{digits}%}" if self.is_share else f"{value:.3g}"
