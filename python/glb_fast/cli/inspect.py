"""`glb-fast inspect`: what a snapshot holds."""

import json
from typing import Any

import numpy as np

import glb_fast
from glb_fast.cli import _table_options as options
from glb_fast.cli._encoding import Encoding


def inspect(snapshot: options.Snapshot, as_json: options.Json = False) -> None:
    """Describe a saved learner."""
    learner = glb_fast.load(snapshot)
    facts: dict[str, Any] = {"class": type(learner).__name__}
    for name in (
        "family",
        "dim",
        "rounds",
        "guaranteed",
        "arms",
        "landmarks",
        "counts",
        "payoffs",
        "size",
        "table_load",
        "options",
    ):
        if hasattr(learner, name):
            fact = getattr(learner, name)
            facts[name] = fact.tolist() if isinstance(fact, np.ndarray) else fact
    if encoding := Encoding.from_metadata(learner.metadata):
        facts["number_columns"] = [column.name for column in encoding.numbers]
        facts["text_columns"] = {column.name: column.width for column in encoding.texts}
    elif learner.metadata:
        facts["metadata"] = learner.metadata

    if as_json:
        print(json.dumps(facts))
    else:
        for name, fact in facts.items():
            print(f"{name:<16}{json.dumps(fact, ensure_ascii=False)}")
