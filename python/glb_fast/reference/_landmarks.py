"""Nyström features from a few contexts, and the watch on whether those still cover the ones that come."""

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._column_scale import ColumnScale

JITTER = 1e-6


def _measure(column: Array) -> tuple[float, float, bool]:
    """Its centre, its unit or 0 if it is constant, and whether it is compressed beyond one unit."""
    scale = ColumnScale()
    for value in column.tolist():
        scale.observe(value)
    scale.measure()
    if scale.is_binary:
        return scale.centre, scale.spread, True
    quarter = len(scale.sample) // 4
    usual = scale.sample[-1 - quarter] - scale.sample[quarter]
    return scale.centre, min(scale.spread, usual), scale.spread >= usual


class FeatureMap:
    def __init__(self, dim: int, capacity: int) -> None:
        self.capacity = capacity
        self.contexts: Array = np.zeros((0, dim))
        self.centres, self.units, self.compressed = np.zeros(dim), np.zeros(dim), np.ones(dim, bool)
        self.bandwidth2 = 1.0
        self.whitening: Array = np.zeros((capacity, 0))

    @property
    def is_full(self) -> bool:
        return len(self.contexts) == self.capacity

    def _distances2(self, contexts: Array) -> Array:
        """To each landmark, along the last axis."""

        def standardise(rows: Array) -> Array:
            deviations = rows - self.centres
            z = np.divide(deviations, self.units, out=np.sign(deviations), where=self.units > 0)
            logarithmic = np.sign(z) * (1 + np.log(np.maximum(1, np.abs(z))))
            return np.where(self.compressed & (np.abs(z) > 1), logarithmic, z)

        return np.sum((standardise(contexts)[..., None, :] - standardise(self.contexts)) ** 2, axis=-1)

    def closeness(self, contexts: Array) -> Array:
        return np.exp(-np.minimum(self._distances2(contexts) / self.bandwidth2, 200))

    def features(self, context: Array) -> Array:
        return self.whitening @ self.closeness(context)

    def unexplained(self, context: Array) -> float:
        return max(0, 1 - np.sum(self.features(context) ** 2))

    def _kernel_matrix(self) -> Array:
        return self.closeness(self.contexts) + JITTER * np.eye(len(self.contexts))

    def isolations(self) -> Array:
        return 1 / np.diag(np.linalg.inv(self._kernel_matrix()))

    def find(self, context: Array) -> int | None:
        return next(map(int, np.flatnonzero((self.contexts == context).all(axis=1))), None)

    def meet(self, context: Array) -> None:
        self.units = np.where(self.units > 0, self.units, np.abs(context - self.centres))

    def add(self, context: Array) -> None:
        self.contexts = np.vstack([self.contexts, context])
        self._whiten()

    def remeasure(self) -> None:
        self.centres, self.units, self.compressed = map(
            np.array, zip(*map(_measure, self.contexts.T), strict=True)
        )
        pairs = np.sort(self._distances2(self.contexts)[np.triu_indices(len(self.contexts), 1)])
        self.bandwidth2 = (pairs[len(pairs) // 2] / 2 if len(pairs) else 0) or 1
        self._whiten()

    def _whiten(self) -> None:
        inverse_root = np.linalg.inv(np.linalg.cholesky(self._kernel_matrix()))
        self.whitening = np.pad(inverse_root, ((0, self.capacity - len(inverse_root)), (0, 0)))

    def replace(self, landmark: int, context: Array) -> Array:
        """Returns the unit vector along which the features have a new meaning."""
        freed = self.whitening[:, landmark] / np.linalg.norm(self.whitening[:, landmark])
        self.whitening -= np.outer(freed, freed @ self.whitening)
        self.contexts[landmark] = context
        residual = np.eye(self.capacity)[landmark] - self.features(context) @ self.whitening
        self.whitening += np.outer(freed, residual) / np.sqrt(self.unexplained(context) + JITTER)
        return freed


class Coverage:
    def __init__(self, landmarks: int) -> None:
        self.uses = np.zeros(landmarks)
        self.far = self.excess = 0.0
        self.replaced = 0

    def calibrate(self, isolations: Array) -> bool:
        """Returns whether the landmarks are in sight of one another."""
        ordered = np.sort(isolations)
        self.far, self.replaced = np.clip(ordered[len(ordered) * 9 // 10], 0.05, 0.9), 0
        return bool(ordered[len(ordered) // 2] < 0.9)

    def strangeness(self, unexplained: float) -> float:
        return max(0, unexplained - self.far) / (1 - self.far)

    def observe(self, closeness: Array, unexplained: float, memory: float) -> int | None:
        """Returns the landmark that this context should replace."""
        self.uses *= 1 - 1 / memory
        self.uses[closeness.argmax()] += closeness.max()
        self.excess = max(0, self.excess + (unexplained > self.far) - 0.25)
        idlest = int(self.uses.argmin())
        if unexplained <= self.far or self.excess < 8 + self.uses[idlest]:
            return None
        self.uses[idlest], self.excess = self.excess, 8
        self.replaced += 1
        return idlest
