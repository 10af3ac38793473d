"""What every kind of log file offers, and the options for reading one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from glb_fast._log import Log
from glb_fast._types import REWARD_RANGES, Family, Label
from glb_fast.schema import Schema, column_key

if TYPE_CHECKING:
    from glb_fast.logs._items import Items

Propensities = Literal["ignored", "optional", "required"]

MOST_LISTED_ARMS = 10_000  # a column with more values is taken to hold ids
NOT_A_PROPENSITY = "is not a propensity, which is above 0 and at most 1"


class Options(TypedDict, total=False):
    """As `read` describes them."""

    arm: str
    reward: str
    propensity: str | None
    ignore: Sequence[str] | None
    categorical: Sequence[str] | None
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
    return options


def roles_in(options: Options) -> tuple[str, str, str]:
    """The names of the arm, the reward and the propensity."""
    return (
        options.get("arm", "arm"),
        options.get("reward", "reward"),
        options.get("propensity") or "propensity",
    )


class Source(ABC):
    """The reader of one format. It can go through its file any number of times."""

    needs_records = True  # whether only a RecordBandit can learn it
    family: Family = "logistic"  # of a new learner, unless the user says
    has_vectors = False  # whether its contexts may be rows of features already
    known_rounds: int | None = None  # once a pass has counted them

    def __init__(self, path: Path, options: Options, propensities: Propensities) -> None:
        self.path = path
        self.options = options
        self.propensities = propensities
        self.arm, self.reward, self.propensity = roles_in(options)
        self.ignore = listed(options.get("ignore"))
        self.categorical = listed(options.get("categorical"))

    @cached_property
    def items(self) -> "Items | None":
        if (path := self.options.get("actions")) is None:
            return None
        from glb_fast.logs._items import Items  # only now, since Arrow takes a while to load

        return Items(Path(path), self.arm, self.options)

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
        return logs if self.items is None else self.items.joined(logs, schema.action)

    @abstractmethod
    def _batches(
        self, schema: Schema, family: Family | None, categorical: Collection[str]
    ) -> Iterator[Log]: ...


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


def listed(names: Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])
