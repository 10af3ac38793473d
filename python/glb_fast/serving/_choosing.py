"""One decision of a loop: by its learner or by the baseline, with its true chances and what was known."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._catalogue import Catalogue
from glb_fast._core import limits
from glb_fast._learners import RecordBandit
from glb_fast._log import name_of
from glb_fast._requests import Mask, Standing, masks_of
from glb_fast._types import Array
from glb_fast.journal import Choice, Knowledge
from glb_fast.serving import _groups
from glb_fast.serving._learners import Learner, Offer
from glb_fast.serving._options import Options


def choose(
    learner: Learner,
    context: Any,
    offer: Offer,
    slots: int | Sequence[str],
    mask: ArrayLike | None,
    options: Options,
    checkpoint: int,
) -> tuple[Choice, Standing]:
    """The standing is that of the decision's group, and its probabilities are over both."""
    actions = offer.actions
    count, names = _slots(slots)
    masks = _without_removed(masks_of(mask, count, len(actions)), count, actions)
    draw = _groups.draw_for(context, options.unit)
    share = options.share
    is_learners = _groups.gets_the_learner(draw, share)
    if isinstance(learner, RecordBandit):
        _refuse_the_unlearnable(learner, context, actions)
    elif not isinstance(context, Mapping | None):  # a record stays one, for other learners to read by name
        context = np.asarray(learner._features(context, "context"))

    request = learner._request(context, actions)
    request.set_stakes(values=offer.values, costs=offer.costs)
    rows, chances, _, standing = request.answer(count, masks, True)
    assert standing is not None
    merits = _worth(request.predict(), offer) if request.stakes else standing.scores
    firsts = standing.probabilities
    if share < 1:
        baseline = _groups.baseline_rows(masks, count, len(actions), offer.baseline)
        if not is_learners:
            rows = baseline
            chances = _groups.chances_of(request, rows, masks, len(actions), float(firsts[rows[0]]))
        chances = _groups.mixed(rows, chances, baseline, share)
        firsts = share * firsts
        firsts[baseline[0]] += 1 - share

    compared = [rows[0], *_runner_up(merits, rows[0], masks)]
    predictions = request.predict_rows(compared)
    expected = merits[compared].tolist() if request.stakes else predictions
    has_rival = len(compared) > 1
    knowledge = Knowledge(
        group="learner" if is_learners else "baseline",
        share=share,
        draw=draw,
        prediction=predictions[0],
        runner_up=name_of(actions[compared[1]]) if has_rival else None,
        runner_up_prediction=predictions[1] if has_rival else None,
        explored=is_learners and expected[-1] > expected[0],
        checkpoint=checkpoint,
        rounds=learner.rounds,
        values=None if offer.values is None else offer.values[rows].tolist(),
        costs=None if offer.costs is None else offer.costs[rows].tolist(),
    )
    played = [actions[row] for row in rows]
    excluded = [[] if masks is None else np.flatnonzero(~masks[slot]).tolist() for slot in range(len(rows))]
    order = merits if is_learners else -np.arange(len(actions), dtype=float)
    return Choice(context, played, rows, chances, excluded, names, knowledge), Standing(order, firsts)


def _without_removed(masks: Mask, slots: int, actions: Any) -> Mask:
    if not isinstance(actions, Catalogue) or not (removed := actions.removed):
        return masks
    masks = np.ones((slots, len(actions)), bool) if masks is None else masks.copy()
    masks[:, removed] = False
    return masks


def _worth(means: Array, offer: Offer) -> Array:
    return means * (1 if offer.values is None else offer.values) - (0 if offer.costs is None else offer.costs)


def _runner_up(merits: Array, played: int, masks: Mask) -> list[int]:
    """Its row, if any other was allowed in the first slot."""
    others = merits.copy() if masks is None else np.where(masks[0], merits, -np.inf)
    others[played] = -np.inf
    row = int(others.argmax())
    return [row] if others[row] > -np.inf else []


def _refuse_the_unlearnable(learner: RecordBandit, context: Any, actions: Catalogue) -> None:
    """Now, while its caller can hear."""
    _, pairs = learner.count_pairs(context, actions)
    if pairs > limits.pairs_per_update:
        raise ValueError(
            f"the context and an action make {pairs:,} pairs, and an update takes {limits.pairs_per_update:,}"
        )


def _slots(slots: Any) -> tuple[int, list[str] | None]:
    """Their number, and their names if they have any."""
    if isinstance(slots, int | np.integer) and not isinstance(slots, bool):
        return int(slots), None
    if not isinstance(slots, list | tuple) or not all(isinstance(name, str) for name in slots):
        raise TypeError(f"slots must be a count or a list of names, got {slots!r:.60}")
    if len(set(slots)) < len(slots):
        raise ValueError("slots must have different names")
    return len(slots), list(slots)
