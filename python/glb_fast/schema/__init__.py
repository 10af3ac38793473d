"""What each column of a table is, and how its cells become a learner's features or records."""

from glb_fast.schema._cells import TableWarning, column_key
from glb_fast.schema._columns import NumberColumn, TextColumn
from glb_fast.schema._feature_lists import merged, record_of
from glb_fast.schema._schema import Schema

__all__ = ["NumberColumn", "Schema", "TableWarning", "TextColumn", "column_key", "merged", "record_of"]
