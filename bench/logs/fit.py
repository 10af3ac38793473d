"""How fast is `glb-fast fit`, and does its memory stay constant? It fits simulated click logs.

    python -m bench.logs.fit [ROWS ...] [--against OTHER/bin/python]

The tables grow in length. Logs in dsjson are also learned by Vowpal Wabbit.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.shared.command import make_parser

# Run in a process of its own, since a child's peak memory starts from its parent's.
WRITE_LOG = """
import sys, duckdb
duckdb.execute("SET enable_progress_bar = false")
duckdb.execute('''
    COPY (
        SELECT *, (random() < 1 / (1 + exp(2 - (arm - 2) * (price - 50) / 50)))::INT AS reward
        FROM (
            SELECT 18 + hash(i, 1) % 60 AS age, (hash(i, 2) % 10000) / 100 AS price,
                   hash(i, 3) % 30 AS visits,
                   ['phone', 'tablet', 'desktop'][1 + (hash(i, 4) % 3)::INT] AS device,
                   'r' || hash(i, 5) % 12 AS region, (hash(i, 6) % 5)::INT AS arm
            FROM range($rows) AS t(i))
    ) TO $path''', {"rows": int(sys.argv[1]), "path": sys.argv[2]})
"""


WRITE_DSJSON = """
import json, sys
from bench.shared.record_problems import shop
count = int(sys.argv[3])
with open(sys.argv[2], "w") as file:
    for n, turn in enumerate(shop(0, int(sys.argv[1]))):
        actions, row = turn.actions[:count], n % count
        label = {"_label_cost": -int(turn.rewards[row]), "_label_probability": 1 / count}
        label |= {"_label_Action": row + 1, "_labelIndex": row}
        label["a"] = [1 + (row + k) % count for k in range(count)]
        request = {"user": turn.context, "_multi": [{"item": action} for action in actions]}
        print(json.dumps(label | {"c": request, "p": [1 / count] * count}), file=file)
"""
LEARN_WITH_VW = """
import sys, vowpalwabbit
options = ["--cb_explore_adf", "--dsjson", "--quiet", "-d", *sys.argv[1:]]
vowpalwabbit.Workspace(arg_list=options).finish()
"""


def measure(*command: object) -> str:
    """Its seconds by the clock and on the CPU, and its peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"this failed: {command}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return f"{time.perf_counter() - start:>8.1f}{usage.ru_utime + usage.ru_stime:>8.1f}{peak:>10.0f}"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--against", metavar="PYTHON", help="also fit the tables with the build in this one")
    arguments = parser.parse_args()
    print(f"{'':<44}{'seconds':>8}{'CPU s':>8}{'peak MB':>10}")
    with TemporaryDirectory() as folder:
        table = Path(folder, "log.csv")
        dsjson = Path(folder, "log.dsjson")
        fit = "-m", "glb_fast.cli", "fit", "--output", Path(folder, "model.glb")
        for rows in arguments.rows:
            measure(sys.executable, "-c", WRITE_LOG, rows, table)
            for name, python in {"ours": sys.executable, "the other": arguments.against}.items():
                if python:
                    title = f"{rows:,} rows, {table.stat().st_size / 1e6:.0f} MB: {name}"
                    print(f"{title:<44}{measure(python, *fit, table)}", flush=True)
        rivals = {"Vowpal Wabbit": [], "Vowpal Wabbit -q ui": ["-q", "ui"]}
        commands = {name: ("-c", LEARN_WITH_VW, dsjson, *options) for name, options in rivals.items()}
        for actions in 5, 10, 50:
            measure(sys.executable, "-c", WRITE_DSJSON, 100_000, dsjson, actions)
            for name, command in ({"ours": (*fit, dsjson)} | commands).items():
                title = f"dsjson, {actions} actions: {name}"
                print(f"{title:<44}{measure(sys.executable, *command)}", flush=True)


if __name__ == "__main__":
    main()
