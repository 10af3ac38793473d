"""A loop's SQLite file. It is not for users: `serving.Loop` writes it, and `logs.read` reads it."""

from glb_fast.journal._copy import back_up, remove_drafts
from glb_fast.journal._file import InUse
from glb_fast.journal._format import Checkpoint, Choice, Entry, Knowledge, Outcome, Times, Window, is_journal
from glb_fast.journal._reader import Reader
from glb_fast.journal._writer import Writer

__all__ = [
    "Checkpoint",
    "Choice",
    "Entry",
    "InUse",
    "Knowledge",
    "Outcome",
    "Reader",
    "Times",
    "Window",
    "Writer",
    "back_up",
    "is_journal",
    "remove_drafts",
]
