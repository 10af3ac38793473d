"""The namespaces of a line of Vowpal Wabbit's text, as a record.

`|user age:34 country=PT vip |look :0.2 :0.9` has the number user.age, the text user.country, "vip" in the set
user, and the vector look.
"""

import math
from collections.abc import Iterable
from typing import Any

_DEFAULT_NAMESPACE = "features"


class FeatureReader:
    """A bare word is a feature of value 1. One that these lines also give a value is read as a number."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._numbers: set[str] = set()
        for line in lines:
            for name, scale, words in map(_split, line.split("|")[1:]):
                valued = [word for word in words if scale or ":" in word]
                self._numbers.update(_path(name, word.partition(":")[0]) for word in valued)

    def record_of(self, namespaces: list[str]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for name, scale, words in map(_split, namespaces):
            self._add(record, name, float(scale or 1), words)
        return record

    def _add(self, record: dict[str, Any], namespace: str, scale: float, words: list[str]) -> None:
        vector = []
        own = namespace or _DEFAULT_NAMESPACE
        for word in words:
            feature, colon, value = word.partition(":")
            try:
                number = scale * float(value) if colon else scale
            except ValueError:
                if not value:
                    raise ValueError(f"the feature {word!r:.60} has no value") from None
                feature, number = f"{feature}={value}", scale  # a value that is text
            if not math.isfinite(number):
                raise ValueError(f"the feature {word!r:.60} is not finite")
            field, equals, text = feature.partition("=")
            path = _path(namespace, feature)
            if not feature:
                vector.append(number)
            elif equals and number == 1:
                _add_text(record, _path(namespace, field), text)
            elif not colon and number == 1 and path not in self._numbers:
                _add_text(record, own, feature)
            elif isinstance(sum_so_far := record.get(path, 0.0), float):
                record[path] = sum_so_far + number
        if vector:
            record[f"{own}.vector" if own in record else own] = tuple(vector)


def _split(namespace: str) -> tuple[str, str, list[str]]:
    """Its name, its scale and its features."""
    words = namespace.split()
    name, _, scale = (words.pop(0) if words and not namespace[0].isspace() else "").partition(":")
    return name, scale, words


def _path(namespace: str, feature: str) -> str:
    return f"{namespace}.{feature}" if namespace else feature


def _add_text(record: dict[str, Any], field: str, text: str) -> None:
    known = record.get(field)
    if isinstance(known, list):
        known.append(text)
    else:
        record[field] = [known, text] if isinstance(known, str) else text
