"""The manual's examples run. The blocks of one page share their names and their folder.

Those that need Ray are in test_distributed.py. The `sh` blocks install, build and benchmark, as
`.ci/run` does.
"""

import os
import re
import runpy
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND, WORD = re.compile(r"^\$ (.*)\n((?:[^$].*\n)*)", re.MULTILINE), re.compile("[A-Za-z]+")
ADDRESS = "http://127.0.0.1:8080"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GLB_FAST_KEY", raising=False)
    Path("examples").symlink_to(ROOT / "examples")
    names, address = {"__name__": "example"}, None
    with ExitStack() as servers:
        for language, block in BLOCK.findall(page.read_text("utf-8")):
            if language == "python":
                exec(compile(block, str(page), "exec"), names)
                if file := re.match(r"# (\w+\.py)\n", block):
                    Path(file[1]).write_text(block)
            for command, shown in COMMAND.findall(block.replace("\\\n", "")):
                if command.startswith("glb-fast serve"):
                    server = subprocess.Popen(
                        [*command.split(), "--port=0"], stdout=subprocess.PIPE, text=True
                    )
                    servers.enter_context(server)
                    servers.callback(server.kill)
                    address = server.stdout.readline().split()[-1]
                elif command.startswith("curl"):
                    printed(command.replace(ADDRESS, address).replace("curl", "curl --fail"))
                else:  # but for its numbers, which may differ between processors
                    assert WORD.findall(shown) in ([], WORD.findall(printed(command)))


def printed(command):
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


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


def test_the_command_gives_the_changelogs_latest_version():
    latest = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[0]
    assert printed(f"{sys.executable} -m glb_fast.cli --version") == f"glb-fast {latest}\n"
