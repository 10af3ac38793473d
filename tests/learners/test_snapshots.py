import json
import os
import re
import struct
import zlib
from pathlib import Path

import batch_posterior
import drivers
import frozen_play
import numpy as np
import pytest
from scipy.special import expit

import glb_fast

RELEASED = Path(__file__).parents[1] / "snapshots"
FROZEN = sorted(RELEASED.glob("v*/*.glb"))  # by snapshots/freeze.py: a new format gets a folder of its own


def resealed(snapshot):
    return snapshot[:-4] + struct.pack("<I", zlib.crc32(snapshot[:-4]))


def record_of(path, suffix=".json"):
    return json.loads(path.with_suffix(suffix).read_text())


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}")


# The proved tunings go on exactly as they did. A practical learner goes on by the present step, which may be
# a better one than it was saved under.
PROVED = [path for path in FROZEN if record_of(path)["options"].get("tuning") in ("theorem", "certified")]
PRACTICAL = [path for path in FROZEN if path not in PROVED]
EARLIER = [path for path in FROZEN if path.parent.name != "v3"]
RETUNED = [path for path in PRACTICAL if path in EARLIER]  # saved by a build with another bonus
# Those with records or landmarks make features of their own, so only their predictions can be checked.
MAPPED = [path for path in PRACTICAL if re.search("^RecordBandit|landmarks|collecting", path.stem)]
LINEAR = [path for path in PRACTICAL if path not in MAPPED]


@pytest.mark.parametrize("folder", sorted({path.parent for path in FROZEN}), ids=lambda folder: folder.name)
def test_each_format_has_a_frozen_file_of_each_learner(driver, folder):
    formats = {f"v{path.read_bytes()[8]}" for path in folder.glob(f"{driver.name}-*.glb")}
    assert formats == {folder.name}


def test_records_have_a_frozen_file():
    assert any(path.stem.startswith("RecordBandit") for path in FROZEN)


@each(FROZEN)
def test_released_snapshots_load_whole(path):
    learner = glb_fast.load(path)
    expected = record_of(path)
    assert type(learner).__name__ == path.stem.split("-")[0]
    for name in "options", "rounds", "metadata", "guaranteed":
        assert getattr(learner, name) == expected[name]
    assert getattr(learner, "arms", None) == expected["arms"]
    np.testing.assert_allclose(
        getattr(learner, "precision", 0), expected["precision"], rtol=1e-10, atol=1e-12
    )


@each(FROZEN)
def test_released_snapshots_answer_as_they_did(path):
    learner = glb_fast.load(path)
    expected = record_of(path, ".answers.json")
    answers = frozen_play.answers(learner)
    if path in RETUNED and learner.options.get("explore") != "thompson":
        del expected["scores"], expected["choices"]  # that build gave them another bonus
    else:
        assert answers["choices"] == expected.pop("choices")
    for call, answer in expected.items():
        np.testing.assert_allclose(answers[call], answer, rtol=1e-10, atol=1e-12, err_msg=call)


@each(PROVED)
def test_snapshots_of_the_proved_tunings_play_on_as_they_did(path):
    learner = glb_fast.load(path)
    expected = record_of(path)
    assert frozen_play.play(learner) == expected["next choices"]
    np.testing.assert_allclose(learner.theta, expected["next theta"], rtol=1e-10, atol=1e-12)


def noise_of(learner):
    """The deviation of a lesson's reward, over what its family alone would give."""
    return {"gaussian": 10, "poisson": 1.5}.get(learner.family, 1)


def deviations_from(learner, theta):
    """The most that any logit differs under theta, in the learner's posterior deviations."""
    size = learner.precision.shape[-1]
    gaps = (theta - learner.theta).reshape(-1, size)
    precisions = learner.precision.reshape(-1, size, size)
    return np.sqrt(np.einsum("mi,mij,mj->m", gaps, precisions, gaps).max()) / noise_of(learner)


def fresh_like(learner):
    shape = {name: getattr(learner, name) for name in ("arms", "payoffs", "size") if hasattr(learner, name)}
    if isinstance(learner, glb_fast.GLBOMD | glb_fast.ContextualBandit):
        shape["family"] = learner.family
    return type(learner)(learner.dim, **shape, **learner.options)


# The one left out had rewards of 0 and 1, to which a lesson's 50 is news.
@each([path for path in LINEAR if path != RELEASED / "v1" / "ContextualBandit-forgetting.glb"])
def test_the_first_update_of_a_practical_learner_moves_it_little(path):
    saved = glb_fast.load(path)
    learner = glb_fast.load(path)
    learner.update(*next(frozen_play.lessons(learner, 1, seed=4)))
    assert 0 < deviations_from(saved, learner.theta) < (0.5 if saved.rounds >= 60 else 1)


def misfit(learner, path):
    """Teaches 60 lessons, and compares with Bayes' rule on them, from the θ and precision on record.

    Gives the root mean square of θ's error, in posterior deviations, and the factor by which the worst
    coefficient's variance is off.
    """
    lessons = list(frozen_play.lessons(learner, 60, seed=4))
    for lesson in lessons:
        learner.update(*lesson)
    prior = record_of(path, ".answers.json")["theta"], record_of(path)["precision"]
    mode, precision = batch_posterior.posterior(learner, *prior, lessons)
    gap = learner.theta.ravel() - mode
    variances = np.linalg.inv(batch_posterior.one_matrix(learner.precision)).diagonal()
    ratios = variances / np.linalg.inv(precision).diagonal()
    return np.sqrt(gap @ precision @ gap / len(gap)) / noise_of(learner), max(ratios.max(), 1 / ratios.min())


def fits(learner, path):
    """Under a context's wide prior, a conjugate step is further from Bayes' rule on a normal one."""
    error, factor = misfit(learner, path)
    if isinstance(learner, glb_fast.ContextualBandit) and learner.family == "logistic":
        return error < 0.45 and factor < 2.5
    return error < 0.35 and factor < 1.5


# One that has had only a few lessons has yet to choose its prior.
@each([path for path in LINEAR if record_of(path)["rounds"] >= 60 and path in EARLIER])
def test_a_practical_learner_adds_new_lessons_to_what_it_knew(path):
    assert fits(glb_fast.load(path), path)


@each([path for path in LINEAR if record_of(path)["rounds"] >= 60 and path in EARLIER])
def test_those_bounds_catch_a_learner_that_lost_what_it_knew(path):
    assert not fits(fresh_like(glb_fast.load(path)), path)


@each(LINEAR)
def test_a_practical_learner_goes_on_to_a_fresh_ones_fit(path):
    learner = glb_fast.load(path)
    fresh = fresh_like(learner)
    earlier = learner.rounds
    for lesson in frozen_play.lessons(learner, 8000, seed=4):
        learner.update(*lesson)
        fresh.update(*lesson)
    assert deviations_from(fresh, learner.theta) < (1 if earlier else 1e-9)
    if learner.half_life or learner.changes or fresh.changes:
        return  # the variances then show the prior that each was given, or what one of them has dropped
    variances, expected = (np.linalg.inv(each.precision).diagonal(0, -2, -1) for each in (learner, fresh))
    np.testing.assert_allclose(variances, expected, rtol=0.1)


@each(MAPPED)
def test_records_and_landmarks_keep_what_they_knew_through_new_lessons(path):
    learner = glb_fast.load(path)
    for lesson in frozen_play.lessons(learner, 3, seed=4):
        learner.update(*lesson)
    before = record_of(path, ".answers.json")
    after = frozen_play.answers(learner)
    widths = np.ptp(before["interval"], axis=0)
    moves = np.abs(np.subtract(after["predict"], before["predict"])) / widths
    assert 0 < moves.max() < 0.25
    assert np.mean(np.ptp(after["interval"], axis=0) / widths) == pytest.approx(1, abs=0.25)


def predicted_and_true(learner, lesson):
    """The mean reward of a lesson's arm, by the learner and by the rule that drew the lesson."""
    context, arm = lesson[:2]
    if isinstance(learner, glb_fast.RecordBandit):
        return learner.predict(context, [arm])[0], expit(arm["amount"])
    row = learner.arms.index(arm)
    return learner.predict(context)[row], expit([2, -2][row] * context[0])


@each(MAPPED)
def test_records_and_landmarks_go_on_towards_the_true_means(path):
    learner = glb_fast.load(path)
    learner.half_life = None  # or it would never know more than a few dozen lessons
    for lesson in frozen_play.lessons(learner, 20_000, seed=4):
        learner.update(*lesson)
    unseen = frozen_play.lessons(learner, 300, seed=5)
    predicted, true = np.transpose([predicted_and_true(learner, lesson) for lesson in unseen])
    assert np.abs(predicted - true).mean() < 0.6 * np.abs(true.mean() - true).mean()


def sections_of(snapshot):
    """Tags and their contents, by the layout in the manual."""
    sections = {}
    rest = snapshot[20:-4]
    while rest:
        tag, size = struct.unpack_from("<4sQ", rest)
        assert len(rest) >= 12 + size
        sections[tag.decode()] = rest[12 : 12 + size]
        rest = rest[12 + size :]
    return sections


def assembled(sections):
    body = b"".join(struct.pack("<4sQ", tag.encode(), len(part)) + part for tag, part in sections)
    return resealed(struct.pack("<8sIQ", b"GLBFAST\0", 3, 24 + len(body)) + body + bytes(4))


@each([path for path in FROZEN if path.read_bytes()[8] == glb_fast.GLBOMD(1).to_bytes()[8]])
def test_a_snapshot_of_the_present_format_is_saved_again_with_every_section(path):
    """So the parts that show in no answer, such as the features' statistics, were loaded too."""
    saved_again = sections_of(glb_fast.load(path).to_bytes())
    for tag, part in sections_of(path.read_bytes()).items():
        assert saved_again[tag] == part, tag


def test_the_layout_is_as_documented(driver):
    learner = driver.trained()
    learner.metadata = "café"
    sections = sections_of(learner.to_bytes())
    assert assembled(sections.items()) == learner.to_bytes()
    header = (Path(__file__).parents[2] / "cpp/include/glb_fast/snapshot/sections.hpp").read_text("utf-8")
    rows = re.findall(r"^//   ([A-Za-z]{4})  (with landmarks|of records|dense)?", header, re.MULTILINE)
    assert list(sections) == [tag for tag, whose in rows if whose in ("", "dense")]
    assert list(sections_of(drivers.CURVED.trained().to_bytes())) == [
        tag for tag, whose in rows if whose != "of records"
    ]
    assert list(sections_of(drivers.RECORDS.trained().to_bytes())) == [
        tag for tag, whose in rows if whose in ("", "of records")
    ]
    assert sections["BLUE"][:9] == struct.pack("<Bq", drivers.ALL.index(driver), 3)
    assert sections["TALY"].startswith(struct.pack("<q5sq", 5, "café".encode(), 30))


@pytest.mark.parametrize("size", [0, 5, 200_000])
@drivers.every_learner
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
        for fault in [], [(tag, part)] * 2, [(tag, part + b"\0")], [(tag, part[:-1])]:
            with pytest.raises(ValueError, match="cannot read the snapshot"):
                glb_fast.from_bytes(assembled([*known[:at], *fault, *known[at + 1 :]]))


@each(EARLIER)
def test_an_earlier_format_is_saved_as_the_present_one_and_loses_nothing(path):
    learner = glb_fast.load(path)
    snapshot = learner.to_bytes()
    assert path.read_bytes()[8] < snapshot[8] == 3
    reloaded = glb_fast.from_bytes(snapshot)
    assert reloaded.to_bytes() == snapshot
    for name in "options", "rounds", "metadata", "guaranteed", "alarms", "precision":
        np.testing.assert_equal(getattr(reloaded, name, None), getattr(learner, name, None))
    assert frozen_play.answers(reloaded) == frozen_play.answers(learner)
    for lesson in frozen_play.lessons(learner, 20, seed=4):
        learner.update(*lesson)
        reloaded.update(*lesson)
    assert reloaded.to_bytes() == learner.to_bytes()


@drivers.every_learner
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
        (lambda good: resealed(good[:8] + b"\4" + good[9:]), "newer"),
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
