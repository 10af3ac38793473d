import ctypes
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
    bandit = glb_fast.GLBOMD(9)
    arms = rng.normal(size=(50, 9))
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


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_the_builds_of_the_models_share_no_function():
    """A linker would keep one copy, which might then run AVX2 code on a processor without it."""
    archive = f"{glb_fast.get_library_dir()}/libglb_fast.a"
    listing = subprocess.check_output(
        ["nm", "-A", "-P", "--extern-only", "--defined-only", archive], text=True
    )
    symbols = {line.split()[1] for line in listing.splitlines() if "[models_" in line}
    tables = {f"glb_fast_build_{isa}" for isa in glb_fast.build_info()["available"]}
    assert tables <= symbols
    descriptions_of_types = ("_ZTI", "_ZTS")
    assert all(name.startswith(("glb_fast_build_", *descriptions_of_types)) for name in symbols)


@pytest.mark.skipif(sys.platform != "linux", reason="opens a .so")
def test_the_library_exports_each_function_of_its_header():
    header = Path(glb_fast.get_include(), "glb_fast.h").read_text()
    functions = set(re.findall(r"\b(glb_\w+)\(", header))
    library = ctypes.CDLL(f"{glb_fast.get_library_dir()}/libglb_fast.so")
    assert "glb_select" in functions
    assert [name for name in functions if not hasattr(library, name)] == []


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


@pytest.mark.parametrize("isa", glb_fast.build_info()["available"])
def test_no_public_class_is_laid_out_by_pybind11(isa):
    """How pybind11 lays out an object is private to it. Without that, its version needs no upper bound."""
    script = """
import glb_fast
classes = [each for name in glb_fast.__all__ if isinstance(each := getattr(glb_fast, name), type)]
bases = [base for each in classes for base in each.__mro__]
print(*{each.__module__.split(".")[0] for base in bases for each in (base, type(base))})
"""
    assert set(run(script, GLB_FAST_ISA=isa).stdout.split()) == {"builtins", "glb_fast"}


def test_a_learner_is_found_behind_another_base_class(driver):
    class Tagged:
        tag = "mine"

    plain = driver.make()
    mixed = type("Mixed", (Tagged, type(plain)), {})(3, *driver.shape, seed=0)
    assert driver.play(mixed, 30) == driver.play(plain, 30)
    assert mixed.to_bytes() == plain.to_bytes()
