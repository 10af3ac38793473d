"""A `RecordBandit` that was fitted on a table reads a request's fields as it read those columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from glb_fast.schema._cells import Names
from glb_fast.schema._columns import Column, Rows
from glb_fast.schema._frames import records_in
from glb_fast.schema._schema import Schema


class Spelling:
    """The extension calls it for every record. What is no record is left for that to refuse."""

    def __init__(self, schema: Schema) -> None:
        self.context = _Fields(schema.context or []).read
        self.action = _Fields(schema.action or []).read

    def contexts(self, contexts: Any) -> Iterable[Any]:
        return contexts if isinstance(contexts, Rows) else map(self.context, records_in(contexts, "contexts"))

    def actions(self, actions: Any) -> Iterable[Any]:
        return map(self.action, records_in(actions, "actions"))


def spelling_of(schema: Schema) -> Spelling | None:
    return Spelling(schema) if schema.context or schema.action else None


class _Fields:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = {column.name: column for column in columns}
        self._names = Names(self._columns, "the schema")

    def read(self, record: Any) -> Any:
        if not self._columns or not (isinstance(record, Mapping) or hasattr(record, "iloc")):
            return record
        fields = {}
        for name, value in record.items():
            known = self._names.get(name) if isinstance(name, str) else None
            if known is None:
                fields[name] = value
            else:
                fields[known] = self._columns[known]._field(value)
        return fields
