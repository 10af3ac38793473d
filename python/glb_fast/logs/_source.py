"""What every kind of log file offers, and the options for reading one."""

import copy
import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, TypedDict

import numpy as np

from glb_fast._log import Log
from glb_fast._types import REWARD_RANGES, Family, Label
from glb_fast.logs._bytes import warn
from glb_fast.schema import Schema, column_key
from glb_fast.schema._cells import as_number, twins_in

if TYPE_CHECKING:
    from glb_fast.logs._items import Items

Propensities = Literal["ignored", "optional", "required"]

MOST_LISTED_ARMS = 10_000  # a column with more values is taken to hold ids
NOT_A_PROPENSITY = "is not a propensity, which is above 0 and at most 1"
NO_PROPENSITIES = "If each arm had a fixed chance, give --propensity that number, or the word even"


class Options(TypedDict, total=False):
    """As `read` describes them."""

    arm: str
    reward: str
    propensity: str | float | None
    slot: str | None
    ignore: Sequence[str] | None
    categorical: Sequence[str] | None
    feature: Sequence[str] | None
    actions: str | PathLike[str] | None
    separator: str | None
    decimal_comma: bool
    rows: int | None
    skip_bad_lines: bool


def checked_options(options: Options) -> Options:
    if unknown := set(options) - set(Options.__annotations__):
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {known}")
    if len(set(map(column_key, roles_in(options)))) < 3:
        raise ValueError("the arm, the reward and the propensity each need a column of their own")
    if (rows := options.get("rows")) is not None and rows < 1:
        raise ValueError(f"rows must be at least 1, got {rows}")
    if isinstance(number := stated_propensity(options), float) and not 0 < number <= 1:
        raise ValueError(f"{number:g} {NOT_A_PROPENSITY}")
    return options


def stated_propensity(options: Options) -> float | Literal["even"] | None:
    """What the user says of all the rounds, in place of a column."""
    given = options.get("propensity")
    if given == "even":
        return "even"
    return number if math.isfinite(number := as_number(given)) else None


def roles_in(options: Options) -> tuple[str, str, str]:
    """The names of the arm, the reward and the propensity."""
    return (
        options.get("arm", "arm"),
        options.get("reward", "reward"),
        "propensity"
        if stated_propensity(options) is not None
        else str(options.get("propensity") or "propensity"),
    )


class Source(ABC):
    """The reader of one format. It can go through its files any number of times."""

    needs_records = True  # whether only a RecordBandit can learn it
    family: Family = "logistic"  # of a new learner, unless the user says
    has_vectors = False  # whether its contexts may be rows of features already
    known_rounds: int | None = None  # once a pass has counted them
    is_sorted_by_a_feature = False  # once a pass has found that
    skipped: Collection[tuple[int, int]] = ()  # the first of each run of rounds, and the one after its last

    def __init__(self, path: Path, files: list[Path], options: Options, propensities: Propensities) -> None:
        """`path` is the folder, or the first of the files."""
        self.path = path
        self.files = files
        self.options = options
        self.most_rounds = options.get("rows") or sys.maxsize
        self.stated_propensity = stated_propensity(options)
        self.propensities = propensities if self.stated_propensity is None else "ignored"
        self.arm, self.reward, self.propensity = roles_in(options)
        self.ignore = listed(options.get("ignore"))
        self.categorical = listed(options.get("categorical"))

    @cached_property
    def items(self) -> "Items | None":
        if (path := self.options.get("actions")) is None:
            return None
        from glb_fast.logs._items import Items  # only now, since Arrow takes a while to load

        return Items(Path(path), self.arm, self.options | Options(ignore=self._ignored_in_items()))

    def _ignored_in_items(self) -> list[str]:
        return self.ignore

    def head(self, rounds: int) -> Self:
        """Its first rounds."""
        head = copy.copy(self)
        head.most_rounds = min(rounds, self.most_rounds)
        return head

    def split(self, share: float) -> tuple["Source", "Source"]:
        """Its start, and its last share."""
        first = rounds_before(share, self.count())
        rest = copy.copy(self)
        rest.skipped = [(0, first)]
        return self.head(first), rest

    @abstractmethod
    def record_schema(self) -> Schema:
        """How its rows become records. That may take a pass over it."""

    @abstractmethod
    def labels(self) -> list[Label] | None:
        """Its arms, if they come as labels and are few enough to list."""

    def dense_schema_and_arms(self) -> tuple[Schema, list[Label]]:
        """What a ContextualBandit needs, of a log that does not need records."""
        raise NotImplementedError

    def categorical_fields(self) -> list[str]:
        return [*self.categorical, *(self.items.categorical if self.items else ["id"])]

    def count(self) -> int:
        return sum(log.rounds for log in self.batches(Schema([])))

    def batches(
        self, schema: Schema, family: Family | None = None, categorical: Collection[str] | None = None
    ) -> Iterator[Log]:
        """With `schema.arms`, an arm of that spelling is that label. Rewards must suit `family`.

        `categorical` is that of the `RecordBandit` that will learn them, if there is one.
        """
        logs = self._batches(schema, family, self.categorical if categorical is None else categorical)
        if self.skipped:
            logs = _without(self.skipped, logs)
        if self.stated_propensity is not None:
            logs = map(self._with_stated_propensity, logs)
        return logs if self.items is None else self.items.joined(logs, schema.action)

    def _with_stated_propensity(self, log: Log) -> Log:
        if self.stated_propensity != "even":
            return log.replace(propensities=np.full(len(log), self.stated_propensity))
        return log.replace(propensities=1 / log.choices(self._arm_count if log.actions is None else 0))

    @cached_property
    def _arm_count(self) -> int:
        if (labels := self.labels()) is None:
            raise ValueError(f"{self.path} has over {MOST_LISTED_ARMS:,} arms: give --propensity as a number")
        return len(labels)

    @abstractmethod
    def _batches(
        self, schema: Schema, family: Family | None, categorical: Collection[str]
    ) -> Iterator[Log]: ...


def rounds_before(share: float, rounds: int) -> int:
    if not 0 < share < 1:
        raise ValueError(f"--holdout must be a share between 0 and 1, got {share}")
    if not 0 < (before := rounds - round(share * rounds)) < rounds:
        raise ValueError(f"--holdout {share} leaves nothing to fit or to evaluate, of {rounds:,} rounds")
    return before


def _without(spans: Collection[tuple[int, int]], logs: Iterator[Log]) -> Iterator[Log]:
    done = 0
    for log in logs:
        kept = np.ones(log.rounds, bool)
        for first, end in spans:
            kept[max(first - done, 0) : max(end - done, 0)] = False
        done += log.rounds
        edges = np.flatnonzero(np.diff(kept, prepend=False, append=False))
        yield from (
            log if end - first == log.rounds else log[first:end] for first, end in edges.reshape(-1, 2)
        )


def reward_rule(family: Family | None) -> tuple[float, float, str]:
    """The least and the greatest, and what to say of any other."""
    low, high = REWARD_RANGES[family or "gaussian"]
    if low < 0:
        return low, high, "is not a reward, which is a number"
    end = "to 1" if high == 1 else "up"
    return low, high, f"is not a reward of the {family} family, from 0 {end}: see --family"


def as_labels(names: Collection[str]) -> list[Label]:
    """Sorted, and as integers if they all are."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return list(sorted(map(int, names)))
    return list(sorted(names))


def warn_of_twins(names: Collection[str], where: str) -> None:
    for first, other in twins_in(names):
        warn(f"{where} holds both {first!r:.60} and {other!r:.60}: each is an arm of its own")


def listed(names: Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])
