"""Read logged decisions from files, and fit learners to them.

A log is a table, JSON lines, one of Vowpal Wabbit's formats, or a `Loop`'s journal. Messages name each option
as the command line spells it.
"""

from glb_fast.extras import needs_extra
from glb_fast.journal import is_journal
from glb_fast.schema import TableWarning

with needs_extra("logs"):
    from glb_fast.logs._deciding import decide
    from glb_fast.logs._items import read_items
    from glb_fast.logs._labelled import LabelledFile
    from glb_fast.logs._log_file import LogFile, fit, load_learner, read
    from glb_fast.logs._source import Options

__all__ = [
    "LabelledFile",
    "LogFile",
    "Options",
    "TableWarning",
    "decide",
    "fit",
    "is_journal",
    "load_learner",
    "read",
    "read_items",
]
