"""How models that have held still take in a surprise, or a column's new measure."""

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._columns import Columns
from glb_fast.reference._model import Model
from glb_fast.reference._noise import Noise
from glb_fast.reference._prior import Target
from glb_fast.reference._surprise import LEAN, WINDOW, Watch


def follow_season(models: list[Model], surprised: Model, columns: Columns, noise: Noise) -> bool:
    """Moves every arm's level, if the others' lean as the surprised one's does."""
    if (level := columns.constant) is None:
        return False
    own = Watch(surprised.watch.sum[level], surprised.watch.variance[level])
    total = sum(model.watch.sum[level] for model in models)
    variance = sum(model.watch.variance[level] for model in models)
    others = Watch(total - own.sum, variance - own.variance)
    if own.variance < WINDOW / 4 or not others.exceeds(LEAN) or others.sum * own.sum <= 0:
        return False
    error = total / (2 * variance) * noise.variance() / np.sqrt(noise.size2())
    for model in models:
        model.theta = model.theta + error * columns.standardising()[level]
        model.watch.sum[:] = model.watch.variance[:] = 0
    return True


def reopen_suspects(model: Model, columns: Columns) -> None:
    """Drops what the data said of each standard coefficient whose errors lean one way."""
    suspects = model.watch.exceeds(LEAN)
    directions = np.kron(np.eye(model.prior.blocks), columns.standardising())
    for v, error in zip(directions[suspects], model.watch.sum[suspects], strict=True):
        prior = model.prior.held(model.forgetting)
        known = (model.H - prior) @ v
        asks_for_more = error * (v @ prior @ model.theta) > 0  # and then it keeps its estimate
        if known @ v > 0:
            model.pull(known, -1 / (known @ v), (known if asks_for_more else model.H @ v) @ model.theta)
    model.watch.sum[suspects] = 0


def meet_column(model: Model, j: int, precision: float, is_lone: bool) -> None:
    """A column that was constant has taught nothing of its slope, so only its prior changes."""
    for term in range(j, len(model.theta), model.prior.anchors.shape[1]):
        model.change_term(term, precision if is_lone else max(precision, model.prior.precisions[term] / 1000))


def start_column_anew(
    models: list[Model],
    target: Target,
    chosen: Target,
    j: int,
    slope: Array,
    constant: int | None,
    moved: bool,
) -> None:
    """Drops all that is known of its slope, which moves θ along ``slope``, and of the level if it moved."""
    width = len(slope)
    freed = [(j, slope / slope[j], 1 / min(chosen.axes[j], target.axes[j]))]
    if constant is not None and moved:
        freed.append((constant, np.eye(width)[constant], 1 / (chosen.hold * chosen.anchor[constant] ** 2)))
    moves_anchor = constant is None or moved
    for feature, _, _ in freed:
        target.axes[feature] = chosen.axes[feature]
    if moves_anchor:
        target.anchor[j] = chosen.anchor[j]

    for model in models:
        prior = model.prior
        levels = prior.directions()[len(model.theta) :] @ model.theta
        for only in np.eye(prior.blocks):
            for _, direction, variance in freed:
                model.widen(np.kron(only, direction), 1e6 * variance)
        prior.anchors[:, j] = target.anchor[j]
        for block, level in enumerate(levels):
            for feature, _, _ in freed:
                model.lay_term(block * width + feature, chosen.axes[feature], 0)
            if moves_anchor:
                anchor = len(model.theta) + block
                model.lay_term(anchor, prior.precisions[anchor], level)
