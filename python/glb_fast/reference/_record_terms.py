"""A record as terms: each is a field, a name within that field, and a value."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from glb_fast.reference._column_scale import YOUTH, ColumnScale
from glb_fast.reference._number_scale import number_terms

SHAPES = "category", "number", "vector"
DERIVED = 0.5  # the value of a number as a name, and of fields together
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
        self.scales: dict[Field, ColumnScale] = {}
        self.named: set[Field] = set()  # the numbers that are names too
        self.bits: dict[Field, set[int]] = {}  # which count a field's categories, roughly
        self.met_together: set[Field] = set()
        self.lengths: dict[Field, tuple[int, float]] = {}  # a count of vectors, and their typical length

    def values(self, record: Any) -> list[tuple[Field, Any]]:
        fields = values_of({"id": record} if isinstance(record, str) else record or {}, self.categorical)
        return sorted(fields, key=lambda pair: field_key(pair[0]))

    def size(self, record: Any) -> int:
        """Its values and its constant."""
        return 1 + sum(len(value) if field.shape == "category" else 1 for field, value in self.values(record))

    def observe(self, record: Any) -> None:
        for field, value in self.values(record):
            if field.shape == "category":
                self.bits.setdefault(field, set()).update(key(field_key(field), text) % 64 for text in value)
            elif field.shape == "number":
                self.scales.setdefault(field, ColumnScale()).observe(value)
                if value.is_integer() and not self.scales[field].is_binary:
                    self.named.add(field)
            else:
                length = float(np.linalg.norm(value))
                count, typical = self.lengths.get(field, (0, length))
                count = min(count + 1, YOUTH)
                self.lengths[field] = count, typical + (min(length, 4 * typical) - typical) / count
        self.met_together.update(term.field for term in self._together(record))

    def terms(self, record: Any) -> list[Term]:
        terms = [Term(CONSTANT, None, 1.0)]
        for field, value in self.values(record):
            terms += [Term(field, name, x) for name, x in self._encode(field, value).items() if x != 0]
            if field in self.named and value.is_integer():
                terms.append(Term(Field(field.path, "name"), value, DERIVED))
        return terms + [term for term in self._together(record) if term.field in self.met_together]

    def _together(self, record: Any) -> Iterator[Term]:
        """Each pair of a context's first eight fields of few values, and then all of them."""
        few = [
            (field, *texts)
            for field, texts in ([] if self.of_actions else self.values(record))
            if 1 < len(self.bits.get(field, ())) <= 28 and len(texts) == 1
        ][:8]
        for some in [*combinations(few, 2), *([few] if len(few) > 2 else [])]:
            fields, texts = zip(*some, strict=True)
            yield Term(Field((" & ".join(field.name for field in fields),), "together"), texts, DERIVED)

    def _encode(self, field: Field, value: Any) -> dict[Any, float]:
        if field.shape == "category":
            return dict.fromkeys(
                sorted(value, key=lambda text: key(field_key(field), text)), len(value) ** -0.5
            )
        if field.shape == "number":
            if field not in self.scales:
                return {"raw": np.clip(np.arcsinh(value), -3, 3)}
            return number_terms(self.scales[field], value, self.of_actions)
        length = float(np.linalg.norm(value))
        unit = max(self.lengths[field][1], length / 3) if field in self.lengths else length
        return dict(enumerate(len(value) ** 0.25 * value / unit))
