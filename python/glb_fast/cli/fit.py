"""`glb-fast fit`: from a log to a saved learner."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

import glb_fast
from glb_fast._types import Family
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import progress, warn
from glb_fast.cli._encoding import read_arms, survey
from glb_fast.cli._logs import check_roles, load_model, read_rewards
from glb_fast.cli._table import Table

_FEW_REWARDS_PER_ARM = 10


def fit(
    file: options.File,
    output: Annotated[Path, Option("--output", "-o", metavar="SNAPSHOT", help="Where to save the learner.")],
    arm: options.ArmColumn = "arm",
    reward: options.RewardColumn = "reward",
    propensity: Annotated[
        str | None,
        Option(
            metavar="COLUMN", show_default="propensity, if there is one", help="Left out of the features."
        ),
    ] = None,
    family: Annotated[
        Family | None, Option(show_default="logistic", help="Clicks, counts or real rewards, in this order.")
    ] = None,
    epsilon: Annotated[
        float | None, Option(show_default="0", help="Share of decisions to spread evenly over the arms.")
    ] = None,
    half_life: Annotated[float | None, Option(help="Forget old rows, by half after this many.")] = None,
    landmarks: options.Landmarks = None,
    resume: Annotated[
        Path | None, Option(metavar="SNAPSHOT", help="Go on from this learner, with its options and columns.")
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    decimal_comma: options.DecimalComma = False,
    rows: options.Rows = None,
) -> None:
    """Learn from a log of contexts, arms and rewards, and save the learner."""
    _check_output(output, file)
    table = Table(file, [arm, reward], rows=rows, decimal_comma=decimal_comma)
    arm, reward = table.column(arm), table.column(reward)
    roles = [arm, reward]
    if propensity or "propensity" in table.columns:
        roles.append(table.column(propensity or "propensity"))
    check_roles(*roles)

    if resume:
        if (
            any(option is not None for option in (family, epsilon, half_life, landmarks))
            or ignore
            or categorical
        ):
            raise ValueError(
                "--resume keeps the snapshot's --family, --epsilon, --half-life, --landmarks, "
                "--ignore and --categorical"
            )
        bandit, encoding = load_model(resume)
    else:
        encoding, arms = survey(table, arm, [*roles, *(ignore or [])], categorical or [])
        bandit = glb_fast.ContextualBandit(
            encoding.dim,
            arms,
            family or "logistic",
            landmarks=landmarks,
            epsilon=epsilon or 0.0,
            half_life=half_life,
            seed=0,
        )
        bandit.metadata = encoding.to_metadata()

    rewarded = 0
    with progress("Fitting", table.rows) as advance:
        for contexts, batch in encoding.read(table, [reward], [arm]):
            played = read_arms(table, batch, arm, bandit.arms)
            rewards = read_rewards(table, batch, reward, bandit.family)
            for new_arm in sorted(set(played) - set(bandit.arms), key=str):
                bandit.add_arm(new_arm)
            bandit.update_many(contexts, played, rewards)
            rewarded += int(np.count_nonzero(rewards))
            advance(batch.size)
    bandit.save(output)

    arm_count = len(bandit.arms)
    print(f"Learned from {table.rows:,} rows, with {arm_count:,} arms and {encoding.dim:,} features.")
    if rewarded < _FEW_REWARDS_PER_ARM * arm_count and not resume:
        warn(f"the reward is 0 in all but {rewarded:,} rows: that can teach {arm_count:,} arms very little")


def _check_output(output: Path, log: Path) -> None:
    """Find out now, not after a long fit."""
    if output.is_dir() or not output.parent.is_dir():
        raise OSError(f"cannot save to {output}: --output must name a file in a folder that exists")
    if output.exists() and log.exists() and output.samefile(log):
        raise ValueError("--output names the log itself")
