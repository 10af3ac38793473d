"""Each folder of the C++ core includes only those below it, as docs/developing.md lists them."""

import re
from pathlib import Path

import pytest

CORE = Path(__file__).parents[2] / "cpp/include/glb_fast"
TOP = "."  # status.hpp, limits.hpp and their like
DIRECTLY_BELOW = {
    TOP: [],
    "numerics": [TOP],
    "features": ["numerics"],
    "common": ["numerics"],
    "dense": ["common", "features"],
    "sparse": ["common", "features"],
    "bandits": ["dense", "sparse"],
    "snapshot": ["bandits"],
    "threads": ["snapshot"],
}
HEADERS = sorted(str(path.relative_to(CORE)) for path in CORE.rglob("*.hpp") if path.name != "glb_fast.hpp")


def folder_of(header):
    return header.split("/")[0] if "/" in header else TOP


def within_reach(folder):
    return {folder}.union(*map(within_reach, DIRECTLY_BELOW[folder]))


def included_by(header):
    return re.findall(r'#include ["<]glb_fast/(.+)[">]', (CORE / header).read_text())


@pytest.mark.parametrize("folder", DIRECTLY_BELOW)
def test_a_folder_includes_only_those_below_it(folder):
    includes = [(own, other) for own in HEADERS if folder_of(own) == folder for other in included_by(own)]
    assert includes
    assert [pair for pair in includes if folder_of(pair[1]) not in within_reach(folder)] == []


def test_every_folder_has_its_layer():
    assert set(map(folder_of, HEADERS)) == set(DIRECTLY_BELOW)
