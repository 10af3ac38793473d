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
    files: options.LogPaths,
    policy: Annotated[
        list[Path] | None,
        Option(
            metavar="SNAPSHOT",
            help="A learner, which is judged on the rows that it has not learned. Repeatable.",
        ),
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
    slot: options.SlotColumn = None,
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
    feature: options.Feature = None,
    separator: options.Separator = None,
    decimal_comma: options.DecimalComma = False,
    skip_bad_lines: options.SkipBadLines = False,
    rows: options.Rows = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Estimate from a log the mean reward of saved policies, or of a fresh learner as it learns."""
    choices: dict[str, Any] = dict(family=family, epsilon=epsilon, half_life=half_life, landmarks=landmarks)
    has_choices = (
        records or ignore or categorical or feature or any(value is not None for value in choices.values())
    )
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
        slot=slot,
        actions=actions,
        separator=separator,
        decimal_comma=decimal_comma,
        skip_bad_lines=skip_bad_lines,
        rows=rows,
    )
    learning = reading | logs.Options(ignore=ignore, categorical=categorical, feature=feature)
    log = logs.LogFile(files, propensities="required", **(reading if policy else learning))

    def new_learner(log: logs.LogFile) -> Any:
        return log.new_learner(records=records, seed=seed, **choices)

    models = {}
    for path in policy or []:
        if str(path) in models:
            raise ValueError(f"--policy names {path} twice")
        models[str(path)] = logs.load_learner(path)
        log.check(models[str(path)], str(path))
    if holdout is not None:
        start, log = log.split(holdout)
        if policy and (ignore or categorical or feature):  # which the other policies do not share
            start, _ = logs.LogFile(files, **learning).split(holdout)
        with progress("Fitting", None) as advance:
            models["fitted"] = start.taught(
                new_learner(start), lambda batch, total: advance(batch.rounds, total)
            )
    if is_replay:
        models["fresh"] = new_learner(log)
        comparison = _replayed(models["fresh"], log, seed, reward_range)
    else:
        log = _unseen(log, models)
        batches = _with_progress(log.batches(list(models.values())))
        comparison = offline.compare(models, batches, clip=clip, reward_range=reward_range)
    for name, model in models.items() if log.journal else ():
        estimate = offline.progressive(model, _with_progress(log.batches([model])), reward_range=reward_range)
        comparison.evaluations[name].estimates["progressive"] = estimate
    _show(comparison, as_json)


def _replayed(
    learner: Any, log: logs.LogFile, seed: int, reward_range: tuple[float, float] | None
) -> offline.Comparison:
    log.require_order()
    firsts = map(offline.Log.first_slots, log.batches())
    lowest = min((each.propensities / (1 if each.weights is None else each.weights)).min() for each in firsts)
    batches = _with_progress(log.batches([learner]))
    result = offline.replay(learner, batches, min_propensity=lowest, seed=seed, reward_range=reward_range)
    return offline.Comparison({"fresh": result}, {})


def _unseen(log: logs.LogFile, models: dict[str, Any]) -> logs.LogFile:
    rest, seen = log.unseen_by(list(models.values()))
    if not seen:
        return log
    who = next(iter(models)) if len(models) == 1 else "one of the policies"
    if rest.count() > 0:
        warn(f"{who} has learned {seen:,} of these rounds, so they are left out")
        return rest
    advice = "evaluate it on a later log, or use --holdout"
    if log.journal:
        earned = offline.logged(log.batches())
        interval = f"{earned.low:.4g} to {earned.high:.4g}"
        advice += f". While it learned them, the loop earned {earned.value:.4g} a round ({interval})"
    raise ValueError(f"{who} has learned all {seen:,} of these rounds, and they would flatter it: {advice}")


def _with_progress(batches: Iterable[offline.Log]) -> Iterator[offline.Log]:
    with progress("Evaluating", None) as advance:
        for batch in batches:
            yield batch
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
