"""A loop's journal as a log: the decisions that were settled when it was opened."""

import copy
from collections.abc import Iterator
from operator import mul
from pathlib import Path

from glb_fast._types import Label
from glb_fast.journal import Knowledge, Reader
from glb_fast.logs._bytes import BadLines, Example
from glb_fast.logs._round_log import RoundLog
from glb_fast.logs._source import Options, Propensities, Source, rounds_before
from glb_fast.schema._schema import Schema, plain_numbers


class JournalLog(RoundLog):
    def __init__(self, path: Path, files: list[Path], options: Options, propensities: Propensities) -> None:
        super().__init__(path, files, options, propensities, self._settled, lambda parsed: parsed)
        self._journal = Reader(files[0])
        self._places = self._journal.places
        self._learner = self._journal.learner
        if not self._places:
            raise ValueError(f"{path} has no settled decision: each is settled once its window has closed")
        self._of_the_whole = {"journal": self._learner.get("journal")}
        self.family = self._learner["family"]
        self.categorical += self._learner.get("categorical", [])
        self.has_vectors = "dim" in self._learner
        self.needs_records = not self.has_vectors or options.get("actions") is not None

    def dense_schema_and_arms(self) -> tuple[Schema, list[Label]]:
        if self.ignore or self.categorical:
            raise ValueError(
                "a ContextualBandit's journal keeps its columns: --ignore and --categorical need --records"
            )
        schema = Schema.from_json(self._learner["columns"])
        if not schema.dense:
            schema = plain_numbers([f"x{j}" for j in range(self._learner["dim"])])
        return schema, self._learner["arms"]

    def split(self, share: float) -> tuple[Source, Source]:
        """By places, which stay as they are while its loop deletes old decisions."""
        places = self._places[: self.most_rounds]
        first = rounds_before(share, len(places))
        return self._part(places[:first]), self._part(places[first:])

    def _part(self, places: range) -> "JournalLog":
        part = copy.copy(self)
        part._places = places
        part._examples = part._settled
        return part

    def _settled(self, _: Path, __: BadLines) -> Iterator[Example]:
        for outcome in self._journal.outcomes(self._places):
            if outcome.rewards is None:
                continue
            choice = outcome.choice
            known = choice.knowledge
            slate = zip(choice.rows, outcome.rewards, choice.probabilities, choice.excluded, strict=True)
            more = {
                "places": outcome.place,
                "times": outcome.time,
                "event_ids": outcome.event,
                "groups": known.group,
                "shares": known.share,
                "units": known.draw,
                "predictions": known.prediction,
                "earnings": _earnings(outcome.rewards, known),
            }
            yield outcome.place, outcome.size, (choice.context, outcome.actions, list(slate), more)


def _earnings(rewards: list[float], known: Knowledge) -> float:
    return sum(map(mul, rewards, known.values) if known.values else rewards) - sum(known.costs or ())
