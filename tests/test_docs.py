"""The manual's examples run. The blocks of one page share their names."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(block, str(page), "exec"), names)


def test_the_reward_model_example_learns_more_from_chosen_pairs(capsys):
    runpy.run_path(str(ROOT / "examples" / "reward_model.py"))
    chosen, random = map(float, re.findall(r"orders ([\d.]+)%", capsys.readouterr().out))
    assert chosen > random > 75


def test_the_pricing_example_comes_near_the_best_margin(capsys):
    runpy.run_path(str(ROOT / "examples" / "pricing.py"))
    assert float(re.findall(r"([\d.]+)%", capsys.readouterr().out)[0]) > 93


def test_the_shop_example_finds_the_tastes(capsys):
    runpy.run_path(str(ROOT / "examples" / "shop.py"))
    printed = capsys.readouterr().out
    ours, uniform = map(float, re.findall(r"([\d.]+)% by", printed)[-2:])
    assert ours > 1.8 * uniform
    assert "country × kind" in printed


def test_the_routing_example_beats_any_one_model(capsys):
    runpy.run_path(str(ROOT / "examples" / "routing.py"))
    routed, single = map(float, re.findall(r"([\d.]+) by", capsys.readouterr().out))
    assert routed > single + 0.02
