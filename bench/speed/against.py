"""Another build of glb_fast as a contestant: its interpreter runs this module, driven over pipes.

That build may be a released one, so this module and all that it imports use released public names alone.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bench.shared.measuring import seconds_per_round

OtherBuild = Callable[[str, int], float]  # plays so many rounds of a race, and gives the seconds per round


@contextmanager
def other_build(python: str, quick: bool, only: str) -> Iterator[OtherBuild]:
    """Races must be asked for in their order. The child keeps its own time, so the pipes cost it nothing."""
    if hasattr(os, "sched_setaffinity"):  # one core for both, since two cores can differ in speed by half
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    command = [python, "-m", "bench.speed.against", json.dumps([quick, only])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def answer() -> str:
            if line := child.stdout.readline():
                return line.strip()
            raise SystemExit(f"{python} stopped. It needs glb_fast and the packages of its bench extra.")

        def play(race: str, rounds: int) -> float:
            print(json.dumps([race, rounds]), file=child.stdin, flush=True)
            return float(answer())

        print(f"Against {answer()}")
        yield play


def serve(quick: bool, only: str) -> None:
    from threadpoolctl import threadpool_limits

    import glb_fast
    from bench.speed.rounds import races

    threadpool_limits(1)
    print(f"glb_fast on {glb_fast.build_info()['isa']}, from {glb_fast.__path__[0]}", flush=True)
    remaining = races(quick, only, peers=False)
    race = None
    for name, rounds in map(json.loads, sys.stdin):
        while race is None or race.name != name:
            race = next(remaining)
        print(seconds_per_round(race.ours, rounds), flush=True)


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
