"""`glb-fast run`: play a labelled table as a bandit."""

import json
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from typer import Option

import glb_fast
from glb_fast._types import Label
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import progress, warn
from glb_fast.cli._encoding import read_arms, survey
from glb_fast.cli._table import Table
from glb_fast.cli.plots import Curve, Panel, save_curves

_CURVE_POINTS = 500


def run(
    file: options.File,
    label: Annotated[str, Option(metavar="COLUMN", help="The column that holds each row's class.")],
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    decimal_comma: options.DecimalComma = False,
    rows: options.Rows = None,
    landmarks: options.Landmarks = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    plot: Annotated[Path | None, Option(metavar="PNG", help="Draw the mean reward so far.")] = None,
) -> None:
    """Play a labelled table as a bandit: each class is an arm, and only the chosen arm's reward is seen."""
    table = Table(file, [label], rows=rows, decimal_comma=decimal_comma)
    label = table.column(label)
    encoding, arms = survey(table, label, ignore or [], categorical or [])
    bandit = glb_fast.ContextualBandit(encoding.dim, arms, landmarks=landmarks, seed=seed)

    rounds = hits = class_changes = 0
    classes: Counter[Label] = Counter()
    mean_by_round = {}
    stride = -(-table.rows // _CURVE_POINTS)
    with progress("Playing", table.rows) as advance:
        for contexts, batch in encoding.read(table, texts=[label]):
            answers = read_arms(table, batch, label, arms)
            for context, answer in zip(contexts, answers, strict=True):
                arm = bandit.select(context)
                bandit.update(context, arm, float(arm == answer))
                rounds += 1
                hits += arm == answer
                if rounds % stride == 0 or rounds == table.rows:
                    mean_by_round[rounds] = hits / rounds
            classes.update(answers)
            class_changes += sum(a != b for a, b in pairwise(answers))
            advance(batch.size)
    if class_changes < len(arms) and rounds > 10 * len(arms):
        warn("the rows are sorted by class, which flatters a bandit: shuffle them")

    mean_reward, commonest = hits / rounds, max(classes.values()) / rounds
    if as_json:
        counts = {"rounds": rounds, "arms": len(arms), "features": encoding.dim}
        print(json.dumps({**counts, "mean_reward": mean_reward, "best_single_arm": commonest}))
    else:
        print(f"Played {rounds:,} rounds with {len(arms):,} arms and {encoding.dim:,} features.")
        print(f"Mean reward: {mean_reward:.4f} (always playing the commonest class earns {commonest:.4f})")
    if plot:
        curves = [
            Curve("bandit", list(mean_by_round), list(mean_by_round.values())),
            Curve("commonest class", [1, rounds], [commonest, commonest]),
        ]
        save_curves(plot, [Panel(file.name, "round", "mean reward so far", curves)])
