from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glb_fast._types import Action, Actions, Array, Family, Label, Record

_PerArm = ArrayLike | Mapping[Any, float] | None

folder: Path
available: list[str]
isa: str
compiler: str
eigen: str
simd: str

class _Limits:
    """As limits.hpp has them."""

    dim: int
    landmarks: int
    contextual_arms: int
    outcomes: int
    slots: int
    threads: int
    label_bytes: int
    actions: int
    nesting: int
    record_values: int
    pairs_per_update: int
    magnitude: float

limits: _Limits

def set_converters(
    records_in: Callable[[Any, str], Iterable[Any]],
    features_in: Callable[[Any, str, str, int], Any],
    columns_in: Callable[[Any], str],
    spelling_in: Callable[[str], Any],
    /,
) -> None: ...
def adopt_shortcuts(cls: type) -> None: ...
def load(path: str | PathLike[str], class_of: Callable[[int], type]) -> Any: ...
def from_bytes(snapshot: bytes, class_of: Callable[[int], type]) -> Any: ...
def merge(learners: tuple[Learner, ...], base: Learner | None, class_of: Callable[[int], type]) -> Any: ...

class ArmSet:
    """A catalogue of arms, made by ``prepare``. Indexing copies its rows.

    It can be changed in place, while other threads decide on it. Other rows keep their numbers.
    """

    def __len__(self) -> int: ...
    def __getitem__(self, index: Any) -> NDArray[np.floating]: ...
    def append(self, arms: ArrayLike | ArmSet) -> None:
        """Add rows, which take the next numbers. They are stored in the catalogue's own precision."""
    def replace(self, row: int, arm: ArrayLike) -> None:
        """Put another arm in a row. It also brings back a row that was removed."""
    def remove(self, row: int) -> None:
        """No call chooses this row any more. Its score is −∞, its probability 0 and its prediction NaN."""
    @property
    def removed(self) -> list[int]:
        """The rows that have been removed. ``len`` counts them too."""

class Learner:
    metadata: str
    """Any text of yours, saved with the snapshot."""
    epsilon: float
    """The share of decisions spread evenly over the allowed arms. It can be assigned."""
    confidence_scale: float
    """Multiplies the optimism; 0 is greedy. It can be assigned."""
    half_life: float | None
    """The updates after which an observation counts half. It can be assigned, which costs O(d³)."""
    _columns: str
    _seen: str
    @property
    def family(self) -> Family:
        """The kind of reward."""
    @property
    def options(self) -> dict[str, Any]:
        """The keyword options as they stand."""
    @property
    def rounds(self) -> int:
        """The number of updates."""
    @property
    def guaranteed(self) -> bool:
        """Whether the options and the data so far leave the proof of coverage intact."""
    @property
    def changes(self) -> int:
        """How often it has noticed that something it had learned no longer holds, and has followed."""
    @property
    def alarms(self) -> int:
        """How often the data have contradicted the certified set."""
    def reseed(self, seed: int | None = None) -> None:
        """Restart the random stream; without a seed, from the operating system."""
    def to_bytes(self) -> bytes:
        """A snapshot, for ``glb_fast.from_bytes``."""
    def save(self, path: str | PathLike[str]) -> None:
        """Write a snapshot atomically, and flush it to the disk."""

class Dense(Learner):
    @property
    def dim(self) -> int:
        """The number of features."""
    @property
    def theta(self) -> Array:
        """A copy of the estimate θ."""
    @property
    def precision(self) -> Array:
        """A copy of the metric H. Costs O(d³)."""
    @property
    def radius(self) -> Any:
        """The β of ``scores``. A ``ContextualBandit`` has one for each arm."""

class Ranker(Dense):
    @property
    def radius(self) -> float:
        """The β of ``scores``."""
    def prepare(self, arms: ArrayLike | ArmSet) -> ArmSet:
        """Copy a catalogue, which every call takes in place of ``arms`` and reads faster."""
    def scores(
        self, arms: ArrayLike | ArmSet, rows: ArrayLike | None = None, context: ArrayLike | None = None
    ) -> Array:
        """Each arm's optimistic score. Uses no randomness."""
    def rank(
        self,
        arms: ArrayLike | ArmSet,
        k: int,
        mask: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> NDArray[np.intp]:
        """The best ``k`` allowed rows by ``scores``, best first; fewer if fewer are allowed."""

class Policy(Ranker):
    def select(
        self,
        arms: ArrayLike | ArmSet,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
        context: ArrayLike | None = None,
    ) -> int:
        """The row to play, among those where ``mask`` is true.

        ``values`` and ``costs`` hold a known number for each row. With either, rows are compared by worth:
        value × optimistic mean − cost. Where a value is negative, the optimistic mean is the lower bound.
        Update with the plain outcome.

        ``rows`` lists distinct candidates, and no other row is read. ``mask``, ``values`` and ``costs`` still
        have an entry for each row of ``arms``, and chosen rows are still theirs. Scores, predictions and
        probabilities are given for the candidates, in their order.

        ``context``, for ``GLBOMD``, is a vector that multiplies each arm, entry by entry. Update with it too.
        """
    def sample(
        self,
        arms: ArrayLike | ArmSet,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
        context: ArrayLike | None = None,
    ) -> tuple[int, float]:
        """A row drawn from ``probabilities``, and its probability for the log."""
    def sample_slate(
        self,
        arms: ArrayLike | ArmSet,
        k: int,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
        context: ArrayLike | None = None,
    ) -> tuple[NDArray[np.intp], Array]:
        """Up to ``k`` distinct rows, each drawn as by ``sample`` from those that are left, and each one's
        probability given the slots before it."""
    def probabilities(
        self,
        arms: ArrayLike | ArmSet,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
        context: ArrayLike | None = None,
    ) -> Array:
        """Each row's chance of being selected: exact for UCB, an estimate from 1,000 draws for Thompson."""
    def rank(
        self,
        arms: ArrayLike | ArmSet,
        k: int,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
        context: ArrayLike | None = None,
    ) -> NDArray[np.intp]:
        """The best ``k`` allowed rows by ``scores`` or by worth, best first; fewer if fewer are allowed."""

class GLBOMD(Policy):
    def __init__(self, dim: int, options: Mapping[str, object]) -> None: ...
    def predict(
        self, arms: ArrayLike | ArmSet, rows: ArrayLike | None = None, context: ArrayLike | None = None
    ) -> Array:
        """Each arm's mean reward."""
    def interval(
        self, arms: ArrayLike | ArmSet, rows: ArrayLike | None = None, context: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The low and high ends of each mean reward's interval, at level ``delta``.

        ``radius`` and ``confidence_scale`` do not move it.
        """
    def update(
        self, x: ArrayLike, reward: float, weight: float = 1.0, context: ArrayLike | None = None
    ) -> None:
        """Learn from one observation. ``context`` is the one that the arm was chosen in."""
    def update_many(
        self,
        X: ArrayLike,
        rewards: ArrayLike,
        weights: ArrayLike | None = None,
        contexts: ArrayLike | None = None,
    ) -> None:
        """The same as a loop of ``update``, but all or nothing."""

class ContextualBandit(Dense):
    def _widen(self, narrow: ContextualBandit, dim: int, places: list[int], /) -> None: ...
    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        intercept: bool,
        landmarks: int | None,
        options: Mapping[str, object],
    ) -> None: ...
    @property
    def arms(self) -> list[Label]:
        """The labels, in the order of every per-arm array."""
    @property
    def intercept(self) -> bool:
        """Whether each arm's last coefficient is an intercept."""
    @property
    def landmarks(self) -> int | None:
        """How many landmarks it follows curves with, if any."""
    @property
    def counts(self) -> NDArray[np.int64]:
        """The updates that each arm has had, whatever their weights and ages."""
    @property
    def radius(self) -> Array:
        """Each arm's β in ``scores``. Under the practical tuning, a neglected arm has more added to it."""
    def select(
        self,
        context: ArrayLike | None,
        among: Iterable[Label] | None = None,
        values: _PerArm = None,
        costs: _PerArm = None,
    ) -> Label:
        """The arm to play.

        ``values`` and ``costs`` are as for ``GLBOMD.select``, in the order of ``arms`` or mapped from labels.
        """
    def select_many(
        self,
        contexts: ArrayLike | Sequence[None],
        among: Iterable[Label] | None = None,
        values: _PerArm = None,
        costs: _PerArm = None,
        threads: int = 1,
    ) -> list[Label]:
        """The same as a loop of ``select``, on any number of ``threads``. Thompson sampling uses one.

        ``among``, ``values`` and ``costs`` hold for all the contexts.
        """
    def sample_many(
        self,
        contexts: ArrayLike | Sequence[None],
        among: Iterable[Label] | None = None,
        values: _PerArm = None,
        costs: _PerArm = None,
        threads: int = 1,
    ) -> tuple[list[Label], Array]:
        """As ``select_many``, for ``sample``: the chosen arms, and their probabilities."""
    def sample(
        self,
        context: ArrayLike | None,
        among: Iterable[Label] | None = None,
        values: _PerArm = None,
        costs: _PerArm = None,
    ) -> tuple[Label, float]:
        """An arm drawn from ``probabilities``, and its probability for the log."""
    def sample_slate(
        self,
        context: ArrayLike | None,
        k: int,
        among: Iterable[Label] | None = None,
        values: _PerArm = None,
        costs: _PerArm = None,
    ) -> tuple[list[Label], Array]:
        """Up to ``k`` distinct arms, each drawn as by ``sample`` from those that are left, and each one's
        probability given the slots before it."""
    def probabilities(
        self,
        context: ArrayLike | None,
        among: Iterable[Label] | None = None,
        values: _PerArm = None,
        costs: _PerArm = None,
    ) -> Array:
        """Each arm's chance of being selected: exact for UCB, an estimate from 1,000 draws for Thompson."""
    def rank(
        self,
        context: ArrayLike | None,
        k: int,
        among: Iterable[Label] | None = None,
        values: _PerArm = None,
        costs: _PerArm = None,
    ) -> list[Label]:
        """The best ``k`` allowed arms by ``scores`` or by worth, best first; fewer if fewer are allowed."""
    def scores(self, context: ArrayLike | None) -> Array:
        """Each arm's optimistic score. Uses no randomness."""
    def predict(self, context: ArrayLike | None) -> Array:
        """Each arm's mean reward."""
    def predict_many(self, contexts: ArrayLike | Sequence[None]) -> Array:
        """A row of ``predict`` for each context."""
    def interval(self, context: ArrayLike | None) -> tuple[Array, Array]:
        """The low and high ends of each mean reward's interval, at level ``delta``."""
    def update(self, context: ArrayLike | None, arm: Label, reward: float, weight: float = 1.0) -> None:
        """Learn from one observation."""
    def update_many(
        self,
        contexts: ArrayLike | Sequence[None] | None,
        arms: Iterable[Label],
        rewards: ArrayLike,
        weights: ArrayLike | None = None,
    ) -> None:
        """The same as a loop of ``update``, but all or nothing."""
    def add_arm(self, arm: Label) -> None:
        """Add an arm, which starts from the prior."""
    def remove_arm(self, arm: Label) -> None:
        """Drop an arm. A late reward for it raises ``KeyError``."""

class DuelingBandit(Ranker):
    def __init__(self, dim: int, options: Mapping[str, object]) -> None: ...
    def select(
        self, arms: ArrayLike | ArmSet, mask: ArrayLike | None = None, rows: ArrayLike | None = None
    ) -> tuple[int, int]:
        """The best row and its likeliest challenger: the same row once nothing is left to ask."""
    def query(
        self, arms: ArrayLike | ArmSet, mask: ArrayLike | None = None, rows: ArrayLike | None = None
    ) -> tuple[int, int]:
        """The two rows whose duel would teach the most."""
    def best(
        self, arms: ArrayLike | ArmSet, mask: ArrayLike | None = None, rows: ArrayLike | None = None
    ) -> int:
        """The row of highest estimated reward."""
    def predict(self, a: ArrayLike, b: ArrayLike) -> Any:
        """P(a beats b): a float for two vectors, an array for two matrices."""
    def update(self, a: ArrayLike, b: ArrayLike, outcome: float = 1.0, weight: float = 1.0) -> None:
        """Learn from one duel: ``outcome`` is 1 if a won, 0 if b won, 0.5 for a draw."""
    def update_many(
        self, a: ArrayLike, b: ArrayLike, outcomes: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        """The same as a loop of ``update``, but all or nothing."""

class MultinomialBandit(Policy):
    def __init__(self, dim: int, payoffs: ArrayLike, options: Mapping[str, object]) -> None: ...
    @property
    def payoffs(self) -> Array:
        """What each outcome pays."""
    def predict(self, arms: ArrayLike | ArmSet, rows: ArrayLike | None = None) -> Array:
        """Each outcome's probability, with a row for each arm."""
    def update(self, x: ArrayLike, outcome: int, weight: float = 1.0) -> None:
        """Learn from one observation; ``outcome`` is an index into ``payoffs``."""
    def update_many(self, X: ArrayLike, outcomes: ArrayLike, weights: ArrayLike | None = None) -> None:
        """The same as a loop of ``update``, but all or nothing."""

class AssortmentBandit(Ranker):
    def __init__(self, dim: int, size: int, options: Mapping[str, object]) -> None: ...
    @property
    def size(self) -> int:
        """The most items in an offer."""
    def select(
        self,
        items: ArrayLike | ArmSet,
        revenues: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> NDArray[np.intp]:
        """The rows to offer, at most ``size`` of them. Revenues default to 1."""
    def predict(self, offered: ArrayLike) -> Array:
        """Each offered item's chance of being taken; the rest is the chance of no purchase."""
    def optimistic_revenue(self, offered: ArrayLike, revenues: ArrayLike) -> float:
        """An upper bound on the offer's expected revenue, for every θ within ``radius`` of the estimate."""
    def update(self, offered: ArrayLike, chosen: int | None, weight: float = 1.0) -> None:
        """Learn from one customer, who took row ``chosen`` of ``offered``, or nothing."""
    def update_many(
        self, offers: Sequence[ArrayLike], chosen: Sequence[int | None], weights: ArrayLike | None = None
    ) -> None:
        """The same as a loop of ``update``, but all or nothing."""

class Catalogue:
    def __init__(self, actions: Actions, categorical: set[str]) -> None: ...
    def _append(self, actions: Catalogue, /) -> None: ...
    def _replace(self, row: int, action: Catalogue, /) -> None: ...
    def remove(self, row: int) -> None:
        """No call chooses this row any more. Its score is −∞, its probability 0 and its prediction NaN."""
    @property
    def removed(self) -> list[int]:
        """The rows that have been removed. ``len`` counts them too."""

class RecordBandit(Learner):
    def __init__(self, categorical: set[str], max_memory: int, options: Mapping[str, object]) -> None: ...
    @property
    def categorical(self) -> tuple[str, ...]:
        """The fields whose numbers are names."""
    @property
    def max_memory(self) -> int:
        """The bytes that all that is learned may take."""
    @property
    def table_load(self) -> float:
        """The share of the room for weights that is in use. At 1, new weights push out the least informed."""
    def select(
        self,
        context: Record | None,
        actions: Actions,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> int:
        """The row of ``actions`` to play. The other arguments are as for ``GLBOMD.select``."""
    def sample(
        self,
        context: Record | None,
        actions: Actions,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> tuple[int, float]:
        """A row drawn from ``probabilities``, and its probability for the log."""
    def sample_slate(
        self,
        context: Record | None,
        actions: Actions,
        k: int,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> tuple[NDArray[np.intp], Array]:
        """Up to ``k`` distinct rows, each drawn as by ``sample`` from those that are left, and each one's
        probability given the slots before it."""
    def probabilities(
        self,
        context: Record | None,
        actions: Actions,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> Array:
        """Each row's exact chance of being selected."""
    def rank(
        self,
        context: Record | None,
        actions: Actions,
        k: int,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> NDArray[np.intp]:
        """The best ``k`` allowed rows by ``scores`` or by worth, best first; fewer if fewer are allowed."""
    def scores(self, context: Record | None, actions: Actions, rows: ArrayLike | None = None) -> Array:
        """Each action's optimistic logit. Uses no randomness."""
    def predict(self, context: Record | None, actions: Actions, rows: ArrayLike | None = None) -> Array:
        """Each action's mean reward, in the first slot."""
    def interval(
        self, context: Record | None, actions: Actions, rows: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The low and high ends of each mean reward's interval, roughly at level ``delta``."""
    def update(
        self,
        context: Record | None,
        action: Action,
        reward: float,
        weight: float = 1.0,
        slot: int | None = None,
    ) -> None:
        """Learn from one observation. ``slot`` is where a slate showed the action, counted from 0.

        What a later slot does to rewards is learned apart, and left out of decisions.
        """
    def update_many(
        self,
        contexts: Iterable[Record | None] | Any,
        actions: Actions,
        rewards: ArrayLike,
        weights: ArrayLike | None = None,
        slots: Sequence[int | None] | ArrayLike | None = None,
    ) -> None:
        """The same as a loop of ``update``, but all or nothing. Takes lists of records, or data frames."""
    def _answer(
        self, context: Record | None, actions: Actions, slots: int, masks: ArrayLike | None
    ) -> tuple[list[int], list[float], Array, Array]: ...
    def count_pairs(self, context: Record | None, actions: Actions) -> tuple[int, int]:
        """The pairs of terms that deciding on this request takes, and learning from its largest action.

        The time of each is in proportion, so a service can refuse a request before it does the work.
        """
    def explain(self, context: Record | None, action: Action) -> dict[tuple[str | None, str | None], float]:
        """What each (context field, action field) adds to the logit of ``predict``, largest first.

        ``None`` is a side's constant, so ``(None, "brand")`` is the brand's effect on everyone.
        """
    def _erase(self, contexts: list[Record], /) -> None: ...
    def importance(self) -> dict[tuple[str | None, str | None], float]:
        """How much each pair of fields has mattered, as shares that sum to 1, largest first."""
