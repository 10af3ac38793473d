"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["needs_extra"]


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that a missing one names the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is missing: it comes with glb_fast's '{extra}' extra "
            f'(in a clone: pip install ".[{extra}]")',
            name=error.name,
        ) from error
