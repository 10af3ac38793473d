"""Prints a journal's page. The server runs this, so that no rank waits for it.

python -m glb_fast.page JOURNAL < '{"by": ..., "counts": ...}'
"""

import json
import os
import sys
from pathlib import Path

from glb_fast.journal import Reader
from glb_fast.logs import LogFile
from glb_fast.page import Summary, render, summarise

os.nice(10)
asked = json.load(sys.stdin)
journal = Path(sys.argv[1])
try:
    summary = Summary(None, None, None, journal)
    if Reader(journal).has_rewards():
        summary = summarise(LogFile(journal, propensities="required"), by=asked["by"])
    sys.stdout.buffer.write(render(summary, asked["counts"]).encode(errors="replace"))
except (ValueError, OSError) as error:
    sys.exit(str(error))
