"""Deciding on many requests in one call.

An argument is either shared by all the requests, or has one more dimension and an entry for each. The
extension takes the first kind as a tuple of one, and the second as a list.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glb_fast import _core
from glb_fast._types import Actions, Array, Record
from glb_fast.schema._frames import records_in

Entries = tuple[Any] | list[Any]
Arms = ArrayLike | _core.ArmSet | Sequence[ArrayLike | _core.ArmSet]


class ArmBatches:
    """For the learners whose arms are rows of features."""

    def select_many(
        self,
        arms: Arms,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        contexts: ArrayLike | None = None,
        threads: int = 1,
    ) -> NDArray[np.intp]:
        """The same as a loop of ``select``, on any number of ``threads``. Thompson sampling uses one.

        ``contexts`` has a row for each request. Any other argument is as for ``select``, and is then shared
        by all the requests, or is a list or an array with one such entry for each.
        """
        return self._many(arms, mask, values, costs, rows, contexts, threads, samples=False)

    def sample_many(
        self,
        arms: Arms,
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        contexts: ArrayLike | None = None,
        threads: int = 1,
    ) -> tuple[NDArray[np.intp], Array]:
        """As ``select_many``, for ``sample``: the chosen rows, and their probabilities."""
        return self._many(arms, mask, values, costs, rows, contexts, threads, samples=True)

    def _many(
        self: Any,
        arms: Any,
        mask: Any,
        values: Any,
        costs: Any,
        rows: Any,
        contexts: Any,
        threads: int,
        samples: bool,
    ) -> Any:
        no_contexts = np.empty((0, self.dim))
        given = {"arms": _entries(arms, 2), **_restrictions(mask, values, costs, rows)}
        counts = [len(entries) for entries in given.values() if isinstance(entries, list)]
        if contexts is not None:
            contexts = no_contexts if _is_empty_list(contexts) else np.asarray(contexts)
            counts.insert(0, len(contexts) if contexts.ndim else 0)
        if not counts:
            raise ValueError("a batch needs contexts, or an argument with an entry for each request")
        _require_count(given, counts[0])
        return self._decide_many(counts[0], *given.values(), contexts, threads, samples)


class RecordBatches:
    """For `RecordBandit`."""

    def select_many(
        self,
        contexts: Iterable[Record | None] | Any,
        actions: Actions | Sequence[Actions],
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        threads: int = 1,
    ) -> NDArray[np.intp]:
        """The same as a loop of ``select`` over a list or a frame of contexts, on any number of ``threads``.

        Any other argument is as for ``select``, and is then shared by all the requests, or is a list or an
        array with one such entry for each.
        """
        return self._many(contexts, actions, mask, values, costs, rows, threads, samples=False)

    def sample_many(
        self,
        contexts: Iterable[Record | None] | Any,
        actions: Actions | Sequence[Actions],
        mask: ArrayLike | None = None,
        values: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        threads: int = 1,
    ) -> tuple[NDArray[np.intp], Array]:
        """As ``select_many``, for ``sample``: the chosen rows, and their probabilities."""
        return self._many(contexts, actions, mask, values, costs, rows, threads, samples=True)

    def _many(
        self: Any,
        contexts: Any,
        actions: Any,
        mask: Any,
        values: Any,
        costs: Any,
        rows: Any,
        threads: int,
        samples: bool,
    ) -> Any:
        visitors = contexts if isinstance(contexts, list) else list(records_in(contexts, "contexts"))
        has_a_list_each = isinstance(actions, list | tuple) and actions and not _is_action(actions[0])
        given: dict[str, Entries] = {"actions": list(actions) if has_a_list_each else (actions,)}
        given |= _restrictions(mask, values, costs, rows)
        _require_count(given, len(visitors))
        return self._decide_many(visitors, *given.values(), threads, samples)


def _is_action(value: Any) -> bool:
    return isinstance(value, str) or (hasattr(value, "items") and not hasattr(value, "columns"))


def _is_empty_list(value: Any) -> bool:
    return isinstance(value, list) and not value


def _restrictions(mask: Any, values: Any, costs: Any, rows: Any) -> dict[str, Entries]:
    given = {"mask": mask, "values": values, "costs": costs, "rows": rows}
    return {name: _entries(value, 1) for name, value in given.items()}


def _entries(value: Any, dimensions: int) -> Entries:
    """`dimensions` are those of one request's."""
    return (
        list(value) if _is_empty_list(value) or _dimensions(value, dimensions + 1) > dimensions else (value,)
    )


def _dimensions(value: Any, most: int) -> int:
    """By its first entries that are not None, since the requests may differ in size. A record is a row."""
    if isinstance(value, list | tuple | range):
        first = next((entry for entry in value if entry is not None), None)
        return 1 + (_dimensions(first, most - 1) if most > 1 else 0)
    if isinstance(value, _core.ArmSet):
        return 2
    return 1 if isinstance(value, dict) else len(getattr(value, "shape", ()))


def _require_count(given: dict[str, Entries], count: int) -> None:
    for name, entries in given.items():
        if isinstance(entries, list) and len(entries) != count:
            raise ValueError(f"{name} must have {count} entries, one for each request, got {len(entries)}")
