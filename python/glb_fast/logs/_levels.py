"""The values of a learner's columns of text, and those that a later log adds."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from glb_fast._learners import ContextualBandit, RecordBandit
from glb_fast._log import Log
from glb_fast.schema import Schema, TextColumn
from glb_fast.schema._cells import Names, as_text, level, spelling
from glb_fast.schema._columns import Rows

MOST_LEVELS = 1_000


def first_spellings(values: Iterable[str]) -> list[str]:
    """Of each level that could be spelt in another way."""
    firsts: dict[str, str] = {}
    for value in values:
        if value.lower() != value.upper() or value in ("0", "1"):
            firsts.setdefault(level(value), value)
    return list(firsts.values())


def with_new_levels(
    learner: ContextualBandit | RecordBandit, batches: Iterable[Log]
) -> ContextualBandit | RecordBandit:
    """The learner, or a wider one, which knows every value that these logs have in its columns of text."""
    schema = learner.schema
    columns = [column for column in schema.texts if column.levels or schema.dense]
    found: dict[str, dict[str, None]] = {column.name: {} for column in columns}
    for log in batches if columns else ():
        for name, values in found.items():
            if len(values) <= MOST_LEVELS:
                values.update(dict.fromkeys(filter(None, map(spelling, _texts_in(log, name)))))

    grown = {}
    for column in columns:
        known = set(map(level, column.levels))
        new = [value for value in found[column.name] if level(value) not in known]
        levels = [*column.levels, *(sorted(set(map(level, new))) if schema.dense else first_spellings(new))]
        if len(levels) <= MOST_LEVELS:
            grown[column.name] = TextColumn(column.name, levels)
        elif schema.dense:
            raise ValueError(
                f"column {column.name!r} would have over {MOST_LEVELS:,} values: fit anew, with --records"
            )
    wider = replace(
        schema, context=schema.context and [grown.get(column.name, column) for column in schema.context]
    )
    if wider == schema:
        return learner
    if isinstance(learner, ContextualBandit):
        learner = _widened(learner, wider)
    learner._keep_schema(wider)
    return learner


def _texts_in(log: Log, name: str) -> Iterator[str]:
    if isinstance(log.contexts, Rows):
        yield from log.contexts.frame.cells(name).coded[0]
        return
    for record in log.contexts:
        if isinstance(record, Mapping):
            yield as_text(record.get(name if name in record else Names(record, "").get(name)))


def _widened(learner: ContextualBandit, wider: Schema) -> ContextualBandit:
    spans = list(zip(learner.schema.spans, wider.spans, strict=True))
    if learner.landmarks:
        name = next(old.name for (old, _), (new, _) in spans if old != new)
        raise ValueError(
            f"column {name!r} has new values, which a learner with landmarks cannot add: fit anew, on all "
            "the logs"
        )
    places = [span.start + place for (old, _), (_, span) in spans for place in range(old.width)]
    wide = ContextualBandit.__new__(type(learner))
    wide._widen(learner, wider.dim, places)
    if Schema.from_json(learner.metadata) == learner.schema:
        wide.metadata = wider.to_json()
    return wide
