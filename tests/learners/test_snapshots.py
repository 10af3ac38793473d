import json
import os
import re
import struct
import zlib
from pathlib import Path

import drivers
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


def sections_of(snapshot):
    """Tags and their contents, by the layout in the manual."""
    sections, rest = {}, snapshot[20:-4]
    while rest:
        tag, size = struct.unpack_from("<4sQ", rest)
        assert len(rest) >= 12 + size
        sections[tag.decode()], rest = rest[12 : 12 + size], rest[12 + size :]
    return sections


def assembled(sections):
    body = b"".join(struct.pack("<4sQ", tag.encode(), len(part)) + part for tag, part in sections)
    return resealed(struct.pack("<8sIQ", b"GLBFAST\0", 2, 24 + len(body)) + body + bytes(4))


def test_the_layout_is_as_documented(driver):
    learner = driver.trained()
    learner.metadata = "café"
    sections = sections_of(learner.to_bytes())
    assert assembled(sections.items()) == learner.to_bytes()
    manual = (Path(__file__).parents[2] / "docs" / "serving.md").read_text("utf-8")
    assert list(sections) == re.findall(r"^\| `([A-Za-z]{4})` \|", manual, re.MULTILINE)
    assert sections["BLUE"][:9] == struct.pack("<Bq", drivers.ALL.index(driver), 3)
    assert sections["META"] == struct.pack("<q", 5) + "café".encode()
    assert sections["TALY"][:8] == struct.pack("<q", 30)


@pytest.mark.parametrize("size", [0, 5, 200_000])
def test_an_unknown_section_is_skipped_only_in_lower_case(driver, size):
    snapshot = driver.trained().to_bytes()
    known = list(sections_of(snapshot).items())
    for at in range(len(known) + 1):
        optional = assembled([*known[:at], ("xTRA", bytes(size)), ("more", b"!"), *known[at:]])
        assert glb_fast.from_bytes(optional).to_bytes() == snapshot
        with pytest.raises(ValueError, match=r"section Xtra .* newer"):
            glb_fast.from_bytes(assembled([*known[:at], ("Xtra", bytes(size)), *known[at:]]))


def test_a_section_that_is_missing_repeated_or_of_another_size_is_refused(driver):
    sections = sections_of(driver.trained().to_bytes())
    known = list(sections.items())
    for at, (tag, part) in enumerate(known):
        faults = [[(tag, part)] * 2, [(tag, part + b"\0")], [(tag, part[:-1])]]
        if at < list(sections).index("HIST"):  # later ones were added to format 1's, and have a default
            faults.append([])
        for fault in faults:
            with pytest.raises(ValueError, match="cannot read the snapshot"):
                glb_fast.from_bytes(assembled([*known[:at], *fault, *known[at + 1 :]]))


@pytest.mark.parametrize("path", sorted(RELEASED.glob("v1/*.glb")), ids=lambda path: path.stem)
def test_format_1_is_saved_as_format_2_and_loses_nothing(path):
    learner = glb_fast.load(path)
    snapshot = learner.to_bytes()
    assert (path.read_bytes()[8], snapshot[8]) == (1, 2)
    assert b"".join(sections_of(snapshot).values()).startswith(path.read_bytes()[20:-4])
    reloaded = glb_fast.from_bytes(snapshot)
    assert frozen_play.play(reloaded) == frozen_play.play(learner)
    assert reloaded.to_bytes() == learner.to_bytes()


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
