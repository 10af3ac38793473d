"""A record as terms: each is a field, a name within that field, and a value."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from glb_fast.reference._number_scale import NumberScale

SHAPES = "category", "number", "vector"
GOLDEN = 0x9E3779B97F4A7C15


class Field(NamedTuple):
    path: tuple[str, ...]
    shape: str

    @property
    def name(self) -> str | None:
        return ".".join(self.path) if self.path else None


CONSTANT = Field((), "category")


class Term(NamedTuple):
    field: Field
    name: Any
    value: float


def scramble(word: int) -> int:
    word %= 2**64
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        word = (word ^ word >> shift) * factor % 2**64
    return word ^ word >> 31


def key(parent: int, text: str) -> int:
    """The native code's hash. Here it only puts terms in the same order, which sweeps depend on."""
    data = text.encode()
    word = (parent + (len(data) + 1) * GOLDEN) % 2**64
    while len(data) > 8:
        word, data = scramble(word ^ int.from_bytes(data[:8], "little")), data[8:]
    middle = len(data) // 2
    last = data[:4] + data[-4:] if len(data) >= 4 else data[:1] + data[middle : middle + 1] + data[-1:]
    return scramble(word ^ int.from_bytes(last, "little"))


def field_key(field: Field) -> int:
    parent, shape = 0, SHAPES.index(field.shape)
    for name in field.path[:-1]:
        parent = key(scramble(parent + 4 * GOLDEN), name)
    return key(scramble(parent + (shape + 1) * GOLDEN), field.path[-1]) * 4 % 2**64 + shape


def as_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return str(value) if isinstance(value, str) or value % 1 else str(int(value))


def values_of(
    record: Mapping[str, Any], categorical: set[str], path: tuple[str, ...] = ()
) -> Iterator[tuple[Field, Any]]:
    """Each field that is present, with a set of texts, a number or a vector."""
    for name, value in record.items():
        here, is_list = (*path, name), isinstance(value, list | tuple | set | np.ndarray)
        if isinstance(value, Mapping):
            yield from values_of(value, categorical, here)
            continue
        present = [x for x in (value if is_list else [value]) if x is not None and x == x]
        if not present:
            continue
        if ".".join(here) in categorical or isinstance(present[0], str) or isinstance(value, bool | np.bool_):
            yield Field(here, "category"), set(map(as_text, present))
        elif not is_list:
            yield Field(here, "number"), float(value)
        elif any(present):
            yield Field(here, "vector"), np.nan_to_num(np.array(value, float))


class Side:
    """What has been seen of the fields of contexts, or of actions."""

    def __init__(self, categorical: set[str], of_actions: bool) -> None:
        self.categorical, self.of_actions = categorical, of_actions
        self.scales: dict[Field, NumberScale] = {}
        self.lengths: dict[Field, tuple[int, float]] = {}  # a count of vectors, and their typical length

    def values(self, record: Any) -> list[tuple[Field, Any]]:
        fields = values_of({"id": record} if isinstance(record, str) else record or {}, self.categorical)
        return sorted(fields, key=lambda pair: field_key(pair[0]))

    def observe(self, record: Any) -> None:
        for field, value in self.values(record):
            if field.shape == "number":
                self.scales.setdefault(field, NumberScale()).observe(value)
            elif field.shape == "vector":
                length = float(np.linalg.norm(value))
                count, typical = self.lengths.get(field, (0, length))
                count = min(count + 1, 1000)
                self.lengths[field] = count, typical + (min(length, 4 * typical) - typical) / count

    def terms(self, record: Any) -> list[Term]:
        terms = [Term(CONSTANT, None, 1.0)]
        for field, value in self.values(record):
            terms += [Term(field, name, x) for name, x in self._encode(field, value).items() if x != 0]
        return terms

    def _encode(self, field: Field, value: Any) -> dict[Any, float]:
        if field.shape == "category":
            return dict.fromkeys(
                sorted(value, key=lambda text: key(field_key(field), text)), len(value) ** -0.5
            )
        if field.shape == "number":
            if field not in self.scales:
                return {"raw": np.clip(np.arcsinh(value), -3, 3)}
            return self.scales[field].terms(value, self.of_actions)
        length = float(np.linalg.norm(value))
        unit = max(self.lengths[field][1], length / 3) if field in self.lengths else length
        return dict(enumerate(len(value) ** 0.25 * value / unit))
