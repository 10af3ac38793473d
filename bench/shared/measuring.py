"""Readings of time and memory."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import psutil

SECONDS_PER_TURN = 0.02


def seconds_per_round(play: Callable[[int], None], rounds: int) -> float:
    start = time.perf_counter()
    play(rounds)
    return (time.perf_counter() - start) / rounds


def turn_length(play: Callable[[int], None]) -> int:
    """The rounds that fill a turn."""
    rounds = 1
    while (seconds := seconds_per_round(play, rounds)) * rounds < SECONDS_PER_TURN / 4:
        rounds *= 4
    return max(1, round(SECONDS_PER_TURN / seconds))


def median_seconds(plays: Sequence[Callable[[int], None]], turns: int) -> list[float]:
    """For a round of each. They take turns, so that a change in the machine's speed falls on all alike."""
    lengths = [turn_length(play) for play in plays]
    times = [list(map(seconds_per_round, plays, lengths)) for _ in range(turns)]
    return np.median(times, axis=0).tolist()


def resident_bytes(pid: int | None = None) -> int:
    """Of a process, by default this one."""
    return psutil.Process(pid).memory_info().rss
