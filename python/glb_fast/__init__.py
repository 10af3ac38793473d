"""Generalized linear bandits that learn in one pass, at constant cost per round."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from glb_fast import environments, schema
from glb_fast._catalogue import Catalogue
from glb_fast._core import ArmSet, limits
from glb_fast._installation import build_info, get_include, get_library_dir
from glb_fast._learners import (
    GLBOMD,
    AssortmentBandit,
    ContextualBandit,
    DuelingBandit,
    MultinomialBandit,
    RecordBandit,
    from_bytes,
    load,
    merge,
)
from glb_fast._log import Log
from glb_fast._requests import Answer, Standing
from glb_fast._types import Family, Label
from glb_fast.regions import Ball, Box
from glb_fast.simulation import simulate

__version__ = "0.2.0"

__all__ = [
    "GLBOMD",
    "Answer",
    "ArmSet",
    "AssortmentBandit",
    "Ball",
    "Box",
    "Catalogue",
    "ContextualBandit",
    "DuelingBandit",
    "Family",
    "Label",
    "Log",
    "MultinomialBandit",
    "RecordBandit",
    "Standing",
    "build_info",
    "environments",
    "from_bytes",
    "get_include",
    "get_library_dir",
    "limits",
    "load",
    "merge",
    "schema",
    "simulate",
]

if not _TYPE_CHECKING:  # where it would hide every misspelt name

    def __getattr__(name: str) -> object:
        """The other modules load on first use, since some need an extra."""
        if name in (
            "adapters",
            "baselines",
            "distributed",
            "logs",
            "mdp",
            "offline",
            "reference",
            "server",
            "serving",
        ):
            return _import_module(f"glb_fast.{name}")
        raise AttributeError(f"module 'glb_fast' has no attribute {name!r}")
