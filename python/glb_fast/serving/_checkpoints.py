"""The folder of a journal's snapshots. Holding it is what makes a loop the journal's one writer."""

import fcntl
import os
import secrets
from pathlib import Path
from typing import Any

import glb_fast


class Checkpoints:
    def __init__(self, journal: Path) -> None:
        self._folder = journal.with_name(f"{journal.name}-checkpoints")
        self._folder.mkdir(exist_ok=True)
        self._handle = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(self._handle, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the system frees it if we are killed
        except BlockingIOError:
            os.close(self._handle)
            raise OSError(f"{journal} is in use by another loop, and a journal has one writer") from None

    def close(self) -> None:
        os.close(self._handle)

    def load(self, name: str) -> Any:
        path = self._folder / Path(name).name
        if not path.exists():
            raise OSError(f"{path} is missing: a journal must be moved or copied with that folder")
        return glb_fast.load(path)

    def save(self, learner: Any, place: int) -> str:
        """Under a new name, so that the one in the journal stays whole until this takes its place."""
        name = f"{place}-{secrets.token_hex(4)}.glb"
        learner.save(self._folder / name)
        return name

    def keep_only(self, name: str) -> None:
        for path in [*self._folder.glob("[0-9]*-????????.glb"), *self._folder.glob(".glb_fast.*.tmp")]:
            if path.name != name:
                path.unlink(missing_ok=True)
