import json
import os
import signal
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import frozen_play
import numpy as np
import pytest

import glb_fast

RELEASED = Path(__file__).parents[1] / "snapshots"


def resealed(snapshot):
    return snapshot[:-4] + struct.pack("<I", zlib.crc32(snapshot[:-4]))


@pytest.mark.parametrize("version", ["v1"])
def test_released_snapshots_load_whole(driver, version):
    """These files are frozen: a new format gets a folder of its own."""
    paths = sorted((RELEASED / version).glob(f"{driver.name}-*.glb"))
    assert paths
    for path in paths:
        learner, expected = glb_fast.load(path), json.loads(path.with_suffix(".json").read_text())
        assert type(learner).__name__ == driver.name
        for name in "options", "rounds", "metadata", "guaranteed":
            assert getattr(learner, name) == expected[name]
        assert getattr(learner, "arms", None) == expected["arms"]
        np.testing.assert_allclose(learner.precision, expected["precision"], rtol=1e-10, atol=1e-12)
        assert frozen_play.play(learner) == expected["next choices"]
        np.testing.assert_allclose(learner.theta, expected["next theta"], rtol=1e-10, atol=1e-12)


def test_the_header_and_checksum_are_as_documented(driver):
    snapshot = driver.trained().to_bytes()
    assert struct.unpack("<8sIQ", snapshot[:20]) == (b"GLBFAST\0", 2, len(snapshot))
    assert resealed(snapshot) == snapshot


def test_every_cut_and_every_altered_byte_is_refused(driver):
    snapshot = driver.trained().to_bytes()
    for position in range(len(snapshot)):
        altered = snapshot[:position] + bytes([snapshot[position] ^ 0x10]) + snapshot[position + 1 :]
        for damaged in snapshot[:position], altered:
            with pytest.raises(ValueError, match="cannot read the snapshot"):
                glb_fast.from_bytes(damaged)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda good: b"", "not a glb_fast snapshot"),
        (lambda good: b"\x80\x04" + good, "not a glb_fast snapshot"),
        (lambda good: good[:-9], "cut short"),
        (lambda good: good + b"\n", "longer than"),
        (lambda good: resealed(good[:8] + b"\3" + good[9:]), "newer"),
        (lambda good: resealed(good[:33] + struct.pack("<q", 4096) + good[41:]), "no learner has"),
        (lambda good: resealed(good[:-12] + struct.pack("<d", np.nan) + good[-4:]), "no learner has"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(damage, message, tmp_path):
    (tmp_path / "model").write_bytes(damage(glb_fast.GLBOMD(3).to_bytes()))
    with pytest.raises(ValueError, match=message):
        glb_fast.load(tmp_path / "model")


def test_an_oversized_file_is_refused_unread(tmp_path):
    glb_fast.GLBOMD(3).save(tmp_path / "model")
    os.truncate(tmp_path / "model", 2**40)  # sparse, and more than any memory
    with pytest.raises(ValueError, match="size limit"):
        glb_fast.load(tmp_path / "model")


def test_file_system_failures_are_os_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        glb_fast.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        glb_fast.GLBOMD(3).save(tmp_path / "absent" / "model")
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        glb_fast.GLBOMD(3).save(tmp_path / "folder")
    assert os.listdir(tmp_path) == ["folder"]


def test_saving_keeps_permissions_and_links(tmp_path):
    (tmp_path / "model").touch(0o600)
    (tmp_path / "link").symlink_to("model")
    glb_fast.GLBOMD(3).save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600
    assert glb_fast.load(tmp_path / "model").dim == 3


def test_a_kill_in_the_middle_of_a_save_leaves_the_old_file(tmp_path):
    """The file size limit kills the process partway through its write."""
    glb_fast.GLBOMD(3).save(tmp_path / "model")
    script = """
import resource, signal, glb_fast
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
glb_fast.GLBOMD(200).save("model")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGXFSZ
    assert glb_fast.load(tmp_path / "model").dim == 3
