"""Each part of the Python package imports only those below it, as docs/developing.md lists them."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "python/glb_fast"
TOP = "glb_fast"  # what `import glb_fast` gives
DIRECTLY_BELOW = {
    "extras": [],
    "journal": [],
    "_core": [],
    "_types": ["_core"],
    "_installation": ["_core"],
    "schema": ["_types"],
    "regions": ["_types"],
    "environments": ["_types"],
    "simulation": ["environments"],
    "_log": ["schema"],
    "_requests": ["_types"],
    "_batches": ["schema"],
    "_catalogue": ["schema"],
    "_seen": ["_log"],
    "_learners": ["_seen", "_requests", "_batches", "_catalogue", "regions"],
    TOP: ["_learners", "_installation", "simulation"],
    "baselines": ["_types", "extras"],
    "reference": ["schema"],
    "mdp": [TOP],
    "distributed": [TOP, "extras"],
    "adapters": [TOP, "extras"],
    "logs": ["_learners", "journal", "extras"],
    "offline": ["_learners"],
    "serving": ["_learners", "journal"],
    "server": [TOP, "serving", "extras"],
    "page": [TOP, "logs", "offline"],
    "cli": ["server", "page", "baselines"],
}


def part_of(path):
    name = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    return TOP if name == "__init__" else name


def within_reach(part):
    return {part}.union(*map(within_reach, DIRECTLY_BELOW[part]))


def nodes_of(part):
    files = [path for path in PACKAGE.rglob("*.py") if part_of(path) == part]
    assert files
    return [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]


def imported_by(part):
    """The dotted names of ours, without the package's."""
    names = []
    for node in nodes_of(part):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return [name.split(".")[1:] for name in names if name.split(".")[0] == TOP]


def test_every_part_has_its_layer():
    assert set(map(part_of, PACKAGE.rglob("*.py"))) == set(DIRECTLY_BELOW)


@pytest.mark.parametrize("part", DIRECTLY_BELOW)
def test_a_part_imports_only_those_below_it(part):
    firsts = {name[0] if name else TOP for name in imported_by(part)} - {"_extension"}
    assert {first if first in DIRECTLY_BELOW else TOP for first in firsts} <= within_reach(part)


@pytest.mark.parametrize("part", ["cli", "server"])
def test_the_shells_import_public_names_alone(part):
    others = [name for name in imported_by(part) if name and name[0] != part]
    assert others
    for *module, name in others:
        assert not any(word.startswith("_") or word == "journal" for word in [*module, name])
        assert name in DIRECTLY_BELOW or name in import_module(".".join([TOP, *module])).__all__


@pytest.mark.parametrize("part", ["cli", "server"])
def test_the_shells_touch_no_private_attribute_but_their_own(part):
    attributes = [node for node in nodes_of(part) if isinstance(node, ast.Attribute)]
    foreign = {node.attr for node in attributes if ast.unparse(node.value) != "self"}
    private = {name for name in foreign if name.startswith("_") and not name.startswith("__")}
    assert private <= {"_asdict", "_replace"}  # a named tuple's, which are public
