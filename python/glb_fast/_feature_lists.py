"""Personalizer's lists of objects as records, alike for its requests and for its logs."""

import json
from typing import Any


def merged(objects: list[dict[str, Any]] | None) -> dict[str, Any]:
    """One record, which may be the first object itself. The values under a repeated name are gathered."""
    if not objects or len(objects) == 1:
        return objects[0] if objects else {}
    values: dict[str, list[Any]] = {}
    for each in objects:
        for name, value in each.items():
            if value is not None:
                values.setdefault(name, []).append(value)
    return {name: some[0] if len(some) == 1 else _gathered(some) for name, some in values.items()}


def _gathered(values: list[Any]) -> Any:
    """Objects make a record, numbers a vector, and anything else a set of texts."""
    flat = [
        each for value in values for each in (value if type(value) is list else [value]) if each is not None
    ]
    if all(type(each) is dict for each in flat):
        return merged(flat)
    if all(type(each) in (int, float) for each in flat):
        return flat
    return [each if type(each) is str else json.dumps(each) for each in flat]
