"""The public learners. Their per-round methods are the extension's own, with no Python frame between."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from glb_fast import _core
from glb_fast._batches import ArmBatches, RecordBatches
from glb_fast._catalogue import Catalogue
from glb_fast._log import Log
from glb_fast._requests import Answer, LabelRequest, RecordRequest
from glb_fast._seen import Seen
from glb_fast._types import Actions, Array, Family, Label, Options, Record, RecordOptions
from glb_fast.regions import Ball, Box
from glb_fast.schema import Schema
from glb_fast.schema._columns import Rows
from glb_fast.schema._frames import features_in, records_in, schema_of, slices
from glb_fast.schema._spelling import Spelling, spelling_of

_MOST_MERGED = 100_000
_ASSIGNABLE = ("epsilon", "confidence_scale", "half_life")
_FIXED = frozenset({"family", *Options.__annotations__}).difference(_ASSIGNABLE)


class _Portable:
    """Pickling and copying through snapshots, assigning options, the schema and a short description."""

    @property
    def schema(self: Any) -> Schema:
        """The columns that it reads by name, from ``logs.fit`` or the first data frame that it learned."""
        return Schema.from_json(self._columns)

    def _keep_schema(self: Any, schema: Schema) -> None:
        self._columns = schema.to_json()

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return _restore, (type(self), self.to_bytes()), self.__dict__ or None

    def __repr__(self: Any) -> str:
        if not self._built:  # tracebacks show the locals of a constructor that failed
            return f"<{type(self).__name__}: not built>"
        return f"<{type(self).__name__}: {self._describe()}, {self.rounds} rounds>"

    def _describe(self: Any) -> str:
        return f"dim={self.dim}, {self.family}, {self.options['tuning']} tuning"

    if not TYPE_CHECKING:  # where it would allow every misspelt name

        def __setattr__(self, name: str, value: object) -> None:
            if name in _FIXED:
                raise AttributeError(
                    f"{name} is fixed when a learner is made: only {', '.join(_ASSIGNABLE)} can be assigned"
                )
            super().__setattr__(name, value)


class GLBOMD(_Portable, ArmBatches, _core.GLBOMD):
    """A generalized linear bandit with one model for all arms (Zhang, Xu, Zhao, Sugiyama 2025).

    It keeps an ellipsoid with centre θ and metric H, plays the arm with the largest xᵀθ + β‖x‖ in the H⁻¹
    norm, and learns by one step of online mirror descent, in O(dim²) whatever the number of rounds.

    Args:
        dim: The number of features of an arm.
        family: ``"logistic"`` for rewards in [0, 1], ``"poisson"`` for counts, ``"gaussian"`` for any.

    Keyword Args:
        tuning: ``"practical"`` (the default) takes raw features and needs no other option, but has no
            guarantee. ``"theorem"`` is the paper's Algorithm 1. ``"certified"`` is our own, much smaller,
            proved confidence set.
        norm_bound: S, a bound on the true θ's length. Required by ``"theorem"`` and ``"certified"``. Under
            ``"practical"`` it turns the projection on.
        regularization: λ. Fixes the prior at λI, so scaling the features becomes your job.
        step_size: η. Under ``"practical"``, any value selects the implicit mirror step for every update,
            which is not calibrated on rare events.
        radius: A fixed β, as LinUCB's alpha.
        confidence_scale: Multiplies β; 1 by default, and 0 is greedy.
        delta: The failure level of the confidence set and of ``interval``; 0.05 by default.
        dispersion: g, the noise variance of Gaussian rewards. Estimated under ``"practical"``; otherwise 1.
        explore: ``"ucb"`` (the default), or ``"thompson"``, which draws θ from N(estimate, β²H⁻¹).
        epsilon: The share of decisions spread evenly over the allowed arms; 0 by default.
        half_life: Forgetting: the number of updates, at least 1, after which an observation counts half.
            Without it, the learner follows a change when it notices one.
        seed: For the learner's own random stream, which also breaks exact ties. Without it, a copy, a
            loaded snapshot and a forked process each draw afresh.
    """

    def __init__(self, dim: int, family: Family = "logistic", **options: Unpack[Options]) -> None:
        super().__init__(dim, {"family": family, **options})

    def maximize(self, region: Ball | Box) -> Array:
        """Of the points at which the upper bound can peak in a region, the one that ``scores`` puts first.

        Costs O(dim³).
        """
        if not isinstance(region, Ball | Box):
            raise TypeError(f"region must be a Ball or a Box, got {type(region).__name__}")
        points = region._peaks(self.theta, self.precision, self.radius)
        return points[self.scores(points).argmax()].copy()


class ContextualBandit(_Portable, _core.ContextualBandit):
    """A model for each arm, over a context that they all see. Takes the options of ``GLBOMD``.

    ``arms`` is a count, or a list of ``int`` or ``str`` labels. ``theta`` has a row for each arm, whose last
    entry is the intercept unless ``intercept=False``. With ``dim=0`` it is a plain A/B test, whose context is
    ``None``; a batch of those is a list of ``None``. Arrays are in the order of ``arms``. A boolean is never
    a label, and an unknown arm raises ``KeyError``. In a deciding call, ``among`` lists the labels that are
    allowed. With ``dim=0``, ``update_many`` also takes a bare ``None`` for its contexts.

    With ``landmarks``, a count such as 128, it learns rewards that are curved in the context. Each landmark
    is a context that it keeps, and gives every arm one more coefficient. A context over twice as wide as that
    count, such as an embedding, is seen through the landmarks alone.
    """

    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        family: Family = "logistic",
        *,
        intercept: bool = True,
        landmarks: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(dim, arms, intercept, landmarks, {"family": family, **options})

    @property
    def takes_records(self) -> bool:
        """Whether it can decide on a context given by names: it knows its columns, or has none."""
        return self.dim == 0 or self.schema.dense

    def decide(
        self,
        context: Any,
        actions: Sequence[Label] | None = None,
        *,
        slots: int = 1,
        mask: ArrayLike | None = None,
        standing: bool = False,
    ) -> Answer:
        """As ``RecordBandit.decide``. The actions are labels, by default all its arms."""
        if isinstance(actions, str):
            raise TypeError(f"actions must be a list of the learner's arms, got {actions!r}")
        labels = self.arms if actions is None else list(actions)
        if len(set(labels)) < len(labels):
            raise ValueError("actions must not name an arm twice")
        if standing or slots != 1:  # read once, for the several calls that those take
            context = self._features(context, "context")
        return LabelRequest(self, context, labels, are_all=actions is None).answer(slots, mask, standing)

    def learn(self, log: Log) -> None:
        """Learn each row of a log, and add any arm that is new. A bad row may leave earlier ones learned."""
        arms = self.arms
        names = _checked(log).names
        if unknown := set(names) - set(arms):
            known = {str(arm): arm for arm in arms}  # a file does not say if 7 is a number or a text
            for arm in sorted(unknown, key=str):
                if str(arm) not in known:
                    self.add_arm(known.setdefault(str(arm), arm))
            names = [known[str(name)] for name in names]
        for rows, contexts in self._parts_of(log):
            weights = None if log.weights is None else log.weights[rows]
            self.update_many(contexts, names[rows], log.rewards[rows], weights)

    def _request(self, context: Any, actions: list[Label]) -> LabelRequest:
        return LabelRequest(self, context, actions)

    def _contexts_in(self, log: Log) -> Iterable[Any]:
        for _, contexts in self._parts_of(log):
            yield from self._features(contexts, "contexts")

    def _parts_of(self, log: Log) -> Iterator[tuple[slice, Any]]:
        """A part at a time, since a row of features may be far wider than its cells."""
        for rows in slices(len(log), self.dim):
            contexts = log.contexts[rows]
            yield rows, contexts if self.dim else [None] * len(contexts)

    def _features(self, value: Any, name: str) -> Any:
        return value if isinstance(value, np.ndarray) else features_in(value, name, self.schema, self.dim)


class DuelingBandit(_Portable, _core.DuelingBandit):
    """Learns a reward xᵀθ from duels, in which a beats b with probability 1/(1 + exp(−(a − b)ᵀθ)).

    Takes the options of ``GLBOMD`` except ``epsilon``. A feature equal across arms cannot be learned.
    """

    def __init__(self, dim: int, **options: Unpack[Options]) -> None:
        super().__init__(dim, options)


class MultinomialBandit(_Portable, ArmBatches, _core.MultinomialBandit):
    """Arms that yield one of several outcomes, each with a known payoff, by a softmax of linear logits.

    Outcome 0 has logit 0, and ``theta`` has a row for each of the others. Takes the options of ``GLBOMD``
    except ``dispersion`` and the certified tuning.
    """

    def __init__(self, dim: int, payoffs: ArrayLike, **options: Unpack[Options]) -> None:
        super().__init__(dim, payoffs, options)


class AssortmentBandit(_Portable, _core.AssortmentBandit):
    """Offers up to ``size`` items, of which a customer takes one or none, by a multinomial logit model.

    Takes the options of ``GLBOMD`` except ``epsilon``, ``dispersion`` and the certified tuning.
    """

    def __init__(self, dim: int, size: int, **options: Unpack[Options]) -> None:
        super().__init__(dim, size, options)


class RecordBandit(_Portable, RecordBatches, _core.RecordBandit):
    """Takes requests as they come: a record for the context, and one for each action.

    A record maps text to text, numbers, booleans, lists and other records. It crosses every field of the
    context with every field of an action, and learns which pairs matter. A bare text action ``"a"`` is
    ``{"id": "a"}``, and ``None`` is an empty context. A missing field, ``None`` and NaN all mean absent.
    ``update_many`` also takes a bare ``None`` for its contexts.

    Args:
        family: ``"logistic"`` for rewards in [0, 1], ``"poisson"`` for counts, ``"gaussian"`` for any.
        categorical: The fields whose numbers are names alone. A nested one is ``"user.zip"``.
        max_memory: Bytes for all that is learned. They are taken as needed, and then new weights push out the
            least informed.
        **options: ``epsilon``, ``confidence_scale``, ``delta``, ``half_life``, ``seed``, as for ``GLBOMD``.
    """

    def __init__(
        self,
        family: Family = "logistic",
        *,
        categorical: Iterable[str] = (),
        max_memory: int = 2**28,
        **options: Unpack[RecordOptions],
    ) -> None:
        if unknown := [name for name in options if name not in RecordOptions.__annotations__]:
            known = ", ".join(["family", "categorical", "max_memory", *RecordOptions.__annotations__])
            raise TypeError(f"unknown option {unknown[0]!r}; the options of a RecordBandit are {known}")
        super().__init__(_field_names(categorical), max_memory, {"family": family, **options})

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments that would make a bandit like this one."""
        shared = {
            name: value for name, value in super().options.items() if name in RecordOptions.__annotations__
        }
        return {"categorical": list(self.categorical), "max_memory": self.max_memory, **shared}

    def prepare(self, actions: Actions) -> Catalogue:
        """Encodes actions that will be offered again and again. Every call takes it in place of them."""
        return Catalogue(actions, self.categorical, self.schema.action if self._columns else None)

    @property
    def takes_records(self) -> bool:
        """Whether it can decide on a context given by names, as it always can."""
        return True

    def decide(
        self,
        context: Record | None,
        actions: Actions,
        *,
        slots: int = 1,
        mask: ArrayLike | None = None,
        standing: bool = False,
    ) -> Answer:
        """Draw an action for each slot, as ``sample`` would from those that no earlier slot took.

        Args:
            context: As for ``sample``.
            actions: As for ``sample``.
            slots: How many different actions to choose. Fewer are filled if too few are allowed.
            mask: Which rows are allowed, or a row of that for each slot.
            standing: Whether to give every action's score and probability too.
        """
        if not isinstance(actions, Catalogue | list):
            actions = self.prepare(actions)
        return RecordRequest(self, context, actions).answer(slots, mask, standing)

    def learn(self, log: Log) -> None:
        """Learn each row of a log, in its slot. All are learned, or none."""
        encoded = _checked(log)._encoded_for(self.categorical)
        if encoded is None or _spelling_by_json(self._columns):
            encoded = self._contexts_in(log), log.played
        contexts, played = encoded
        self.update_many(contexts, played, log.rewards, log.weights, log.slots)

    def _request(self, context: Record | None, actions: Actions) -> RecordRequest:
        return RecordRequest(self, context, actions)

    def _contexts_in(self, log: Log) -> Iterable[Any]:
        """A table is read by the columns that the learner was fitted on."""
        if isinstance(log.contexts, Rows) and (columns := self.schema.context) is not None:
            return Rows(log.contexts.frame, columns)
        return records_in(log.contexts, "contexts")

    def _describe(self) -> str:
        return f"{self.family}, table {self.table_load:.1%} full"


def _checked(log: Log) -> Log:
    if not isinstance(log, Log):
        raise TypeError(f"log must be one Log, such as a batch of logs.read, got {type(log).__name__}")
    return log


def _field_names(names: Any) -> set[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"categorical must be a list of field names, got {names!r}")
    listed = list(islice(names, _core.limits.actions))
    for name in listed:
        if not isinstance(name, str):
            raise TypeError(f"categorical must hold field names as str, got {name!r}")
    return set(listed)


Learner = GLBOMD | ContextualBandit | DuelingBandit | MultinomialBandit | AssortmentBandit | RecordBandit
_Same = TypeVar("_Same", bound=Learner)

# In the order of the core's Kind.
_CLASSES = (GLBOMD, ContextualBandit, DuelingBandit, MultinomialBandit, AssortmentBandit, RecordBandit)
for _class in _CLASSES:
    _core.adopt_shortcuts(_class)


def _features_by_json(value: Any, name: str, columns: str, dim: int) -> Any:
    return features_in(value, name, Schema.from_json(columns), dim)


def _json_of_columns(value: Any) -> str:
    schema = schema_of(value)
    return schema.to_json() if schema else ""


def _spelling_by_json(columns: str) -> Spelling | None:
    return spelling_of(Schema.from_json(columns))


# The extension keeps a schema as text that it never reads, and calls back for any argument that has names.
_core.set_converters(records_in, _features_by_json, _json_of_columns, _spelling_by_json)


def _restore(cls: Any, snapshot: bytes) -> Any:
    """Pickles name this function, so it must not move."""
    return _core.from_bytes(snapshot, lambda _: cls)


def from_bytes(snapshot: bytes | bytearray | memoryview) -> Learner:
    """The learner that ``to_bytes`` gave this snapshot of. Raises ``ValueError`` if it is not whole."""
    if not isinstance(snapshot, bytes | bytearray | memoryview):
        raise TypeError(f"snapshot must be bytes, got {type(snapshot).__name__}")
    return _core.from_bytes(bytes(snapshot), _CLASSES.__getitem__)


def load(path: str | PathLike[str]) -> Learner:
    """The learner saved at ``path``, exactly as it was. Nothing is unpickled.

    Raises ``ValueError`` on a file that is cut, altered, of a newer format or oversized.
    """
    return _core.load(path, _CLASSES.__getitem__)


def merge(learners: Iterable[_Same], base: _Same | None = None) -> _Same:
    """One learner from several that were trained apart on disjoint data.

    ``base`` is the learner that they were all copied from; without it they started from nothing. The result
    equals sequential training for Gaussian rewards with a fixed ``regularization``, and approximates it
    otherwise. It has the first learner's options, metadata and random stream. Arms are matched by label, and
    it has every arm that any learner has. Warns if learners share a history and ``base`` is missing.
    Learners with landmarks need a ``base`` that had chosen those. Learners that know their columns must know
    the same ones.
    """
    parts = tuple(islice(learners, _MOST_MERGED + 1))
    if len(parts) > _MOST_MERGED:
        raise ValueError(f"learners must number at most {_MOST_MERGED}, got more")
    for learner in parts if base is None else [*parts, base]:
        if not isinstance(learner, _CLASSES):
            raise TypeError(f"learners and base must be glb_fast learners, got {type(learner).__name__}")
    _refuse_other_columns(parts if base is None else [*parts, base])
    merged = _core.merge(parts, base, lambda _: type(parts[0]))
    Seen.of(*parts).keep_in(merged)
    return merged


def _refuse_other_columns(learners: Iterable[Learner]) -> None:
    schemas = map(Schema.from_json, dict.fromkeys(learner._columns for learner in learners))
    for one, other in pairwise(schema for schema in schemas if schema.dense):
        if difference := one.difference_from(other):
            raise ValueError(
                f"learners must have the same features, but {difference}: fit one, and resume the others "
                "from it"
            )
