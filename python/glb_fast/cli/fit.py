"""`glb-fast fit`: from a log to a saved learner."""

from pathlib import Path
from typing import Annotated

from typer import Option

from glb_fast import ContextualBandit
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import warn
from glb_fast.cli._models import Choices, check_suits, learn, load_model, new_model
from glb_fast.journal import is_journal
from glb_fast.logs._open import open_log

_FEW_REWARDS_PER_ARM = 10


def fit(
    file: options.LogPath,
    output: Annotated[Path, Option("--output", "-o", metavar="SNAPSHOT", help="Where to save the learner.")],
    arm: options.ArmColumn = "arm",
    reward: options.RewardColumn = "reward",
    propensity: options.PropensityColumn = None,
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
    separator: options.Separator = None,
    decimal_comma: options.DecimalComma = False,
    skip_bad_lines: options.SkipBadLines = False,
    rows: options.Rows = None,
) -> None:
    """Learn from a log of contexts, arms and rewards, and save the learner."""
    _check_output(output, [file, *([actions] if actions else [])])
    log = open_log(
        file,
        arm=arm,
        reward=reward,
        propensity=propensity,
        actions=actions,
        ignore=ignore,
        categorical=categorical,
        separator=separator,
        decimal_comma=decimal_comma,
        skip_bad_lines=skip_bad_lines,
        rows=rows,
    )
    log.propensities = "ignored"
    if resume:
        if Choices(False, family, epsilon, half_life, landmarks) != Choices() or ignore or categorical:
            raise ValueError(
                "--resume keeps the snapshot's --family, --epsilon, --half-life, --landmarks, "
                "--ignore and --categorical"
            )
        model = load_model(resume)
        if isinstance(model, ContextualBandit) and (records or actions):
            raise ValueError(f"{resume} is a ContextualBandit, so it cannot take --records or --actions")
        check_suits(model, resume, log)
    else:
        model = new_model(log, Choices(records, family, epsilon, half_life, landmarks))
    rounds, rewarded = learn(model, log)
    model.save(output)

    most = f"all but {rewarded:,}" if rewarded else "all"
    if isinstance(model, ContextualBandit):
        arms = len(model.arms)
        print(f"Learned from {rounds:,} rows, with {arms:,} arms and {model.dim:,} features.")
        if rewarded < _FEW_REWARDS_PER_ARM * arms and not resume:
            warn(f"the reward is 0 in {most} rows: that can teach {arms:,} arms very little")
    else:
        print(
            f"Learned from {rounds:,} rounds, as a RecordBandit whose table is {model.table_load:.1%} full."
        )
        if rewarded < _FEW_REWARDS_PER_ARM**2 and not resume:
            warn(f"the reward is 0 in {most} rows: that can teach very little")


def _check_output(output: Path, inputs: list[Path]) -> None:
    """Find out now, not after a long fit."""
    if output.is_dir() or not output.parent.is_dir():
        raise OSError(f"cannot save to {output}: --output must name a file in a folder that exists")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError("--output names the log itself, or its table of actions")
    if output.is_file() and is_journal(output):
        raise ValueError(f"--output names {output}, which is a journal or another SQLite database")
