"""`glb-fast fit`: from a log to a saved learner."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from glb_fast import ContextualBandit, Log, logs
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import progress, warn

_FEW_REWARDS_PER_ARM = 10


def fit(
    files: options.LogPaths,
    output: Annotated[Path, Option("--output", "-o", metavar="SNAPSHOT", help="Where to save the learner.")],
    arm: options.ArmColumn = "arm",
    reward: options.RewardColumn = "reward",
    propensity: options.PropensityColumn = None,
    slot: options.SlotColumn = None,
    records: options.Records = False,
    actions: options.Actions = None,
    family: options.FamilyOption = None,
    epsilon: options.Epsilon = None,
    half_life: options.HalfLife = None,
    landmarks: options.Landmarks = None,
    resume: Annotated[
        Path | None, Option(metavar="SNAPSHOT", help="Go on from this learner, with its options and columns.")
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    feature: options.Feature = None,
    separator: options.Separator = None,
    decimal_comma: options.DecimalComma = False,
    skip_bad_lines: options.SkipBadLines = False,
    rows: options.Rows = None,
) -> None:
    """Learn from a log of contexts, arms and rewards, and save the learner."""
    _check_output(output, [*files, *([actions] if actions else [])])
    rounds = rewarded = 0

    def count(batch: Log, total: int | None) -> None:
        nonlocal rounds, rewarded
        rounds += batch.rounds
        rewarded += int(np.count_nonzero(batch.rewards))
        advance(batch.rounds, total)

    with progress("Fitting", None) as advance:
        model = logs.fit(
            files,
            records=records,
            family=family,
            epsilon=epsilon,
            half_life=half_life,
            landmarks=landmarks,
            resume=resume,
            progress=count,
            arm=arm,
            reward=reward,
            propensity=propensity,
            slot=slot,
            actions=actions,
            ignore=ignore,
            categorical=categorical,
            feature=feature,
            separator=separator,
            decimal_comma=decimal_comma,
            skip_bad_lines=skip_bad_lines,
            rows=rows,
        )
    model.save(output)

    scarce = f"the reward is 0 in all but {rewarded:,} rows" if rewarded else "the reward is 0 in all rows"
    if rewarded >= rounds:
        scarce = f"there are only {rewarded:,} rewards"
    if isinstance(model, ContextualBandit):
        arms = len(model.arms)
        print(f"Learned from {rounds:,} rows, with {arms:,} arms and {model.dim:,} features.")
        if rewarded < _FEW_REWARDS_PER_ARM * arms and not resume:
            warn(f"{scarce}: that can teach {arms:,} arms very little")
    else:
        print(f"Learned from {rounds:,} rounds, as a RecordBandit.")
        if model.table_load >= 1:
            warn("its table of weights is full, so those with the least data were dropped")
        if rewarded < _FEW_REWARDS_PER_ARM**2 and not resume:
            warn(f"{scarce}: that can teach very little")


def _check_output(output: Path, inputs: list[Path]) -> None:
    """Find out now, not after a long fit."""
    if output.is_dir() or not output.parent.is_dir():
        raise OSError(f"cannot save to {output}: --output must name a file in a folder that exists")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError("--output names the log itself, or its table of actions")
    if any(path.is_dir() and output.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise ValueError("--output is in the log's folder, where it would be read as a part of the log")
    if output.is_file() and logs.is_journal(output):
        raise ValueError(f"--output names {output}, which is a journal or another SQLite database")
