"""Personalizer's lists of objects as records, alike for its requests and for its logs."""

import json
from types import NoneType
from typing import Any

from glb_fast._core import limits

_NESTED = {dict, list}
_DEEPEST = limits.nesting


def record_of(features: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """A list of objects is one namespace. Keys that start with _ are not features, but for `_text`."""
    if depth > _DEEPEST:
        raise ValueError("its features are nested too deeply")
    special = False
    for key, value in features.items():
        if type(value) in _NESTED:
            if type(value) is list and set(map(type, value)) - {NoneType} == {dict}:
                value = merged(value)
            if type(value) is dict and not key.startswith("_"):
                features[key] = record_of(value, depth + 1)
        if key < "`":  # a quick test that most keys fail, and any that starts with _ passes
            special = True
    if not special:
        return features
    words = {"_text": text.split()} if type(text := features.get("_text")) is str else {}
    return {key: value for key, value in features.items() if not key.startswith("_")} | words


def merged(objects: list[dict[str, Any] | None] | None) -> dict[str, Any]:
    """One record, which may be the first object itself. The values under a repeated name are gathered."""
    if not objects:
        return {}
    if len(objects) == 1:
        return objects[0] or {}
    values: dict[str, list[Any]] = {}
    for each in filter(None, objects):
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
