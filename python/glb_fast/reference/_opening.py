"""A learner's first observations, which are judged together and learned again as each one comes."""

from typing import Any, NamedTuple

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._noise import Noise, RewardRange
from glb_fast.reference._scales import Scales, reach2, trust
from glb_fast.reference._settings import Settings

LENGTH = 8


class Observation(NamedTuple):
    rows: Array  # one, or those that a choice was among
    feedback: float  # a reward, or an outcome's number
    weight: float
    model: int = 0
    trust: float = 1
    context: Any = None  # from which the landmarks give the features that are 0 in ``rows``

    def trusted(self, share: float) -> "Observation":
        return self._replace(trust=self.trust * share)


def _limit2(deviations2: Array) -> float:
    """Past this a squared deviation is wild: the first in the upper half out of reach of those below it."""
    ordered = np.sort(deviations2[deviations2 > 0])
    for below in range((len(ordered) + 1) // 2, len(ordered)):
        if ordered[below] > (limit := reach2(below) * ordered[below - 1]):
            return limit
    return np.inf


def survey_features(settings: Settings, kept: list[Observation]) -> tuple[Scales, list[Observation]]:
    """The statistics about the median row, and the observations at the weights that they deserve."""
    rows = np.vstack([observation.rows for observation in kept])
    origin = np.zeros(rows.shape[1])
    if len(rows) and settings.kind != "dueling":
        origin = np.sort(rows, axis=0)[(len(rows) - 1) // 2]
    limits2 = np.array([_limit2(column) for column in (rows - origin).T ** 2])

    scales, trusted = Scales(settings, origin), []
    for observation in kept:
        excess2 = (observation.rows - origin) ** 2 / limits2
        for x in np.where(excess2 > 1, origin, observation.rows):
            if not scales.is_repeat(x):
                scales.count(x)
        trusted.append(observation.trusted(trust(excess2.max(initial=0))))
    return scales, trusted


def reward_range(settings: Settings, kept: list[Observation]) -> RewardRange:
    seen = RewardRange(settings)
    for observation in kept:
        seen.observe(observation.feedback)
    return seen


def survey_rewards(settings: Settings, kept: list[Observation]) -> tuple[Noise, list[Observation]]:
    """The rewards' own spread as the noise, and the observations with no weight on a wild reward."""
    noise, trusted = Noise(settings), []
    for n, observation in enumerate(kept):
        others = kept[:n] + kept[n + 1 :]
        familiar = settings.estimates_noise and any(
            other.model == observation.model and other.rows[observation.rows != 0].all() for other in others
        )
        wild = reward_range(settings, others).is_wild(observation.feedback, observation.weight, familiar)
        if not wild:
            noise.observe(observation.feedback, 0)
        trusted.append(observation.trusted(0 if wild else 1))
    noise.pearson = noise.spread
    return noise, trusted
