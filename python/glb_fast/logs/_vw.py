"""Vowpal Wabbit's text, for `--cb` and `--cb_explore_adf`. A reward is minus a cost."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from glb_fast._core import limits
from glb_fast.logs._bytes import filled_lines, numbered_lines
from glb_fast.logs._json import Round

_DEFAULT_NAMESPACE = "features"


def text_examples(path: Path) -> Iterator[tuple[int, Any]]:
    """Each `--cb` example's line, or each multi-line one's list of lines, with the first's number."""
    top = list(_blocks(islice(numbered_lines(path), 1000)))
    heads = [[line.partition(b"|")[0] for line in block] for _, block in top]
    # One line of a multi-line example has a label. With --cb nearly all have.
    shared = any(head.split()[:1] == [b"shared"] for block in heads for head in block)
    one_label = sum(len(block) > 1 and sum(b":" in head for head in block) <= 1 for block in heads)
    if shared or 2 * one_label > len(heads):
        return _blocks(numbered_lines(path))
    return filled_lines(path)


def _blocks(lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, list[bytes]]]:
    for filled, group in groupby(lines, lambda numbered: bool(numbered[1].strip())):
        if filled:
            numbers, block = zip(*islice(group, limits.actions + 2), strict=True)
            yield numbers[0], list(block)


class FaultyLine(ValueError):
    """Of a multi-line example: `offset` lines after its first."""

    offset = 0


def text_round(example: bytes | list[bytes]) -> Round | None:
    """None if it has no label."""
    if isinstance(example, bytes):
        words, context = _line(example)
        if not (outcomes := [word for word in words if ":" in word]):
            return None
        action, reward, propensity = _label(outcomes)
        return context, None, [(int(action) if action.isdecimal() else action, reward, propensity)]

    actions: list[dict[str, Any]] = []
    context, chosen = {}, None
    for offset, line in enumerate(example):
        try:
            words, record = _line(line)
            if words[:1] == ["shared"]:
                if offset > 0:
                    raise ValueError("a shared line must be the first of its example, after an empty line")
                context = record
                continue
            if outcomes := [word for word in words if ":" in word]:
                if chosen:
                    raise ValueError("its example has a label already: put an empty line between examples")
                chosen = len(actions), *_label(outcomes)[1:]
            actions.append(record)
        except ValueError as error:
            fault = FaultyLine(str(error))
            fault.offset = offset
            raise fault from None
    return (context, actions, [chosen]) if chosen else None


def _line(line: bytes) -> tuple[list[str], dict[str, Any]]:
    """The words of its label, and its features."""
    head, *namespaces = line.decode().split("|")
    words = head.split()
    if not namespaces:
        raise ValueError("it is cut short, or has no | before its features")
    if words and (words[-1].startswith("'") or not (head[-1].isspace() or words == ["shared"])):
        words.pop()  # a tag
    if words[:1] in (["ccb"], ["slates"], ["ca"]):
        raise ValueError(f"it is a {words[0]} example, and only --cb and --cb_explore_adf text is read")
    if any(":" not in word and word != "shared" and not word.isdecimal() for word in words):
        raise ValueError(f"its label must be action:cost:probability, got {head.strip()!r:.60}")
    record: dict[str, Any] = {}
    for namespace in namespaces:
        _add_features(record, namespace)
    return words, record


def _label(outcomes: list[str]) -> tuple[str, float, float]:
    if len(outcomes) > 1 or outcomes[0].count(":") != 2:
        raise ValueError(f"its label must be one action:cost:probability, got {' '.join(outcomes)!r:.60}")
    action, cost, probability = outcomes[0].split(":")
    return action, 0.0 - float(cost), float(probability)


def _add_features(record: dict[str, Any], namespace: str) -> None:
    """`|user age:34 country=PT vip` has a number user.age, a text user.country, and "vip" in the set user."""
    words = namespace.split()
    name, _, scale = (words.pop(0) if words and not namespace[0].isspace() else "").partition(":")
    prefix, factor = name and f"{name}.", float(scale or 1)
    for word in words:
        feature, colon, value = word.partition(":")
        try:
            number = factor * float(value) if colon else 1.0
        except ValueError:
            if not value:
                raise ValueError(f"the feature {word!r:.60} has no value") from None
            feature, number = f"{feature}={value}", 1.0  # a value that is text
        if not math.isfinite(number):
            raise ValueError(f"the feature {word!r:.60} is not finite")
        field, equals, text = feature.partition("=")
        if equals and number == 1:
            _add_text(record, prefix + field, text)
        elif not colon:
            _add_text(record, name or _DEFAULT_NAMESPACE, feature)
        elif isinstance(sum_so_far := record.get(prefix + feature, 0.0), float):
            record[prefix + feature] = sum_so_far + number


def _add_text(record: dict[str, Any], field: str, text: str) -> None:
    known = record.get(field)
    if isinstance(known, list):
        known.append(text)
    else:
        record[field] = [known, text] if isinstance(known, str) else text
