"""Requests as JSON lines or Parquet.

Users put these together, so their fields are screened as columns are.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from glb_fast.logs._json import plain_round
from glb_fast.logs._round_log import Examples, RoundLog
from glb_fast.logs._screening import Sample
from glb_fast.logs._source import Options, Propensities, listed, roles_in
from glb_fast.schema import Schema
from glb_fast.schema._cells import Cells

_MOST_ROUNDS = 20_000  # that are screened, from the start
_MOST_FIELDS = 100


class RequestLog(RoundLog):
    def __init__(
        self, path: Path, files: list[Path], options: Options, propensities: Propensities, examples: Examples
    ) -> None:
        super().__init__(
            path, files, options, propensities, examples, partial(plain_round, *roles_in(options))
        )

    def record_schema(self) -> Schema:
        schema = super().record_schema()
        return replace(schema, ignore=[*schema.ignore, *self._misleading_fields()])

    def _misleading_fields(self) -> list[str]:
        rows: list[dict[str, Any]] = []
        outcomes = []
        first = self.head(_MOST_ROUNDS)
        first.propensities = "ignored"
        for log in first.batches(Schema()):
            log = log.first_slots()
            rows += [dict(_plain_fields(context or {})) for context in log.contexts]
            outcomes.append(
                [log.codes, log.rewards, np.ones(len(log)) if log.propensities is None else log.propensities]
            )
        common = Counter(name for row in rows for name in row).most_common(_MOST_FIELDS)
        columns = {name: Cells([row.get(name) for row in rows]) for name, _ in common}
        sample = Sample(list(columns))
        sample.add(columns, *np.hstack(outcomes))
        kept = listed(self.options.get("feature"))
        return [
            name
            for name, cells in columns.items()
            if name not in kept
            and sample.misleads(name, name not in self.categorical and cells.first_text() is None)
        ]


def _plain_fields(record: dict[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _plain_fields(value, f"{path}{name}.")
        elif not isinstance(value, list):
            yield path + name, value
