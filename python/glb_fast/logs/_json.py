"""JSON lines: flat, or a `context` with its `actions`."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import DecodeError
from msgspec.json import decode

from glb_fast.logs._bytes import BadLines, Example, filled_lines
from glb_fast.logs._rounds import Round


def _object(line: bytes) -> dict[str, Any]:
    try:
        try:
            parsed = decode(line)
        except DecodeError:  # Python's own parser is far slower, but reads the NaN that Python writes
            parsed = json.loads(line.decode())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is cut short, or is not JSON ({str(error).partition(': line')[0]})") from None
    if not isinstance(parsed, dict):
        raise ValueError(f"it must be a JSON object, got {parsed!r:.60}")
    return parsed


def objects(path: Path, bad_lines: BadLines) -> Iterator[Example]:
    for number, size, line in filled_lines(path):
        try:
            parsed = _object(line)
        except ValueError as error:
            bad_lines.meet(number, error)
        else:
            yield number, size, parsed


def first_objects(path: Path, rows: int | None, skip_bad_lines: bool) -> Iterator[dict[str, Any]]:
    """So many, or all."""
    bad_lines = BadLines(path, skip_bad_lines)
    yield from (line for _, _, line in islice(objects(path, bad_lines), rows))
    bad_lines.sum_up()


def request_in(line: dict[str, Any], roles: Sequence[str] = ()) -> tuple[Any, list[Any] | None]:
    """The context and the actions. Without a `context`, it is every other key."""
    actions = line.get("actions")
    if actions is not None and (not isinstance(actions, list) or not actions):
        raise ValueError(f"'actions' must be a list of one or more, got {actions!r:.60}")
    if "context" in line:
        return line["context"], actions
    return {key: value for key, value in line.items() if key not in roles and key != "actions"}, actions


def plain_round(arm: str, reward: str, propensity: str, line: dict[str, Any]) -> Round:
    context, actions = request_in(line, (arm, reward, propensity))
    for key in arm, reward:
        if key not in line:
            raise ValueError(f"it has no {key!r}; its keys are {list(line)!r:.200}")
    arms = line[arm]
    rewards = line[reward]
    propensities = line.get(propensity)
    if not isinstance(arms, list):
        return context, actions, [(_row_of(arms, actions), rewards, propensities, None)], None
    if propensities is None:
        propensities = [None] * len(arms)
    if not arms or not all(
        isinstance(each, list) and len(each) == len(arms) for each in (rewards, propensities)
    ):
        raise ValueError(f"a slate must have lists of one length for {arm!r}, {reward!r} and {propensity!r}")
    rows = [_row_of(each, actions) for each in arms]
    return context, actions, list(zip(rows, rewards, propensities, [None] * len(rows), strict=True)), None


def _row_of(arm: Any, actions: list[Any] | None) -> Any:
    """Text is an action's id, and a number is a row already."""
    if isinstance(arm, float) and arm.is_integer():
        return int(arm)
    if actions is None or not isinstance(arm, str):
        return arm
    ids = [str(action.get("id") if isinstance(action, dict) else action) for action in actions]
    if arm not in ids:
        raise ValueError(f"the arm {arm!r:.60} is not the id of any of its actions")
    return ids.index(arm)
