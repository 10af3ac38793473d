import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import glb_fast


def run(script, **environment):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("isa", glb_fast.build_info()["available"])
def test_each_build_can_be_chosen_and_reads_the_others_snapshots(isa, rng, tmp_path):
    bandit, arms = glb_fast.GLBOMD(9), rng.normal(size=(50, 9))
    bandit.update_many(arms, arms[:, 0] > 0)
    bandit.save(tmp_path / "model")
    script = f"""
import glb_fast
print(glb_fast.build_info()["isa"], "AVX" in glb_fast.build_info()["simd"])
print(*glb_fast.load({str(tmp_path / "model")!r}).scores({arms.tolist()}))
"""
    name, wide, *scores = run(script, GLB_FAST_ISA=isa).stdout.split()
    assert (name, wide) == (isa, str(isa == "avx2"))
    assert list(map(float, scores)) == pytest.approx(bandit.scores(arms), rel=1e-12, abs=1e-12)


def test_an_unknown_build_is_refused():
    assert "GLB_FAST_ISA must be one of" in run("import glb_fast", GLB_FAST_ISA="mmx").stderr


def test_importing_needs_numpy_alone():
    script = """
import sys
before = set(sys.modules)
import glb_fast
glb_fast.mdp, glb_fast.offline, glb_fast.reference
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert {name for name in run(script).stdout.split() if "cython" not in name} == {"glb_fast", "numpy"}


def test_a_daemon_thread_in_a_long_call_lets_the_interpreter_exit():
    script = """
import threading, time, numpy, glb_fast
def serve(bandit=glb_fast.GLBOMD(50), arms=numpy.ones((1000, 50))):
    while True:
        bandit.select(arms)
threading.Thread(target=serve, daemon=True).start()
time.sleep(0.1)
"""
    assert run(script).returncode == 0


def test_the_bindings_use_nothing_private_of_pybind11():
    """So its version needs no upper bound. A type_caster of one's own is documented."""
    sources = [path.read_text("utf-8") for path in (Path(__file__).parents[2] / "cpp" / "bindings").iterdir()]
    private = r"(?:py|pybind11)(?:::|/)detail(?:::|/)?(\w*)"
    assert set(re.findall(private, "".join(sources))) == {"type_caster"}
