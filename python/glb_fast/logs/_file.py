"""What every kind of log file offers, and the options for reading one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from glb_fast._cells import Names, column_key
from glb_fast._encoding import Encoding, Fields
from glb_fast._types import REWARD_RANGES, Family, Label
from glb_fast.offline import Log

if TYPE_CHECKING:
    from glb_fast.logs._items import Items

MAX_ARMS = 10_000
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


class LogFile(ABC):
    """A log that can be read any number of times."""

    needs_records = True  # whether only a RecordBandit can learn it
    family: Family = "logistic"  # of a new learner, unless the user says
    has_vectors = False  # whether its contexts may be rows of features already
    known_rounds: int | None = None  # once a pass has counted them
    propensities: Literal["ignored", "optional", "required"] = "optional"

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        self.arm, self.reward = options.get("arm", "arm"), options.get("reward", "reward")
        self.propensity = options.get("propensity") or "propensity"
        self.ignore, self.categorical = (listed(options.get(name)) for name in ("ignore", "categorical"))
        # The categorical fields of the learner that will take `Log.prepared`.
        self.encoded_for: Collection[str] = self.categorical
        if len(set(map(column_key, (self.arm, self.reward, self.propensity)))) < 3:
            raise ValueError("the arm, the reward and the propensity each need a column of their own")
        if (rows := options.get("rows")) is not None and rows < 1:
            raise ValueError(f"rows must be at least 1, got {rows}")

    @cached_property
    def items(self) -> "Items | None":
        if (path := self.options.get("actions")) is None:
            return None
        from glb_fast.logs._items import Items  # only now, since Arrow takes a while to load

        return Items(Path(path), self.arm, self.options)

    @abstractmethod
    def fields(self) -> Fields:
        """How its rows become records. That may take a pass over it."""

    @abstractmethod
    def labels(self) -> list[Label] | None:
        """Its arms, if they come as labels and are few enough to list."""

    def encoding_and_arms(self) -> tuple[Encoding, list[Label]]:
        """What a ContextualBandit needs, of a log that does not need records."""
        raise NotImplementedError

    def categorical_fields(self) -> list[str]:
        return [*self.categorical, *(self.items.categorical if self.items else ["id"])]

    def count(self) -> int:
        return sum(log.rounds for log in self.batches(Fields({})))

    def batches(self, fields: Fields, family: Family | None = None) -> Iterator[Log]:
        """With `fields.arms`, an arm of that spelling is that label. Rewards must suit `family`."""
        logs = self._batches(fields, family)
        return logs if self.items is None else self.items.joined(logs, fields.action)

    @abstractmethod
    def _batches(self, fields: Fields, family: Family | None) -> Iterator[Log]: ...


def reward_rule(family: Family | None) -> tuple[float, float, str]:
    """The least and the greatest, and what to say of any other."""
    low, high = REWARD_RANGES[family or "gaussian"]
    if low < 0:
        return low, high, "is not a reward, which is a number"
    return (
        low,
        high,
        f"is not a reward of the {family} family, from 0 {'to 1' if high == 1 else 'up'}: see --family",
    )


def as_labels(names: Collection[str]) -> list[Label]:
    """Sorted, and as integers if they all are."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return list(sorted(map(int, names)))
    return list(sorted(names))


def matching(patterns: Iterable[str], names: Names) -> dict[str, list[str]]:
    """The names that each pattern stands for. One that is itself a name stands for that alone."""
    return {
        pattern: [exact]
        if (exact := names.get(pattern))
        else [name for name in names.all if fnmatchcase(column_key(name), column_key(pattern))]
        for pattern in patterns
    }


def listed(names: object) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])  # type: ignore[call-overload]
