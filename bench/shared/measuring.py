"""Readings of time and memory."""

import time
from collections.abc import Callable

import psutil


def seconds_per_round(play: Callable[[int], None], rounds: int) -> float:
    start = time.perf_counter()
    play(rounds)
    return (time.perf_counter() - start) / rounds


def resident_bytes(pid: int | None = None) -> int:
    """Of a process, by default this one."""
    return psutil.Process(pid).memory_info().rss
