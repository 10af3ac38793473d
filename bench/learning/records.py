"""RecordBandit beside Vowpal Wabbit, in reward and in speed; its growth, its intervals and its merges.

    python -m bench.learning.records [--quick] [--seeds N] [PART ...]

The parts are reward, speed, growth, fit. The real tables need $GLB_FAST_DATA.
A quick run fails if a reward is under its limit.
"""

import copy
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from vowpalwabbit import Workspace

from bench.shared.command import make_parser, run_on_seeds
from bench.shared.limits import Limit
from bench.shared.measuring import resident_bytes
from bench.shared.printing import print_table
from bench.shared.record_problems import Round, flights, labelled, ratings, shop
from bench.shared.tables import data_folder
from glb_fast import RecordBandit, merge

TABLES = "adult", "covertype", "pendigits", "shuttle", "mushroom"
SETTINGS = [
    "--squarecb",
    "--epsilon 0.05",
    *(f"--squarecb --gamma_scale 1000 -l {rate}" for rate in (0.5, 0.1, 0.01)),
]


class VowpalWabbit:
    """Crosses every context field with every action field. Numbers are put in logarithmic bins, so that it
    can follow a curve. Its calls take text lines, or examples parsed from them."""

    def __init__(self, setting: str, seed: int) -> None:
        self.workspace = Workspace(f"--cb_explore_adf -q ca -b 22 --quiet {setting}")
        self.rng = np.random.default_rng(seed)

    @staticmethod
    def lines(turn: Round) -> list[str]:
        def words(record: dict[str, Any]) -> Iterator[str]:
            for field, values in record.items():
                for value in values if isinstance(values, list) else [values]:
                    word = value if isinstance(value, str) else round(3 * np.arcsinh(value))
                    yield f"{field}={word}".translate({ord(sign): "_" for sign in " :|"})

        return [
            " ".join(["shared |c", *words(turn.context)]),
            *(" ".join(["|a", *words(action)]) for action in turn.actions),
        ]

    def play(self, lines: list[str], rewards: np.ndarray) -> int:
        chances = np.cumsum(self.workspace.predict(lines))
        row = int(np.searchsorted(chances, self.rng.random() * chances[-1]))
        label = f"0:{-rewards[row]}:{chances[row] - (chances[row - 1] if row else 0)} "
        self.workspace.learn([*lines[: 1 + row], label + lines[1 + row], *lines[2 + row :]])
        return row


def play(bandit: RecordBandit, turn: Round) -> int:
    row = bandit.select(turn.context, turn.actions)
    bandit.update(turn.context, turn.actions[row], turn.rewards[row])
    return row


def problems(seed: int, quick: bool) -> Iterator[tuple[str, list[Round]]]:
    makers = {"shop": shop(seed, 5000 if quick else 100_000), "ratings": ratings(seed)}
    if data_folder():
        makers["flights"] = flights()
        makers |= {name: labelled(name) for name in TABLES}
    for name, rounds in makers.items():
        if not quick or name in ("ratings", "flights", "covertype"):
            yield name, list(islice(rounds, 10_000 if quick else None))


def reward(seeds: range, quick: bool) -> list[Limit]:
    cells = []
    limits = []
    for name, rounds in problems(seeds[0], quick):
        means = np.array([turn.means for turn in rounds])
        texts = [VowpalWabbit.lines(turn) for turn in rounds]
        ours = [
            [play(bandit, turn) for turn in rounds] for bandit in (RecordBandit(seed=seed) for seed in seeds)
        ]
        theirs = [
            [rival.play(lines, turn.rewards) for lines, turn in zip(texts, rounds, strict=True)]
            for rival in (
                VowpalWabbit(setting, seeds[0])
                for setting in SETTINGS[3 if quick else 0 : 4 if quick else None]
            )
        ]
        uniform = means.mean()
        earned = means[np.arange(len(rounds)), ours + theirs].mean(axis=1)
        mean = earned[: len(ours)].mean()
        best = earned[len(ours) :].max()
        ratio = (mean - uniform) / (best - uniform)
        cells.append([name, *(f"{x:.4f}" for x in (uniform, best, mean)), f"{ratio:.2f}"])
        limits.append(Limit(f"{name}: Vowpal Wabbit's lift over ours", 1 / ratio, 1.1))
    print_table("Mean reward", ["problem", "uniform", "Vowpal Wabbit", "ours", "ratio of lifts"], cells)
    return limits


def microseconds(run: Callable[..., Any], *arguments: list[Any]) -> float:
    start = time.thread_time()
    for each in zip(*arguments, strict=True):
        run(*each)
    return 1e6 * (time.thread_time() - start) / len(arguments[0])


def speed(seeds: range, quick: bool) -> list[Limit]:
    """Each has learned from the rounds before. Their inputs are made beforehand, and they take turns."""
    rounds = list(shop(seeds[0], 2000 if quick else 60_000))
    early = rounds[: -len(rounds) // 10]
    late = rounds[-len(rounds) // 10 :]
    bandit = RecordBandit(seed=0)
    rival = VowpalWabbit(SETTINGS[3], 0)
    for turn in early:
        play(bandit, turn)
    for turn in early[-len(late) :]:
        rival.play(rival.lines(turn), turn.rewards)
    twin = copy.copy(bandit)
    vw = rival.workspace
    times = []

    def play_prepared(turn: Round, catalogue: Any) -> None:
        row = twin.select(turn.context, catalogue)
        twin.update(turn.context, turn.actions[row], turn.rewards[row])

    for first in range(0, len(late), turn_length := len(late) // 5):
        some = late[first : first + turn_length]
        texts = [rival.lines(turn) for turn in some]
        asked = [vw.parse(lines) for lines in texts]
        taught = [vw.parse([lines[0], "0:0:0.02 " + lines[1], *lines[2:]]) for lines in texts]
        times.append(
            [
                microseconds(partial(play, bandit), some),
                microseconds(rival.play, texts, [turn.rewards for turn in some]),
                microseconds(play_prepared, some, [twin.prepare(turn.actions) for turn in some]),
                microseconds(
                    lambda question, lesson: (vw.predict(question), vw.learn(lesson)), asked, taught
                ),
            ]
        )
        for example in asked + taught:
            vw.finish_example(example)
    pairs = zip(
        ["dicts, and text lines", "prepared, and parsed"], np.median(times, axis=0).reshape(2, 2), strict=True
    )
    cells = [[name, f"{ours:.1f}", f"{theirs:.0f}", f"{theirs / ours:.1f}"] for name, (ours, theirs) in pairs]
    print_table("µs for a round of the shop", ["from", "ours", "Vowpal Wabbit", "ratio"], cells)
    return []


def growth(seeds: range, quick: bool) -> list[Limit]:
    """The cost of the last rounds, when every user is as likely as any."""
    rng = np.random.default_rng(seeds[0])
    cells = []
    rounds = list(shop(seeds[0], 2000))
    few = 2000 if quick else 100_000
    for count, users, memory in (
        (few, few, 2**28),
        (10 * few, few, 2**28),
        (10 * few, 10 * few, 2**28),
        (10 * few, 10 * few, 2**24),
    ):
        before = resident_bytes()
        bandit = RecordBandit(max_memory=memory, seed=0)
        times = []
        for _ in range(count // len(rounds)):
            for turn, user in zip(rounds, rng.integers(users, size=len(rounds)), strict=True):
                turn.context["segment"] = f"s{user}"
            times.append(microseconds(partial(play, bandit), rounds))
        grown = (resident_bytes() - before) / 2**20
        cells.append(
            [
                f"{count:,}",
                f"{users:,}",
                f"{memory >> 20}",
                f"{np.median(times[-5:]):.1f}",
                f"{bandit.table_load:.2f}",
                f"{grown:.0f}",
            ]
        )
        del bandit
    print_table(
        "Growth", ["rounds", "ids", "max_memory, MiB", "µs a round", "table_load", "MiB taken"], cells
    )
    return []


def fit(seeds: range, quick: bool) -> list[Limit]:
    """Trains on four fifths of a shuffled log of uniform choices, and tests on the rest."""
    rng = np.random.default_rng(seeds[0])
    cells = []
    for name, rounds in problems(seeds[0], quick):
        rows = rng.integers(len(rounds[0].actions), size=len(rounds))
        log = [
            (turn.context, turn.actions[row], turn.rewards[row], turn.means[row])
            for turn, row in zip(rounds, rows, strict=True)
        ]
        log = [log[n] for n in rng.permutation(len(log))]
        test = log[: len(log) // 5]
        train = log[len(log) // 5 :]
        whole, *shards = bandits = [RecordBandit() for _ in range(5)]
        for bandit, part in zip(bandits, [train, *(train[n::4] for n in range(4))], strict=True):
            bandit.update_many(*list(zip(*part, strict=True))[:3])
        means = np.array([row[3] for row in test])
        p = np.array(
            [
                [bandit.predict(context, [action])[0] for context, action, *_ in test]
                for bandit in (whole, merge(shards), shards[0])
            ]
        )
        one, merged, alone = -np.mean(means * np.log(p) + (1 - means) * np.log1p(-p), axis=1)
        low, high = np.array([whole.interval(context, [action]) for context, action, *_ in test]).T[0]
        coverage = f"{np.mean((low <= means) & (means <= high)):.2f}" if name in ("shop", "ratings") else ""
        cells.append(
            [
                name,
                f"{p[0].mean() / means.mean():.2f}",
                coverage,
                f"{one:.4f}",
                f"{merged / one - 1:+.1%}",
                f"{alone / one - 1:+.1%}",
            ]
        )
    print_table(
        "Held-out fit",
        ["problem", "predicted over true", "coverage", "log loss", "four shards", "one shard"],
        cells,
    )
    return []


def main() -> None:
    parser = make_parser(__doc__, quick="short runs against one setting, held to limits")
    run_on_seeds(
        parser,
        [reward, speed, growth, fit],
        seeds=5,
        quick_seeds=2,
        seeds_help="of our learner's own choices",
    )


if __name__ == "__main__":
    main()
