"""A log on disk: reading it, making a learner that suits it, and teaching it to one."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

from glb_fast._learners import ContextualBandit, RecordBandit, load
from glb_fast._log import Log
from glb_fast._seen import Overlap
from glb_fast._types import Family
from glb_fast.logs._files import Paths
from glb_fast.logs._journal_log import JournalLog
from glb_fast.logs._levels import with_new_levels
from glb_fast.logs._open import open_source
from glb_fast.logs._order import Order
from glb_fast.logs._source import MOST_LISTED_ARMS, Options, Source, checked_options
from glb_fast.logs._teaching import Learner, taught
from glb_fast.schema import Schema, column_key

Progress = Callable[[Log, int | None], None]

_NO_COLUMNS = "does not say which columns its features are: make it with `glb-fast fit`"


def read(path: Paths, **columns: Unpack[Options]) -> Iterator[Log]:
    """A log's rounds, in batches, in memory that does not grow with it.

    A log is CSV, Parquet, JSON lines, Vowpal Wabbit's text or JSON, or a journal. Each context is a record,
    which a learner fitted on such columns takes as it is. A bad file raises `ValueError` with the row or
    line, and what is passed over gives a `TableWarning`.

    Args:
        path: A file, a list of files, or a folder of them.
        **columns: All are optional.

            - `arm`, `reward`, `propensity`: these columns or keys, if they have other names. For a log with
              no propensities, `propensity` is the one number, or `"even"` for an even split.
            - `slot`: the column of a table that has each row's place in its slate.
            - `ignore`: names, or patterns such as `"debug_*"`, to leave out of the contexts and actions.
            - `categorical`: columns whose numbers are names.
            - `feature`: columns to keep as they are, though they look like a clock, an id or an outcome.
            - `actions`: the path of a table with a row for each arm, whose columns become its features.
            - `separator`, `decimal_comma`: how a CSV file is written.
            - `rows`: read only so many.
            - `skip_bad_lines`: pass over lines that are cut or malformed, and warn of their number.
    """
    source = open_source(path, checked_options(columns), "optional")
    return source.batches(source.record_schema())


def fit(
    path: Paths,
    *,
    records: bool = False,
    family: Family | None = None,
    epsilon: float | None = None,
    half_life: float | None = None,
    landmarks: int | None = None,
    resume: str | PathLike[str] | Learner | None = None,
    progress: Progress | None = None,
    **columns: Unpack[Options],
) -> Learner:
    """The learner that `glb-fast fit` would save for this log. It knows the log's columns.

    A table gives a `ContextualBandit`, and a log of requests a `RecordBandit`. Propensities are not needed.
    Errors and warnings are as for `read`.

    Args:
        path: The log, in any format that `read` takes.
        records: Make a `RecordBandit` of a table too, which takes columns of ids. `actions` implies it.
        family: The kind of reward. The default is a journal's own, and otherwise `"logistic"`.
        epsilon: The share of the learner's decisions to spread evenly over the arms.
        half_life: Forget old rows, by half after this many.
        landmarks: How many landmarks a `ContextualBandit` follows curves with.
        resume: A learner or its snapshot's path, to go on from with its options and columns. It is not
            changed.
        progress: Called with each batch as it is read, and the log's number of rounds if that is known.
        **columns: As for `read`.
    """
    log = LogFile(path, propensities="ignored", **columns)
    options: dict[str, Any] = dict(family=family, epsilon=epsilon, half_life=half_life, landmarks=landmarks)
    if resume is None:
        learner = log.new_learner(records=records, **options)
    else:
        is_given = any(value is not None for value in options.values())
        if is_given or columns.get("ignore") or columns.get("categorical") or columns.get("feature"):
            raise ValueError(
                "--resume keeps the snapshot's --family, --epsilon, --half-life, --landmarks, "
                "--ignore, --categorical and --feature"
            )
        if isinstance(resume, Learner):
            name = "the learner"
            learner = copy.copy(resume)
        else:
            name = str(resume)
            learner = load_learner(resume)
        if isinstance(learner, ContextualBandit) and (records or columns.get("actions")):
            raise ValueError(f"{name} is a ContextualBandit, so it cannot take --records or --actions")
        log.check(learner, name)
        learner = with_new_levels(learner, log.batches())
    return log.taught(learner, progress)


def load_learner(path: str | PathLike[str], *, by_name: bool = False) -> Learner:
    """As `glb_fast.load`, but it refuses a learner that no log could be given to.

    With `by_name` it also refuses one that cannot take a context as a record.
    """
    learner = load(path)
    if not isinstance(learner, Learner) or (by_name and not learner.takes_records):
        raise ValueError(f"{path} {_NO_COLUMNS}")
    return learner


class LogFile:
    """A log that can be read any number of times, for what `read` and `fit` do not do in one call.

    Args:
        path: As for `read`.
        propensities: Whether they are `"required"`, `"optional"`, or `"ignored"` where they are bad.
        **columns: As for `read`.
    """

    def __init__(
        self,
        path: Paths,
        *,
        propensities: Literal["ignored", "optional", "required"] = "optional",
        **columns: Unpack[Options],
    ) -> None:
        if propensities not in ("ignored", "optional", "required"):
            raise ValueError(
                f'propensities must be "ignored", "optional" or "required", got {propensities!r}'
            )
        self._source = open_source(path, checked_options(columns), propensities)

    def count(self) -> int:
        """The number of rounds. It takes a pass over the file."""
        return self._source.count()

    @property
    def journal(self) -> Path | None:
        """Its path, if a loop wrote it."""
        return self._source.files[0] if isinstance(self._source, JournalLog) else None

    def split(self, share: float) -> tuple["LogFile", "LogFile"]:
        """Its start, and this last share of it."""
        self.require_order()
        start, rest = self._source.split(share)
        return self._with(start), self._with(rest)

    def require_order(self) -> None:
        """Raise `ValueError` if it was sorted by its rewards or its arms."""
        order = Order()
        for log in self.batches():
            order.add(log)
        if order.is_by_reward or order.is_by_arm:
            raise ValueError(
                f"{self._source.path} is sorted by its {'rewards' if order.is_by_reward else 'arms'}, so "
                "its start "
                "says nothing of its end: put its rows in the order of time, or shuffle them"
            )

    def unseen_by(self, learners: Sequence[Learner]) -> tuple["LogFile", int]:
        """The log without the rounds that any of these has learned, and the number of those."""
        overlap = Overlap(learners)
        if not overlap.is_possible:
            return self, 0
        whole = copy.copy(self._source)
        whole.skipped = ()
        for log in whole.batches(Schema([])):
            overlap.add(log)
        if not overlap.spans:
            return self, 0
        whole.skipped = [*self._source.skipped, *overlap.spans]
        return self._with(whole), self.count() - whole.count()

    def _with(self, source: Source) -> "LogFile":
        other = copy.copy(self)
        other._source = source
        return other

    def batches(self, learners: Sequence[Learner] = ()) -> Iterator[Log]:
        """The rounds, as all these learners would decide on them. With none, a table's records are empty."""
        families = {learner.family for learner in learners}
        family = families.pop() if len(families) == 1 else None
        schemas = [learner.schema for learner in learners if isinstance(learner, RecordBandit)]
        if schemas:
            return self._source.batches(self._shared(schemas), family)
        arms = {str(arm): arm for learner in learners for arm in getattr(learner, "arms", ())}
        return self._source.batches(Schema([], arms=list(arms.values()) or None), family)

    def _shared(self, schemas: list[Schema]) -> Schema:
        """How to read the log for the `RecordBandit`s that have these schemas."""
        arms = None
        if self._source.items is None and (labels := self._source.labels()) is not None:
            known = [arm for schema in schemas for arm in schema.arms or []]
            arms = list({str(arm): arm for arm in [*known, *labels]}.values())
        # One that was fitted on a table reads it by its own columns. For any other, the table is surveyed.
        needs_survey = any(schema.context is None for schema in schemas)
        action = next((schema.action for schema in schemas if schema.action), None)
        ignore = [name for name in schemas[0].ignore if all(name in schema.ignore for schema in schemas)]
        return Schema(None if needs_survey else [], action, arms, ignore)

    def new_learner(
        self,
        *,
        records: bool = False,
        family: Family | None = None,
        epsilon: float | None = None,
        half_life: float | None = None,
        landmarks: int | None = None,
        seed: int = 0,
    ) -> Learner:
        """A learner with this log's columns and arms that has learned nothing. Options are as for `fit`."""
        source = self._source
        family = family or source.family
        options: dict[str, Any] = {"epsilon": epsilon or 0.0, "half_life": half_life, "seed": seed}
        if records or source.needs_records:
            if landmarks:
                raise ValueError("--landmarks is for a ContextualBandit, and this log makes a RecordBandit")
            sparse = RecordBandit(family, categorical=source.categorical_fields(), **options)
            sparse._keep_schema(source.record_schema())
            return sparse
        schema, arms = source.dense_schema_and_arms()
        dense = ContextualBandit(schema.dim, arms, family, landmarks=landmarks, **options)
        dense._keep_schema(schema)
        dense.metadata = schema.to_json()  # for C and C++, which have no other way to it
        return dense

    def check(self, learner: Learner, name: str = "the learner") -> None:
        """Raise `ValueError`, calling it by `name`, if a learner made elsewhere cannot be given this log."""
        source = self._source
        if not learner.takes_records and not source.has_vectors:
            raise ValueError(f"{name} {_NO_COLUMNS}")
        roles = set(map(column_key, (source.arm, source.reward, source.propensity)))
        if leaked := roles.intersection(map(column_key, learner.schema.names)):
            raise ValueError(
                f"{name} has {min(leaked)!r} as a feature, which is not known before a decision: "
                "fit it again with --ignore"
            )
        if learner.schema.action is not None and source.items is None and not source.needs_records:
            raise ValueError(f"{name} was fitted with --actions: give that table again")

    def taught(self, learner: Learner, progress: Progress | None = None) -> Learner:
        """A copy of the learner that has learned every round. `progress` is as for `fit`."""
        source = self._source
        schema = learner.schema
        arms = dict.fromkeys(schema.arms or [])

        def batches() -> Iterator[Log]:
            if isinstance(learner, ContextualBandit):
                return source.batches(Schema([], arms=learner.arms), learner.family)
            return source.batches(schema, learner.family, learner.categorical)

        def watch(batch: Log) -> None:
            if arms and batch.actions is None and len(arms) <= MOST_LISTED_ARMS:
                arms.update(dict.fromkeys(batch.arms))
            if progress:
                progress(batch, source.known_rounds)

        result = taught(learner, batches, source.is_sorted_by_a_feature, watch)
        if arms:
            result._keep_schema(replace(schema, arms=list(arms) if len(arms) <= MOST_LISTED_ARMS else None))
        return result
