"""The columns of a dense model. Its features are those, then any of landmarks, and then an intercept."""

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._column_scale import Column
from glb_fast.reference._settings import Settings


class Columns:
    def __init__(self, settings: Settings, width: int) -> None:
        self.settings = settings
        self.width = width
        count = width - settings.landmarks - settings.intercept
        self.scales = [Column() for _ in range(count if settings.adaptive else 0)]
        self.origin: Array = np.zeros(width)  # of a contextual bandit, the centres when its prior was laid

    def each(self, name: str) -> Array:
        """For each feature, that attribute of its column, or 0."""
        values = [getattr(column, name) for column in self.scales]
        return np.pad(np.array(values, float), (0, self.width - len(values)))

    @property
    def centres(self) -> Array:
        """The usual row. Differences of rows have none."""
        centres = self.each("centre") * (self.settings.kind != "dueling")
        if self.settings.intercept:
            centres[-1] = 1
        return centres

    @property
    def density(self) -> float:
        return max(1, sum(column.presence for column in self.scales if not column.is_constant))

    @property
    def constant(self) -> int | None:
        """The feature that carries the level."""
        if self.settings.intercept:
            return self.width - 1
        return next(map(int, np.flatnonzero((self.each("spread") == 0) & (self.centres != 0))), None)

    def standardising(self) -> Array:
        """The matrix that puts a row in standard units. Its rows move θ by one standard coefficient each."""
        deviations = np.eye(self.width)
        offsets = self.centres - self.origin
        if (constant := self.constant) is not None:
            others = np.arange(self.width) != constant
            deviations[others, constant] = -self.centres[others] / self.centres[constant]
            offsets[others] = 0
        units = np.hypot(self.each("spread"), offsets)
        units[len(self.scales) :] = 1
        return deviations / np.where(units > 0, units, np.inf)[:, None]

    def read(self, rows: Array) -> Array:
        """With sentinels as missing."""
        rows = rows.copy()
        for j, column in enumerate(self.scales):
            rows[:, j] = [column.read(value) for value in rows[:, j].tolist()]
        return rows

    def blurred(self, rows: Array) -> Array:
        rows = rows.copy()
        for j, column in enumerate(self.scales):
            rows[:, j] = [column.blurred(value) for value in rows[:, j].tolist()]
        return rows

    def are_within_reach(self, rows: Array) -> bool:
        return all(column.is_within_reach(row[j]) for row in rows for j, column in enumerate(self.scales))

    def judge(self, rows: Array) -> bool:
        """Returns whether they can be learned."""
        verdicts = [
            column.judge(x) for row in rows.tolist() for column, x in zip(self.scales, row, strict=False)
        ]
        return all(verdicts)
