"""The learners that the commands make from a log, and how they learn it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import glb_fast
from glb_fast import ContextualBandit, RecordBandit
from glb_fast._cells import column_key
from glb_fast._encoding import Encoding, Fields, Kinds, encoder_in
from glb_fast._frames import features_in
from glb_fast._types import Family
from glb_fast.cli._console import progress
from glb_fast.logs._file import MAX_ARMS, LogFile
from glb_fast.offline import Log

Model = ContextualBandit | RecordBandit
_BATCH_CELLS = 1 << 20


@dataclass(frozen=True)
class Choices:
    """The options of a new learner. None is one that was not given."""

    records: bool = False
    family: Family | None = None
    epsilon: float | None = None
    half_life: float | None = None
    landmarks: int | None = None


def new_model(log: LogFile, choices: Choices, seed: int = 0) -> Model:
    options: dict[str, Any] = {
        "epsilon": choices.epsilon or 0.0,
        "half_life": choices.half_life,
        "seed": seed,
    }
    family = choices.family or log.family
    if choices.records or log.needs_records:
        if choices.landmarks:
            raise ValueError("--landmarks is for a ContextualBandit, and this log makes a RecordBandit")
        bandit = RecordBandit(family, categorical=log.categorical_fields(), **options)
        bandit._columns = log.fields().to_json()
        return bandit
    encoding, arms = log.encoding_and_arms()
    fitted = ContextualBandit(encoding.dim, arms, family, landmarks=choices.landmarks, **options)
    fitted.metadata = fitted._columns = encoding.to_json()
    return fitted


def load_model(path: Path) -> Model:
    bandit = glb_fast.load(path)
    if not isinstance(bandit, Model):
        raise ValueError(f"{path} does not say which columns its features are: make it with `glb-fast fit`")
    return bandit


def fields_of(model: Model) -> Fields:
    if isinstance(model, ContextualBandit):
        return Fields({}, arms=model.arms)
    fields = encoder_in(model._columns)
    return fields if isinstance(fields, Fields) else Fields()


def check_suits(model: Model, path: Path, log: LogFile) -> None:
    """That the saved model can be given this log's rounds."""
    encoding, fields = encoder_in(model._columns), fields_of(model)
    if isinstance(model, ContextualBandit) and model.dim and not encoding and not log.has_vectors:
        raise ValueError(f"{path} does not say which columns its features are: make it with `glb-fast fit`")
    features = encoding.names if isinstance(encoding, Encoding) else fields.context or []
    if leaked := set(map(column_key, (log.arm, log.reward, log.propensity))) & set(map(column_key, features)):
        raise ValueError(
            f"{path} has {min(leaked)!r} as a feature, which is not known before a decision: "
            "fit it again with --ignore"
        )
    if fields.action is not None and log.items is None and not log.needs_records:
        raise ValueError(f"{path} was fitted with --actions: give that table again")


def fields_for(models: Sequence[Model], log: LogFile) -> Fields:
    """How to read a log for all these models to decide on."""
    own = [fields_of(model) for model in models if isinstance(model, RecordBandit)]
    if not own:
        return Fields({})
    arms = None
    if log.items is None and (labels := log.labels()) is not None:
        arms = list(
            {str(arm): arm for each in [*(f.arms or [] for f in own), labels] for arm in each}.values()
        )
    # A model that was fitted on a table brings its own kinds.
    context: Kinds | None = {} if all(fields.context is not None for fields in own) else None
    ignore = [pattern for pattern in own[0].ignore if all(pattern in fields.ignore for fields in own)]
    return Fields(context, next((fields.action for fields in own if fields.action), None), arms, ignore)


def learn(model: Model, log: LogFile) -> tuple[int, int]:
    """Gives the number of rounds, and of rewards other than 0."""
    fields, rounds, rewarded = fields_of(model), 0, 0
    arms = dict.fromkeys(fields.arms or [])
    if isinstance(model, RecordBandit):
        log.encoded_for = model.categorical
    with progress("Fitting", log.known_rounds) as advance, _in_turn() as submit:
        for batch in log.batches(fields, model.family):
            if isinstance(model, RecordBandit):
                submit(model.update_many, *batch.prepared, batch.rewards, None, batch.slots)
                arms |= dict.fromkeys(batch.arms if batch.actions is None and len(arms) <= MAX_ARMS else ())
            else:
                submit(_learn_by_label, model, batch)
            rounds, rewarded = rounds + batch.rounds, rewarded + int(np.count_nonzero(batch.rewards))
            advance(batch.rounds)
    if isinstance(model, RecordBandit) and fields.arms:
        model._columns = replace(fields, arms=list(arms) if len(arms) <= MAX_ARMS else None).to_json()
    return rounds, rewarded


@contextmanager
def _in_turn() -> Iterator[Callable[..., None]]:
    """Makes one call at a time on a second thread, so that a batch is read while the last is learned."""
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(lambda: None)

        def submit(*call: Any) -> None:
            nonlocal running
            running.result()
            running = thread.submit(*call)

        try:
            yield submit
            running.result()
        except TypeError as error:  # such as a field that no record can hold, which is the log's fault
            raise ValueError(str(error)) from error


def _learn_by_label(model: ContextualBandit, batch: Log) -> None:
    names = batch.names
    if unknown := set(names) - set(model.arms):
        known = {str(arm): arm for arm in model.arms}
        for arm in sorted(unknown, key=str):
            if str(arm) not in known:
                model.add_arm(known.setdefault(str(arm), arm))
        names = [known[str(name)] for name in names]
    for rows in slices(len(batch), model.dim):
        features = (
            features_in(batch.contexts[rows], "contexts", model._columns, model.dim) if model.dim else None
        )
        model.update_many(features, names[rows], batch.rewards[rows])


def slices(rows: int, dim: int) -> Iterable[slice]:
    """Of so few rows that their features take a few megabytes."""
    step = _BATCH_CELLS // max(dim, 1)
    return (slice(start, start + step) for start in range(0, rows, step))
