"""Vowpal Wabbit's text, for `--cb`, `--cb_explore_adf`, `--ccb_explore_adf` and `--slates`.

A reward is minus a cost.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from glb_fast._core import limits
from glb_fast.logs._bytes import Example, filled_lines, numbered_lines
from glb_fast.logs._rounds import Play, Round, rows_outside, slate_of_a_page
from glb_fast.logs._vw_features import FeatureReader

_FIRST_LINES = 1000
_KINDS = ("ccb", "slates")
_PARTS = ("shared", "action", "slot")


class FaultyLine(ValueError):
    """Of a multi-line example: `offset` lines after its first."""

    offset = 0


class _Line(NamedTuple):
    offset: int
    words: list[str]  # of its label
    features: dict[str, Any]


class TextReader:
    """A file's first lines say whether an example takes several, and which bare words are numbers."""

    def __init__(self, path: Path) -> None:
        top = [block for _, _, block in _blocks(islice(numbered_lines(path), _FIRST_LINES))]
        heads = [[line.partition(b"|")[0] for line in block] for block in top]
        # One line of a multi-line example has a label. With --cb nearly all have.
        shared = any(b"shared" in block[0].split()[:2] for block in heads)
        one_label = sum(len(block) > 1 and sum(b":" in head for head in block) <= 1 for block in heads)
        self._has_blocks = shared or 2 * one_label > len(heads)
        self._features = FeatureReader(line.decode(errors="replace") for block in top for line in block)

    def examples(self, path: Path) -> Iterator[Example]:
        """Each `--cb` example's line, or each multi-line one's list of lines."""
        return _blocks(numbered_lines(path)) if self._has_blocks else filled_lines(path)

    def round_of(self, example: bytes | list[bytes]) -> Round | None:
        """None if it has no label."""
        if isinstance(example, bytes):
            _, words, context = self._line(0, example)
            play = read_label(words)
            return play and (context, None, [play], None)
        lines = []
        for offset, text in enumerate(example):
            with _at(offset):
                lines.append(self._line(offset, text))
        kind = lines[0].words[:1]
        return _slate(kind[0], lines) if kind and kind[0] in _KINDS else _choice(lines)

    def _line(self, offset: int, line: bytes) -> _Line:
        head, *namespaces = line.decode().split("|")
        words = head.split()
        if not namespaces:
            raise ValueError("it is cut short, or has no | before its features")
        if words and (words[-1].startswith("'") or not (head[-1].isspace() or words[-1] in _PARTS)):
            words.pop()  # a tag
        return _Line(offset, words, self._features.record_of(namespaces))


def _blocks(lines: Iterable[tuple[int, bytes]]) -> Iterator[Example]:
    for filled, group in groupby(lines, lambda numbered: bool(numbered[1].strip())):
        if filled:
            numbers, block = zip(*islice(group, limits.actions + limits.slots + 2), strict=True)
            yield numbers[0], sum(map(len, block)), list(block)


@contextmanager
def _at(offset: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        fault = FaultyLine(str(error))
        fault.offset = offset
        raise fault from None


def read_label(words: list[str]) -> Play | None:
    """Of `--cb`: action:cost:probability, beside the other actions that were allowed, if not all were."""
    if words[:1] in (["ccb"], ["slates"], ["ca"]):
        raise ValueError(
            f"it is a {words[0]} example, in a file of another kind, or of a kind that is not read"
        )
    outcomes = [word for word in words if ":" in word]
    others = [word for word in words if ":" not in word]
    if (
        not all(map(str.isdecimal, others))
        or len(outcomes) > 1
        or any(word.count(":") > 2 for word in outcomes)
    ):
        raise ValueError(f"its label must be one action:cost:probability, got {' '.join(words)!r:.60}")
    if not outcomes:
        return None
    action, cost, *probability = outcomes[0].split(":")
    arm = int(action) if action.isdecimal() else action
    allowed = {str(arm), *(str(int(word)) for word in others)} if others else None
    return arm, 0.0 - float(cost), float(probability[0]) if probability else None, allowed


def _choice(lines: list[_Line]) -> Round | None:
    actions: list[dict[str, Any]] = []
    context = {}
    chosen = None
    for offset, words, features in lines:
        if words[:1] == ["shared"] and offset == 0:
            context = features
            continue
        if words:
            with _at(offset):
                if words[0] == "shared":
                    raise ValueError("a shared line must be the first of its example, after an empty line")
                if play := read_label(words):
                    if chosen:
                        raise ValueError(
                            "its example has a label already: put an empty line between examples"
                        )
                    chosen = len(actions), play[1], play[2], None
        actions.append(features)
    return (context, actions, [chosen], None) if chosen else None


def _slate(kind: str, lines: list[_Line]) -> Round | None:
    """Its slots count as far as they have labels."""
    parts: dict[str, list[_Line]] = {part: [] for part in _PARTS}
    for offset, words, features in lines:
        with _at(offset):
            if (
                len(words) < 2
                or words[0] != kind
                or words[1] not in _PARTS
                or (words[1] == "shared" and offset)
            ):
                raise ValueError(
                    f"a {kind} example has one shared line, and then lines for its actions and slots"
                )
        parts[words[1]].append(_Line(offset, words[2:], features))
    shared = parts["shared"][0] if parts["shared"] else _Line(0, [], {})
    actions = [line.features for line in parts["action"]]

    slate = []
    for offset, words, _ in parts["slot"]:
        if not words or ":" not in words[0]:
            break
        with _at(offset):
            action, *numbers = words[0].split(",")[0].split(":")
            if len(numbers) != (2 if kind == "ccb" else 1):
                wanted = "action:cost:probability" if kind == "ccb" else "action:probability"
                raise ValueError(f"a slot's label must start with {wanted}, got {words[0]!r:.60}")
            allowed = [int(row) for word in words[1:] for row in word.split(",")]
            slate.append(
                (
                    int(action),
                    0.0 - float(numbers[0]),
                    float(numbers[-1]),
                    rows_outside(allowed, len(actions)),
                )
            )
    if not slate or (kind == "slates" and not shared.words):
        return None
    if kind == "ccb":
        return shared.features, actions, slate, None
    if not all(len(line.words) == 1 and line.words[0].isdecimal() for line in parts["action"]):
        raise ValueError("each action of a slates example must have the number of its slot")
    plays = [(place, propensity) for place, _, propensity, _ in slate]
    ties = [int(line.words[0]) for line in parts["action"]]
    return (
        shared.features,
        actions,
        slate_of_a_page(plays, ties, float(shared.words[0])),
        {"has_page_rewards": True},
    )
