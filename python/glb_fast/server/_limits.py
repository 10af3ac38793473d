"""What one rank may ask for. Each of these takes up to about a second, for which other requests wait."""

from typing import Any

from glb_fast import ContextualBandit

MOST_SLOTS = 100
MOST_PLACINGS = 100_000  # slots times actions, if each slot has a mask
_MOST_PRODUCTS = 1_500_000_000  # of a ContextualBandit's later slots, each of which scores its arms again
_MOST_PAIRS_DECIDED = 10_000_000
_MOST_PAIRS_LEARNED = 1_100_000  # which lets an embedding of 1,024 numbers meet another


def refuse_the_costly(learner: Any, context: Any, actions: Any, slots: int) -> None:
    if isinstance(learner, ContextualBandit):
        most = 1 + _MOST_PRODUCTS // (max(len(actions), 1) * learner.theta.shape[1] ** 2) if slots > 1 else 1
        if slots > most:
            raise ValueError(
                f"with {len(actions):,} actions, this ContextualBandit fills at most {most} slots"
            )
        return
    deciding, learning = learner.count_pairs(context, actions)
    if deciding > _MOST_PAIRS_DECIDED:
        raise ValueError(
            f"the values of the context and those of all the actions make {deciding:,} pairs, and a rank "
            f"may have {_MOST_PAIRS_DECIDED:,}"
        )
    if learning * slots > _MOST_PAIRS_LEARNED:
        raise ValueError(
            f"the values of the context and those of the largest action, in each slot, make "
            f"{learning * slots:,} pairs, and a rank may have {_MOST_PAIRS_LEARNED:,}"
        )
