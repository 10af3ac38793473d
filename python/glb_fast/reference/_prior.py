"""The prior's share of H, as a sum of terms precision·uuᵀ, and how forgetting tops it up."""

from dataclasses import dataclass

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._settings import Settings


@dataclass
class Target:
    """A prior for one block of coefficients."""

    axes: Array  # a precision for each coefficient
    anchor: Array  # a typical row
    hold: float  # the precision of the logit there

    def precisions(self, blocks: int) -> Array:
        return np.append(np.tile(self.axes, blocks), np.full(blocks, self.hold))


def _contrasts(blocks: int) -> Array:
    """Each outcome against the mean of the later ones and outcome 0.

    Their squares sum to 2(I − 11ᵀ/outcomes): the precision of logits against outcome 0, when all outcomes
    are independent and alike.
    """
    later = np.arange(blocks, 0, -1)[:, None]
    return np.sqrt(2 * later / (later + 1)) * (np.eye(blocks) - np.triu(np.ones((blocks, blocks)), 1) / later)


class Forgetting:
    """The models of a learner age together, once in a stride of updates."""

    def __init__(self, settings: Settings, stride: int = 1) -> None:
        self.stride = stride
        self.discount = settings.discount**stride
        self.period = int(np.clip(1 / (1 - self.discount), 1, settings.size)) if settings.half_life else 1
        self.waited = 0
        self.turn = 0

    @staticmethod
    def stride_for(settings: Settings, models: int) -> int:
        stride = 1
        while models >= 64 and 4 * stride <= models and settings.discount ** (2 * stride) >= 11 / 12:
            stride *= 2
        return stride


class Prior:
    """The terms are each block's axes, and then each block's anchor."""

    def __init__(self, settings: Settings, target: Target) -> None:
        self.settings = settings
        self.blocks = settings.size // len(target.axes)
        self.precisions = target.precisions(self.blocks)
        self.anchors = np.tile(target.anchor, (self.blocks, 1))

    def directions(self) -> Array:
        contrasts = _contrasts(self.blocks) if self.settings.adaptive else np.eye(self.blocks)
        axes = np.kron(contrasts, np.eye(self.anchors.shape[1]))
        return np.vstack([axes, *map(np.kron, contrasts, self.anchors)])

    def matrix(self, factors: Array) -> Array:
        return self.directions().T @ ((factors * self.precisions)[:, None] * self.directions())

    def _waits(self, forgetting: Forgetting) -> Array:
        """The strides until each term's next top-up. An anchor goes with its block's last coefficient."""
        coefficients = np.arange(self.settings.size).reshape(self.blocks, -1)
        turns = np.append(coefficients, coefficients[:, -1]).astype(np.float64)
        return (turns - forgetting.turn) % forgetting.period

    def surpluses(self, forgetting: Forgetting) -> Array:
        """What H holds of each term, over its own: enough to last until its top-up."""
        return (1 / forgetting.discount) ** self._waits(forgetting)

    def held(self, forgetting: Forgetting) -> Array:
        return self.matrix(self.surpluses(forgetting))

    def top_up(self, forgetting: Forgetting) -> Array:
        discount, period = forgetting.discount, forgetting.period
        return self.matrix((self._waits(forgetting) == 0) * (discount ** (1 - period) - discount))
