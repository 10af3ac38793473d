"""Leaving fields out of records."""

from collections.abc import Sequence
from typing import Any

from glb_fast._core import limits
from glb_fast.schema._cells import Names

_DEEPEST = limits.nesting
_MOST_SHAPES = 1000


class Ignorer:
    """A nested field is named by its path, as user.zip. `used` holds the patterns that have matched."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = patterns
        self.used: set[str] = set()
        self._dropped: dict[tuple[str, ...], set[str]] = {}  # for records of a shape that was met before

    def record(self, record: Any, path: str = "", depth: int = 0) -> Any:
        if not isinstance(record, dict) or depth > _DEEPEST:  # the learner refuses deeper ones
            return record
        shape = (path, *record)
        if (dropped := self._dropped.get(shape)) is None:
            names = Names((path + key for key in record), "")
            self.used.update(pattern for pattern in self.patterns if names.matching([pattern]))
            dropped = {name.removeprefix(path) for name in names.matching(self.patterns)}
            if len(self._dropped) < _MOST_SHAPES:
                self._dropped[shape] = dropped
        return {
            key: self.record(value, f"{path}{key}.", depth + 1)
            for key, value in record.items()
            if key not in dropped
        }
