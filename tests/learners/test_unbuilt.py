"""An object whose constructor failed, or never ran, raises where it is used."""

import copy
import inspect
import pickle
import traceback

import numpy as np
import pytest

import glb_fast


def unbuilt(cls):
    return cls.__new__(cls)


def test_a_traceback_can_show_the_locals_of_a_failed_constructor(driver):
    with pytest.raises(ValueError, match="epsilon") as caught:
        driver.make(epsilon=7)
    report = traceback.TracebackException.from_exception(caught.value, capture_locals=True)
    assert f"self = <{driver.name}: not built>" in "".join(report.format())


def test_every_public_member_of_an_unbuilt_learner_raises(driver):
    learner = unbuilt(getattr(glb_fast, driver.name))
    names = [name for name in dir(learner) if not name.startswith("_")]
    assert {"theta", "select", "update", "save"} < set(names)
    for name in names:
        member, errors = inspect.getattr_static(learner, name), []
        for count in range(5):  # one of these is its number of arguments
            with pytest.raises(TypeError) as caught:
                getattr(learner, name)(*[glb_fast.Ball(1) if name == "maximize" else [0]] * count)
            errors.append(str(caught.value))
        assert any("never built" in error for error in errors), name
        if isinstance(member, property) and member.fset:
            with pytest.raises(TypeError, match="never built"):
                member.fset(learner, 1)


def test_an_unbuilt_learner_cannot_be_copied_or_merged(driver):
    learner, good = unbuilt(getattr(glb_fast, driver.name)), driver.make()
    for use in (
        copy.copy,
        pickle.dumps,
        lambda x: glb_fast.merge([good, x]),
        lambda x: glb_fast.merge([good], x),
    ):
        with pytest.raises(TypeError, match="never built"):
            use(learner)


def test_a_learner_is_built_once(driver):
    learner = unbuilt(getattr(glb_fast, driver.name))
    with pytest.raises(ValueError, match="dim"):
        learner.__init__(-1, *driver.shape)
    learner.__init__(3, *driver.shape)
    with pytest.raises(TypeError, match="built already"):
        learner.__init__(5, *driver.shape)
    assert learner.dim == 3


def test_an_unbuilt_arm_set_raises():
    arms, learner = unbuilt(glb_fast.ArmSet), glb_fast.GLBOMD(3)
    assert "ArmSet" in repr(arms)
    for use in (
        len,
        list,
        lambda x: x[0],
        copy.copy,
        pickle.dumps,
        learner.select,
        learner.scores,
        learner.prepare,
    ):
        with pytest.raises(TypeError, match="never built"):
            use(arms)
    with pytest.raises(TypeError, match="prepare"):
        glb_fast.ArmSet(np.eye(3))
    with pytest.raises(TypeError, match="built already"):
        learner.prepare(np.eye(3)).__setstate__((np.eye(2),))


def test_a_method_refuses_a_self_of_another_class(driver):
    cls = getattr(glb_fast, driver.name)
    other = glb_fast.GLBOMD(3) if cls is glb_fast.ContextualBandit else glb_fast.ContextualBandit(3, 2)
    for stranger in other, glb_fast.GLBOMD(3).prepare(np.eye(3)), None:
        with pytest.raises(TypeError):
            cls.select(stranger, driver.offer(np.eye(3)))
