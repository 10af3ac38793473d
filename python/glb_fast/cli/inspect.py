"""`glb-fast inspect`: what a snapshot holds."""

import json
from typing import Any

import numpy as np

import glb_fast
from glb_fast import page
from glb_fast.cli import _table_options as options
from glb_fast.cli._text import printable
from glb_fast.schema import Schema

_SHOWN = 20
_FACTS = "family dim rounds changes guaranteed arms landmarks counts payoffs size table_load options"


def inspect(snapshot: options.Snapshot, as_json: options.Json = False) -> None:
    """Describe a saved learner."""
    learner = glb_fast.load(snapshot)
    facts: dict[str, Any] = {"class": type(learner).__name__}
    for name in _FACTS.split():
        if hasattr(learner, name):
            fact = getattr(learner, name)
            facts[name] = fact.tolist() if isinstance(fact, np.ndarray) else fact
    schema = learner.schema
    if schema.dense:
        facts["number_columns"] = [column.name for column in schema.numbers]
        facts["text_columns"] = {column.name: column.width for column in schema.texts}
    repeats_schema = schema.dense and Schema.from_json(learner.metadata) == schema  # as `fit` leaves it
    if learner.metadata and not repeats_schema:
        facts["metadata"] = learner.metadata
    shares = page.importance_of(learner)

    if as_json:
        print(json.dumps({**facts, "importance": shares}))
        return
    for name, fact in facts.items():
        print(f"{name:<16}{printable(json.dumps(fact, ensure_ascii=False))}")
    for place, (name, share) in enumerate(list(shares.items())[:_SHOWN]):
        heading = "" if place else "importance"
        print(f"{heading:<16}{share:>6.1%}  {name if name.isprintable() else repr(name)}")
