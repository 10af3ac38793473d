"""What a policy would have earned on a log."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glb_fast._log import Log, require
from glb_fast._seen import Overlap
from glb_fast.offline._intervals import Estimate, Range, Terms, check_range, quantile
from glb_fast.offline._log import batches
from glb_fast.offline._policies import answers, questions
from glb_fast.offline._weighing import Rewards, Weighing, difference, times_of

_FEW_ROUNDS = 100
_FEW_REWARDS = 30
_FEW_CARRIERS = 20
_SHORTEST_STRETCH = 32
_STRETCHES_SO_FAR = 50  # so that a progressive learner lags by a fiftieth of the rounds


@dataclass(frozen=True)
class Evaluation:
    """What a log says of a policy.

    Attributes:
        estimates: By method. `"logged"` is the logging policy's own mean reward, for comparison.
        rounds: The length of the log.
        effective_size: (Σw)²/Σw² over the importance weights w: about how many rounds of the policy's own
            the log is worth. For a replay, the rounds kept.
        warnings: Reasons to distrust the estimates, in words.
    """

    estimates: dict[str, Estimate]
    rounds: int
    effective_size: float
    warnings: list[str]

    def table(self) -> str:
        """The estimates as aligned text."""
        size = f"{self.rounds:,} rounds, with an effective sample size of {self.effective_size:,.1f}"
        return f"{_table('mean reward', self.estimates)}\n{size}"


@dataclass(frozen=True)
class Comparison:
    """What one log says of several policies.

    Attributes:
        evaluations: Each policy's, by name.
        differences: `differences[a, b]` is how much more a earns than b, paired round by round. It is doubly
            robust if both have a reward model, and by IPS if not.
    """

    evaluations: dict[str, Evaluation]
    differences: dict[tuple[str, str], Estimate]

    @property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """By policy, and then by method."""
        return {name: evaluation.estimates for name, evaluation in self.evaluations.items()}

    def table(self) -> str:
        """The estimates and the differences as aligned text."""
        parts = [f"{name}\n{evaluation.table()}" for name, evaluation in self.evaluations.items()]
        pairs = {f"{b} - {a}": self.differences[b, a] for a, b in combinations(self.evaluations, 2)}
        return "\n\n".join([*parts, _table("difference", pairs)] if pairs else parts)


def evaluate(
    policy: Any,
    logs: Log | Iterable[Log],
    *,
    reward_model: Callable[..., ArrayLike] | None = None,
    clip: float | None = None,
    level: float = 0.95,
    reward_range: Range | None = None,
) -> Evaluation:
    """Estimate the mean reward of a fixed policy π, from the weights w = π(logged arm) / propensity.

    - `"ips"`, the mean of w·r, is unbiased.
    - `"snips"`, Σw·r / Σw, is slightly biased and steadier.
    - `"doubly_robust"`, the mean of Σₐπ(a)·μ(a) + w·(r − μ(logged arm)), is unbiased for any reward model
      μ, and the better μ is, the less it varies.

    All three need the logging policy to give every arm that π plays a chance, and neither π nor μ may have
    been fitted on these rounds. A learner that has learned some of them from a file or in a loop is refused.

    For slates they are of the mean reward per slot, and `"by_slot"` weighs each slot by its own ratio alone.
    That is far steadier, and assumes that a slot's reward and the policy's choice in it hardly depend on the
    others.

    Args:
        policy: A learner, which is not changed, or a function from a context to each arm's probability. If
            the log has `actions`, the function gets those too.
        logs: One log, or its batches.
        reward_model: Such a function to each arm's mean reward. The default is the learner's `predict`; with
            neither, there is no doubly robust estimate.
        clip: A cap on the weights, which trades variance for bias.
        level: The confidence level of the intervals.
        reward_range: The least and the greatest reward that there can be. Rewards that all lie from 0 to 1
            are taken to have that range, unless the learner is for counts or real numbers. With a range the
            intervals are by empirical likelihood, and without one by the normal approximation.
    """
    options: dict[str, Any] = {"clip": clip, "level": level, "reward_range": reward_range}
    return compare({"": policy}, logs, reward_model=reward_model, **options).evaluations[""]


def compare(
    policies: Mapping[str, Any],
    logs: Log | Iterable[Log],
    *,
    reward_model: Callable[..., ArrayLike] | None = None,
    clip: float | None = None,
    level: float = 0.95,
    reward_range: Range | None = None,
) -> Comparison:
    """Evaluate several policies in one pass, and estimate the difference between each two.

    Where two policies agree, a round's luck cancels. So a difference is often known far better than either
    policy's own value. `policies` maps names to policies, and the rest is as for `evaluate`.
    """
    z = quantile(level)
    check_range(reward_range)
    if clip is not None and not clip > 0:
        raise ValueError(f"clip must be above 0, got {clip}")
    if not isinstance(policies, Mapping) or not policies:
        raise ValueError("policies must map at least one name to a policy")
    rewards = Rewards(reward_range, policies.values())
    weighings = {
        name: Weighing(bool(reward_model) or hasattr(policy, "predict"), clip)
        for name, policy in policies.items()
    }
    overlap = Overlap(policies.values())
    gaps = {pair: Terms() for pair in combinations(policies, 2)}
    for log in batches(logs):
        rewards.add(log)
        _refuse_seen_rounds(overlap, log)
        terms = {
            name: weighings[name].add(log, answers(policy, reward_model, log))
            for name, policy in policies.items()
        }
        for (a, b), gap in gaps.items():
            method = "doubly_robust" if weighings[a].has_model and weighings[b].has_model else "ips"
            gap.add(terms[a][method] - terms[b][method], times=times_of(log))

    evaluations = {}
    for name, weighing in weighings.items():
        estimates = {"logged": rewards.estimate(rewards.terms, z), **weighing.estimates(z, rewards.range)}
        warnings = _warnings(weighing.weights.effective_size(), weighing.ips, rewards.range)
        if weighing.is_off:
            warnings.append(
                f"the weights average {weighing.mean_weight.value:.3g}, not 1: the policy plays arms that "
                "the log lacks, or was fitted on this log, or the propensities are wrong"
            )
        evaluations[name] = Evaluation(
            estimates, rewards.terms.count, weighing.weights.effective_size(), warnings
        )
    differences = {}
    for (a, b), gap in gaps.items():
        gain = difference(gap, weighings[a], weighings[b], z, rewards.range)
        differences[a, b] = gain
        differences[b, a] = Estimate(-gain.value, -gain.high, -gain.low, gain.standard_error)
    return Comparison(evaluations, differences)


def logged(logs: Log | Iterable[Log], *, level: float = 0.95, reward_range: Range | None = None) -> Estimate:
    """The mean reward of the policy that wrote the log. The arguments are as for `evaluate`."""
    check_range(reward_range)
    rewards = Rewards(reward_range, [])
    for log in batches(logs):
        rewards.add(log)
    return rewards.estimate(rewards.terms, quantile(level))


def _refuse_seen_rounds(overlap: Overlap, log: Log) -> None:
    if overlap.is_possible:
        overlap.add(log)
    if overlap.spans:
        first, _ = min(overlap.spans)
        raise ValueError(
            f"a policy has learned rounds of this log, from round {first:,} on, and would be flattered by "
            "them: "
            "evaluate it on others, as logs.LogFile.unseen_by gives"
        )


def progressive(
    learner: Any, logs: Log | Iterable[Log], *, level: float = 0.95, reward_range: Range | None = None
) -> Estimate:
    """Estimate the mean reward of a learner that goes on learning from the log, as a loop's own does.

    A copy of it is judged on each stretch of rounds, and then learns them. The estimate is doubly robust. The
    arguments are as for `evaluate`, with a `RecordBandit` or a `ContextualBandit` for the policy.
    """
    z = quantile(level)
    check_range(reward_range)
    rewards = Rewards(reward_range, [learner])
    overlap = Overlap([learner])
    learner = copy.copy(learner)
    weighing = Weighing(True, None)
    for log in batches(logs):
        _refuse_seen_rounds(overlap, log)
        done = 0
        while done < log.rounds:
            stretch = log[done : done + max(_SHORTEST_STRETCH, rewards.terms.count // _STRETCHES_SO_FAR)]
            rewards.add(stretch)
            weighing.add(stretch, answers(learner, None, stretch))
            learner.learn(stretch)
            done += stretch.rounds
    return weighing.estimates(z, rewards.range)["doubly_robust"]


def replay(
    learner: Any,
    logs: Log | Iterable[Log],
    *,
    min_propensity: float | None = None,
    seed: int | None = None,
    level: float = 0.95,
    reward_range: Range | None = None,
) -> Evaluation:
    """Estimate the mean reward of a learner while it learns (Li, Chu, Langford and Wang 2011).

    A copy of the learner sees each round, and keeps it only if it picks the logged arm. Rounds are first
    thinned with probability `min_propensity` / propensity, which makes any log look uniform. About
    `min_propensity` of the rounds are kept, so the estimate describes a run of that length. Its interval
    is for this one run. Of a slate it takes the first slot.

    Args:
        learner: A `RecordBandit`, a `ContextualBandit` or a `GLBOMD`. It is not changed.
        logs: One log, or its batches.
        min_propensity: The lowest probability that the logging policy gave any arm. The default is the
            lowest propensity in the first batch.
        seed: The seed of the thinning.
        level: The confidence level of the interval.
        reward_range: As for `evaluate`.
    """
    z = quantile(level)
    check_range(reward_range)
    if min_propensity is not None and not 0 < min_propensity <= 1:
        raise ValueError(f"min_propensity must be above 0 and at most 1, got {min_propensity}")
    learner = copy.deepcopy(learner)
    # Not default_rng(seed) itself, whose draws may be the very ones that made a simulated log.
    (random,) = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(1))

    rewards = Rewards(reward_range, [learner])
    kept = Terms()
    for log in map(Log.first_slots, batches(logs)):
        rewards.add(log)
        # In a thinned log, a round had to be kept too.
        chances = log.propensities if log.weights is None else log.propensities / log.weights
        min_propensity = min_propensity or float(chances.min())
        wanted = f"at least min_propensity ({min_propensity:g})"
        require("propensities", chances, chances >= min_propensity, wanted)
        shown = random.random(len(log)) < min_propensity / chances
        matches = []
        for row, question in enumerate(questions(learner, log)):
            if not shown[row] or question.is_empty:
                continue
            if (chosen := question.request.select(question.mask)) == question.row:
                question.request.update(chosen, log.rewards[row])
                matches.append(row)
        kept.add(log.rewards[matches])

    estimates = {"logged": rewards.estimate(rewards.terms, z), "replay": rewards.estimate(kept, z)}
    return Evaluation(
        estimates, rewards.terms.count, float(kept.count), _warnings(kept.count, kept, rewards.range)
    )


def _warnings(size: float, terms: Terms, reward_range: Range | None) -> list[str]:
    warnings = []
    if size < _FEW_ROUNDS:
        warnings.append(f"the effective sample size is only {size:.3g}: this log can tell very little")
    narrow = "their intervals may be far too narrow: give the range of the rewards"
    if terms.effective_size() < _FEW_REWARDS:
        warnings.append(
            f"the estimates rest on few rewards other than 0 (in effect {terms.effective_size():.3g}): "
            f"they can tell very little{'' if reward_range else f', and {narrow}'}"
        )
    elif not reward_range and terms.carriers() < _FEW_CARRIERS:
        warnings.append(
            f"a few rows carry the estimates (in effect {math.ceil(terms.carriers())}), so {narrow}"
        )
    return warnings


def _table(heading: str, estimates: Mapping[str, Estimate]) -> str:
    width = max(14, *map(len, estimates))
    lines = [f"{'':<{width}}{heading:>12}   interval"]
    for name, (value, low, high, _) in estimates.items():
        lines.append(f"{name:<{width}}{value:>12.4g}   {low:.4g} to {high:.4g}")
    return "\n".join(lines)
