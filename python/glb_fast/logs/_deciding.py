"""A learner's decision for each request in a file."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from glb_fast._learners import ContextualBandit, RecordBandit
from glb_fast._log import as_action, name_of
from glb_fast._types import Label
from glb_fast.logs._bytes import BadLines, require_file
from glb_fast.logs._files import format_of
from glb_fast.logs._ignorer import Ignorer
from glb_fast.logs._json import request_in
from glb_fast.logs._open import layout_of, requests
from glb_fast.logs._source import Options, listed
from glb_fast.logs._teaching import Learner
from glb_fast.schema._cells import as_text
from glb_fast.schema._columns import Rows
from glb_fast.schema._frames import slices

Row = tuple[Any, list[Any] | None, list[str]]  # a context, its own actions if any, and the cells to keep
Chooser = Callable[[Any, list[Any] | None], tuple[Label, float]]  # from the first two of those


def decide(
    learner: Learner,
    path: str | PathLike[str],
    *,
    keep: Sequence[str] = (),
    actions: str | PathLike[str] | None = None,
    separator: str | None = None,
    decimal_comma: bool = False,
    rows: int | None = None,
) -> Iterator[tuple[list[str], Label, float]]:
    """For each row of a file: the cells to keep, the arm that the learner draws, and its probability.

    Args:
        learner: One that takes records, as those of `fit` do. Only its random stream changes.
        path: A table with its columns, or JSON lines of requests.
        keep: The columns to copy.
        actions: A table of items. A `RecordBandit` chooses among a request's own actions, or else these, or
            else the arms of its log. An action with no `id` is given as its row.
        separator: As for `read`.
        decimal_comma: As for `read`.
        rows: As for `read`.
    """
    path = Path(path)
    keep = listed(keep)
    options = Options(separator=separator, decimal_comma=decimal_comma, rows=rows)
    if isinstance(learner, RecordBandit):
        choose = _choosing_records(learner, actions, options)
    elif actions:
        raise ValueError("--actions needs a RecordBandit")
    elif not learner.takes_records:
        raise ValueError("the learner knows no columns by name: make one with logs.fit")
    else:
        choose = _choosing_labels(learner)
    require_file(path)
    layout = layout_of([path], format_of(path), options)
    if not layout.is_a_table:
        asked = _from_lines(learner, path, keep, rows)
    else:
        asked = _from_table(learner, path, keep, options, layout.keys)
    for number, (context, offer, cells) in enumerate(asked, start=1):
        try:
            arm, probability = choose(context, offer)
        except (TypeError, ValueError, KeyError) as error:
            raise ValueError(f"{path}, row {number:,}: {error.args[0]}") from error
        yield cells, arm, probability


def _choosing_labels(learner: ContextualBandit) -> Chooser:
    def choose(context: Any, offer: list[Any] | None) -> tuple[Label, float]:
        answer = learner.decide(context, offer and list(map(name_of, offer)))
        return answer.actions[0], answer.probabilities[0]

    return choose


def _choosing_records(learner: RecordBandit, items: str | PathLike[str] | None, options: Options) -> Chooser:
    schema = learner.schema
    names = [] if schema.action else schema.arms or []
    usual = list(map(as_action, names))
    if items:
        from glb_fast.logs._items import Items  # only now, since Arrow takes a while to load

        by_key = Items(Path(items), schema.key, options).actions(schema.action)
        names = list(by_key)
        usual = list(by_key.values())
    catalogue = learner.prepare(usual)

    def choose(context: Any, offer: list[Any] | None) -> tuple[Label, float]:
        if not offer and not names:
            raise ValueError("there are no actions to choose from: give a table of them with --actions")
        (row,), (probability,), _, _ = learner.decide(context, list(map(as_action, offer or [])) or catalogue)
        if not offer:
            return names[row], probability
        is_nameless = isinstance(offer[row], dict) and "id" not in offer[row]
        return row if is_nameless else name_of(offer[row]), probability

    return choose


def _from_table(
    learner: Learner, path: Path, keep: Sequence[str], options: Options, keys: list[str] | None
) -> Iterator[Row]:
    from glb_fast.logs._survey import Survey  # only now, since Arrow takes a while to load
    from glb_fast.logs._table import Table

    schema = learner.schema
    table = Table(path, [*schema.names, *keep], keys, **options)
    columns = schema.context
    if columns is None and isinstance(learner, RecordBandit):
        columns = Survey(table.frames(), categorical=learner.categorical).record_columns()
    for whole in table.frames():
        for frame in map(whole.part, slices(whole.size, schema.dim if schema.dense else 0)):
            contexts: Any = [None] * frame.size  # of an A/B test, which has no columns
            if columns is not None:
                contexts = schema.rows(frame) if schema.dense else Rows(frame, columns)
            kept = [frame.cells(name).spread(frame.cells(name).coded[0]) for name in keep]
            for context, *cells in zip(contexts, *kept, strict=True):
                yield context, None, cells


def _from_lines(learner: Learner, path: Path, keep: Sequence[str], rows: int | None) -> Iterator[Row]:
    ignorer = Ignorer(learner.schema.ignore)
    for number, _, line in islice(requests(path, BadLines(path, skip=False)), rows):
        try:
            context, offer = request_in(line, ("arm", "reward", "propensity"))
        except ValueError as error:
            raise ValueError(f"{path}, line {number:,}: {error}") from error
        fields = context | line if isinstance(context, dict) and keep else line
        cells = [as_text(fields.get(name)) for name in keep]
        yield ignorer.record(context or {}), offer and list(map(ignorer.record, offer)), cells
