"""`glb-fast evaluate`: what policies would have earned on a log."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from glb_fast import logs, offline
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import progress, warn


def evaluate(
    file: options.LogPath,
    policy: Annotated[
        list[Path] | None,
        Option(metavar="SNAPSHOT", help="A learner fitted on other rows. Give several to compare them."),
    ] = None,
    holdout: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="Fit a learner on the start of the log, and evaluate on this last share."
        ),
    ] = None,
    arm: options.ArmColumn = "arm",
    reward: options.RewardColumn = "reward",
    propensity: options.PropensityColumn = None,
    reward_range: options.RewardRange = None,
    clip: Annotated[float | None, Option(help="Cap the importance weights here.")] = None,
    records: options.Records = False,
    actions: options.Actions = None,
    family: options.FamilyOption = None,
    epsilon: options.Epsilon = None,
    half_life: options.HalfLife = None,
    landmarks: options.Landmarks = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    separator: options.Separator = None,
    decimal_comma: options.DecimalComma = False,
    skip_bad_lines: options.SkipBadLines = False,
    rows: options.Rows = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Estimate from a log the mean reward of saved policies, or of a fresh learner as it learns."""
    choices: dict[str, Any] = dict(family=family, epsilon=epsilon, half_life=half_life, landmarks=landmarks)
    has_choices = records or ignore or categorical or any(value is not None for value in choices.values())
    is_replay = not policy and holdout is None
    if policy and holdout is None and has_choices:
        raise ValueError(
            "--policy takes --family, --ignore, --categorical and the learner's options from the snapshot"
        )
    if clip is not None and is_replay:
        raise ValueError("--clip needs --policy or --holdout: a replay has no weights to cap")
    reading = logs.Options(
        arm=arm,
        reward=reward,
        propensity=propensity,
        actions=actions,
        separator=separator,
        decimal_comma=decimal_comma,
        skip_bad_lines=skip_bad_lines,
        rows=rows,
    )
    learning = reading | logs.Options(ignore=ignore, categorical=categorical)
    log = logs.LogFile(file, propensities="required", **(learning if is_replay else reading))

    models = {}
    for path in policy or []:
        if str(path) in models:
            raise ValueError(f"--policy names {path} twice")
        models[str(path)] = logs.load_learner(path)
        log.check(models[str(path)], str(path))
    fitted = 0
    if holdout is not None:
        fitted = _rounds_before(holdout, log.count())
        start = logs.LogFile(file, **(learning | logs.Options(rows=fitted)))
        models["fitted"] = start.new_learner(records=records, seed=seed, **choices)
        with progress("Fitting", fitted) as advance:
            start.teach(models["fitted"], lambda batch, _: advance(batch.rounds))
    elif is_replay:
        models["fresh"] = log.new_learner(records=records, seed=seed, **choices)

    batches = log.batches(list(models.values()))
    if is_replay:
        lowest = min(batch.propensities[batch.starts].min() for batch in log.batches())
        result = offline.replay(
            models["fresh"], _after(0, batches), min_propensity=lowest, seed=seed, reward_range=reward_range
        )
        comparison = offline.Comparison({"fresh": result}, {})
    else:
        comparison = offline.compare(models, _after(fitted, batches), clip=clip, reward_range=reward_range)
    _show(comparison, as_json)


def _rounds_before(holdout: float, rounds: int) -> int:
    if not 0 < holdout < 1:
        raise ValueError(f"--holdout must be a share between 0 and 1, got {holdout}")
    if not 0 < (before := rounds - round(holdout * rounds)) < rounds:
        raise ValueError(f"--holdout {holdout} leaves nothing to fit or to evaluate, of {rounds:,} rounds")
    return before


def _after(skipped: int, batches: Iterable[offline.Log]) -> Iterator[offline.Log]:
    with progress("Evaluating", None) as advance:
        for batch in batches:
            if skipped < batch.rounds:
                yield batch[skipped:] if skipped else batch
            skipped = max(0, skipped - batch.rounds)
            advance(batch.rounds)


def _show(comparison: offline.Comparison, as_json: bool) -> None:
    plain = {
        name: {**vars(each), "estimates": {method: to_json(e) for method, e in each.estimates.items()}}
        for name, each in comparison.evaluations.items()
    }
    if len(plain) == 1:
        ((name, only),) = comparison.evaluations.items()
        print(json.dumps(plain[name]) if as_json else only.table())
    else:
        differences = [{"a": a, "b": b, **to_json(each)} for (a, b), each in comparison.differences.items()]
        print(json.dumps({"policies": plain, "differences": differences}) if as_json else comparison.table())
    for name, evaluation in comparison.evaluations.items():
        for warning in evaluation.warnings:
            warn(warning if len(plain) == 1 else f"{name}: {warning}")


def to_json(estimate: offline.Estimate) -> dict[str, Any]:
    return {key: value if math.isfinite(value) else None for key, value in estimate._asdict().items()}
