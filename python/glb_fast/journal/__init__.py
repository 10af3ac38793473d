"""A loop's SQLite file. It is not for users: `serving.Loop` writes it, and `logs.read` reads it."""

from glb_fast.journal._format import Checkpoint, Choice, Entry, Outcome, Times, Window, is_journal
from glb_fast.journal._reader import Reader
from glb_fast.journal._writer import Writer

__all__ = ["Checkpoint", "Choice", "Entry", "Outcome", "Reader", "Times", "Window", "Writer", "is_journal"]
