"""A log on disk: reading it, making a learner that suits it, and teaching it to one."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from glb_fast._learners import ContextualBandit, RecordBandit, load
from glb_fast._log import Log
from glb_fast._types import Family
from glb_fast.logs._open import open_source
from glb_fast.logs._source import MOST_LISTED_ARMS, Options, Propensities, checked_options
from glb_fast.schema import Schema, column_key

Learner = ContextualBandit | RecordBandit
Progress = Callable[[Log, int | None], None]

_FEWEST_SORTED = 100  # rewards, which chance seldom puts in order
_NEVER = 1e49  # a half-life under which nothing fades, and no change is followed
_NO_COLUMNS = "does not say which columns its features are: make it with `glb-fast fit`"


def read(path: str | PathLike[str], **columns: Unpack[Options]) -> Iterator[Log]:
    """A log's rounds, in batches, in memory that does not grow with it.

    The name gives the format: `.parquet`, `.jsonl` or `.json`, `.vw`, `.dsjson`, and CSV for any other. A
    further `.gz` means gzip. A journal is known by its content. Each context is a record, which a learner
    fitted on such columns takes as it is. A bad file raises `ValueError` with the row or line, and what is
    passed over gives a `TableWarning`.

    Args:
        path: The file.
        **columns: All are optional.

            - `arm`, `reward`, `propensity`: these columns or keys, if they have other names.
            - `ignore`: names, or patterns such as `"debug_*"`, to leave out of the contexts and actions.
            - `categorical`: columns whose numbers are names.
            - `actions`: the path of a table with a row for each arm, whose columns become its features.
            - `separator`, `decimal_comma`: how a CSV file is written.
            - `rows`: read only so many.
            - `skip_bad_lines`: pass over lines that are cut or malformed, and warn of their number.
    """
    source = open_source(Path(path), checked_options(columns), "optional")
    return source.batches(source.record_schema())


def fit(
    path: str | PathLike[str],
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

    A table gives a `ContextualBandit`, and a log of requests a `RecordBandit`. Propensities are not read.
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
        if is_given or columns.get("ignore") or columns.get("categorical"):
            raise ValueError(
                "--resume keeps the snapshot's --family, --epsilon, --half-life, --landmarks, "
                "--ignore and --categorical"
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
    log.teach(learner, progress)
    return learner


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
        propensities: Whether they are `"required"`, `"optional"`, or `"ignored"` and so never checked.
        **columns: As for `read`.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        propensities: Propensities = "optional",
        **columns: Unpack[Options],
    ) -> None:
        if propensities not in ("ignored", "optional", "required"):
            raise ValueError(
                f'propensities must be "ignored", "optional" or "required", got {propensities!r}'
            )
        self._source = open_source(Path(path), checked_options(columns), propensities)

    def count(self) -> int:
        """The number of rounds. It takes a pass over the file."""
        return self._source.count()

    def batches(self, learners: Sequence[Learner] = ()) -> Iterator[Log]:
        """The rounds, as all these learners would decide on them. With none, a table's records are empty."""
        families = {learner.family for learner in learners}
        family = families.pop() if len(families) == 1 else None
        schemas = [learner.schema for learner in learners if isinstance(learner, RecordBandit)]
        return self._source.batches(self._shared(schemas) if schemas else Schema([]), family)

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

    def teach(self, learner: Learner, progress: Progress | None = None) -> None:
        """Have a learner learn every round. `progress` is as for `fit`."""
        if isinstance(learner, ContextualBandit):
            self._teach(
                learner, self._source.batches(Schema([], arms=learner.arms), learner.family), progress
            )
            return
        schema = learner.schema
        arms = dict.fromkeys(schema.arms or [])

        def noting_arms(batch: Log) -> Log:
            if batch.actions is None and len(arms) <= MOST_LISTED_ARMS:
                arms.update(dict.fromkeys(batch.arms))
            return batch

        batches = self._source.batches(schema, learner.family, learner.categorical)
        self._teach(learner, map(noting_arms, batches), progress)
        if schema.arms:
            learner._keep_schema(replace(schema, arms=list(arms) if len(arms) <= MOST_LISTED_ARMS else None))

    def _teach(self, learner: Learner, batches: Iterable[Log], progress: Progress | None) -> None:
        """On a second thread, so that a batch is read while the one before it is learned."""
        rounds = self._source.known_rounds
        with _keeping_half_life(learner), ThreadPoolExecutor(1) as thread:
            learning = thread.submit(lambda: None)
            try:
                for batch in batches:
                    learning.result()
                    if batch.rounds != rounds:  # a lone batch is scrambled by the learner itself
                        _stop_following_if_sorted(learner, batch)
                    learning = thread.submit(learner.learn, batch)
                    if progress:
                        progress(batch, rounds)
                learning.result()
            except TypeError as error:  # such as a field that no record can hold, which is the log's fault
                raise ValueError(str(error)) from error


def _stop_following_if_sorted(learner: Learner, batch: Log) -> None:
    """A log that is sorted by reward would look like a change, and only its end would be kept."""
    steps = np.diff(np.ravel(batch.rewards))
    is_sorted = len(steps) >= _FEWEST_SORTED and (steps.min() >= 0 or steps.max() <= 0)
    if is_sorted and learner.half_life is None and learner.options.get("tuning", "practical") == "practical":
        learner.half_life = _NEVER


@contextmanager
def _keeping_half_life(learner: Learner) -> Iterator[None]:
    half_life = learner.half_life
    try:
        yield
    finally:
        if learner.half_life != half_life:
            learner.half_life = half_life
