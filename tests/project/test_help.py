"""Every public call has a docstring that `help()` shows."""

import inspect
from importlib import import_module

import pytest

MODULES = "baselines environments logs mdp offline reference schema server serving simulation"
ADAPTERS = "adapters.coba adapters.mabwiser adapters.river"


def is_call(member):
    return inspect.isclass(member) or inspect.isroutine(member) or isinstance(member, property)


@pytest.mark.parametrize(
    "name", ["glb_fast", *(f"glb_fast.{name}" for name in f"{MODULES} {ADAPTERS}".split())]
)
def test_every_public_call_is_described(name):
    module = import_module(name)
    public = {name: getattr(module, name) for name in module.__all__}
    for owner, cls in list(public.items()):
        members = inspect.getmembers(cls) if inspect.isclass(cls) else []
        public |= {f"{owner}.{name}": member for name, member in members if not name.startswith("_")}
    calls = {name: each for name, each in public.items() if is_call(each)}
    assert calls
    assert [name for name, call in calls.items() if not inspect.getdoc(call)] == []
