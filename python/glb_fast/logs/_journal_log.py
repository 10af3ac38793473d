"""A loop's journal as a log: the decisions that were settled when it was opened."""

from collections.abc import Iterator
from pathlib import Path

from glb_fast._types import Label
from glb_fast.journal import Reader
from glb_fast.logs._bytes import BadLines
from glb_fast.logs._round_log import Line, RoundLog
from glb_fast.logs._source import Options, Propensities
from glb_fast.schema._schema import Schema, plain_numbers


class JournalLog(RoundLog):
    def __init__(self, path: Path, options: Options, propensities: Propensities) -> None:
        super().__init__(path, options, propensities, self._settled, lambda parsed: parsed)
        self._journal = Reader(path)
        self._learner = self._journal.learner
        if self._journal.last_place == 0:
            raise ValueError(f"{path} has no settled decision: each is settled once its window has closed")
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

    def _settled(self, _: BadLines) -> Iterator[Line]:
        for place, choice, rewards, actions in self._journal.outcomes():
            if rewards is not None:
                slate = zip(choice.rows, rewards, choice.probabilities, choice.excluded, strict=True)
                yield place, (choice.context, actions, list(slate))
