"""`glb-fast run`: play a labelled table as a bandit."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from glb_fast import ContextualBandit, logs
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import progress, warn
from glb_fast.cli.plots import Curve, Panel, save_curves

_CURVE_POINTS = 500


def run(
    file: options.File,
    label: Annotated[str, Option(metavar="COLUMN", help="The column that holds each row's class.")],
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    separator: options.Separator = None,
    decimal_comma: options.DecimalComma = False,
    rows: options.Rows = None,
    landmarks: options.Landmarks = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    plot: Annotated[Path | None, Option(metavar="PNG", help="Draw the mean reward so far.")] = None,
) -> None:
    """Play a labelled table as a bandit: each class is an arm, and only the chosen arm's reward is seen."""
    table = logs.LabelledFile(
        file,
        label,
        ignore=ignore,
        categorical=categorical,
        separator=separator,
        decimal_comma=decimal_comma,
        rows=rows,
    )
    dim = table.schema.dim
    arms = table.classes
    if dim == 0:
        raise ValueError(f"{file} has no column left to learn from")
    bandit = ContextualBandit(dim, arms, landmarks=landmarks, seed=seed)

    batches = table.batches()
    if table.is_sorted():
        warn("the rows are sorted by class, or nearly, which would flatter a bandit, so they are shuffled")
        batches = table.shuffled(bandit)

    rounds = hits = 0
    mean_by_round = {}
    stride = -(-table.rows // _CURVE_POINTS)
    with progress("Playing", table.rows) as advance:
        for contexts, answers in batches:
            for context, answer in zip(contexts, answers, strict=True):
                arm = bandit.select(context)
                bandit.update(context, arm, float(arm == answer))
                rounds += 1
                hits += arm == answer
                if rounds % stride == 0 or rounds == table.rows:
                    mean_by_round[rounds] = hits / rounds
            advance(len(answers))

    mean_reward = hits / rounds
    commonest = table.commonest_share()
    if as_json:
        counts = {"rounds": rounds, "arms": len(arms), "features": dim}
        print(json.dumps({**counts, "mean_reward": mean_reward, "best_single_arm": commonest}))
    else:
        print(f"Played {rounds:,} rounds with {len(arms):,} arms and {dim:,} features.")
        print(f"Mean reward: {mean_reward:.4f} (always playing the commonest class earns {commonest:.4f})")
    if plot:
        curves = [
            Curve("bandit", list(mean_by_round), list(mean_by_round.values())),
            Curve("commonest class", [1, rounds], [commonest, commonest]),
        ]
        save_curves(plot, [Panel(file.name, "round", "mean reward so far", curves)])
