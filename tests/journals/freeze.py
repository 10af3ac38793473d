"""Writes the journal of a new format version: `python tests/journals/freeze.py tests/journals/v3`."""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from glb_fast import RecordBandit
from glb_fast.serving import Loop

folder, user, now = Path(sys.argv[1]), {"country": "PT"}, 0
folder.mkdir()
with (
    tempfile.TemporaryDirectory() as scratch,
    Loop(
        f"{scratch}/live", RecordBandit(epsilon=0.25), window=10, default_reward=0.5, clock=lambda: now
    ) as loop,
):
    loop.reward(loop.decide(user, ["a"], event_id="saved").event_id, 1)
    now = 10
    loop.settle()
    loop.checkpoint()
    loop.decide(user, ["b"], event_id="settled")
    now = 20
    loop.settle()
    mask = [[False, False, True], [True, False, True]]
    loop.decide(user, ["a", "b", "c"], event_id="open", slots=["top", "side"], mask=mask)
    loop.reward("open", 1, "top")
    loop.decide(user, ["b"], event_id="deferred", deferred=True)
    # Copied while it is open, since closing would save a checkpoint.
    with closing(sqlite3.connect(f"{scratch}/live")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "state.db")])
