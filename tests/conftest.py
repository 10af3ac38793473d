import ctypes
import os
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Linux fills pages out to huge ones at any moment, which the tests of memory would take for a leak.
if sys.platform == "linux":
    PR_SET_THP_DISABLE = 41
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real tables."""
    if not os.environ.get("GLB_FAST_DATA"):
        pytest.skip("set GLB_FAST_DATA to the folder of real tables")
    return Path(os.environ["GLB_FAST_DATA"])


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs a command line in a scratch folder, and gives its output. A failure raises SystemExit(message)."""
    from glb_fast.cli import main  # here, since the learners' own tests run without the command's extra
    from glb_fast.cli._console import warn

    monkeypatch.chdir(tmp_path)

    def command(line):
        warn.cache_clear()
        monkeypatch.setattr(sys, "argv", ["glb-fast", *shlex.split(line)])
        try:
            main()
        except SystemExit as end:
            if end.code:
                raise
        return capsys.readouterr()

    return command
