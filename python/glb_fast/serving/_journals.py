"""What can be asked of a journal without being its writer."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from glb_fast.journal import Reader, back_up


@dataclass(frozen=True)
class Explanation:
    """An answer of `Loop.explain`. A journal of version 1 has None for what it did not keep.

    Attributes:
        event_id: The decision's name.
        time: When it was made, by the loop's clock.
        group: `"learner"` or `"baseline"`.
        share: The learner's share of the traffic then.
        context: As it was given.
        actions: What was played in each slot.
        probabilities: Each one's chance, given the slots before it.
        prediction: The mean reward that the learner expected in the first slot.
        runner_up: The name of the best other action that was allowed there, if there was one.
        runner_up_prediction: The mean reward that it expected of that.
        explored: Whether the learner expected more of the runner-up than of what it played.
        checkpoint: The number of outcomes that the latest checkpoint had learned.
        rounds: The number of updates that the learner had had.
        values: What a reward of 1 was worth in each slot, if that was given.
        costs: What each cost, if that was given.
        rewards: Of each slot, once its window has closed, if it was learned.
        is_void: Whether a rollback has voided it.
    """

    event_id: str
    time: float | None
    group: str
    share: float
    context: Any
    actions: list[Any]
    probabilities: list[float]
    prediction: float | None
    runner_up: Any
    runner_up_prediction: float | None
    explored: bool | None
    checkpoint: int | None
    rounds: int | None
    values: list[float] | None
    costs: list[float] | None
    rewards: list[float] | None
    is_void: bool


def explain(journal: str | PathLike[str], event_id: str) -> Explanation:
    """As `Loop.explain`, for a journal that any loop may be using."""
    found = Reader(Path(journal)).decision(event_id)
    if found is None:
        raise ValueError(f"the journal has no event {event_id!r:.60}: it may be past its retention")
    choice, time, rewards, is_void = found
    known = choice.knowledge._asdict()
    del known["draw"]
    played: dict[str, Any] = {
        "context": choice.context,
        "actions": choice.played,
        "probabilities": choice.probabilities,
    }
    return Explanation(event_id=event_id, time=time, rewards=rewards, is_void=is_void, **played, **known)


def backup(journal: str | PathLike[str], path: str | PathLike[str]) -> None:
    """As `Loop.backup`, for a journal that any loop may be using."""
    back_up(Path(journal).resolve(), Path(path))


def address_of(journal: str | PathLike[str]) -> str | None:
    """Where `glb-fast serve` last served a journal."""
    return Reader(Path(journal)).address
