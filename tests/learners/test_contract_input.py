"""The contract on input: a clear error and an unchanged learner, or the same result as clean input."""

import gc
from contextlib import contextmanager

import drivers
import numpy as np
import pytest

import glb_fast


@pytest.fixture(params=[*drivers.ALL, drivers.CURVED], ids=drivers.name_of)
def driver(request):
    return request.param


@contextmanager
def refused(learner, error, match):
    """A snapshot holds everything, so equal bytes mean that nothing moved, the random stream included."""
    before = learner.to_bytes()
    with pytest.raises(error, match=match):
        yield
    assert learner.to_bytes() == before


def test_every_public_learner_has_a_driver():
    learners = {name for name in glb_fast.__all__ if hasattr(getattr(glb_fast, name), "update")}
    assert learners == {driver.name for driver in [*drivers.ALL, drivers.RECORDS]}


@pytest.mark.parametrize("explore", ["ucb", "thompson"])
@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf, 1e200, 2e50])
def test_poison_is_refused(driver, poison, explore):
    learner, arms = driver.trained(explore=explore), np.ones((40, 3))
    arms[0, 1] = poison
    for call in driver.select, driver.scores:
        with refused(learner, ValueError, "(arms|context) must be finite"):
            call(learner, arms)
    with refused(learner, ValueError, "must be finite"):
        driver.update(learner, arms[0], 1)
    with refused(learner, ValueError, "weight must be finite"):
        driver.update(learner, arms[1], 1, poison)
    with refused(learner, (ValueError, TypeError), "reward|outcome|chosen"):
        driver.update(learner, arms[1], poison)


@drivers.every_learner
def test_feedback_out_of_range_is_refused(driver):
    learner = driver.trained()
    for feedback in -1, driver.outcomes:
        with refused(learner, ValueError, "reward|outcome|chosen"):
            driver.update(learner, np.ones(3), feedback)
    with refused(learner, ValueError, "weight"):
        driver.update(learner, np.ones(3), 1, -1)


def test_a_negative_count_is_refused():
    learner = glb_fast.GLBOMD(1, "poisson")
    with refused(learner, ValueError, "reward must not be negative, got -3"):
        learner.update([1], -3)


@drivers.every_learner
def test_a_weight_of_zero_skips_the_update(driver):
    learner = driver.trained()
    before = learner.to_bytes()
    driver.update(learner, np.ones(3), 1, 0)
    assert learner.to_bytes() == before


@drivers.every_learner
def test_a_batch_equals_a_loop(driver, rng):
    rows, feedback, weights = (
        rng.normal(size=(100, 3)),
        rng.integers(driver.outcomes, size=100),
        rng.random(100),
    )
    batched, looped = driver.make(), driver.make()
    driver.update_many(batched, rows, feedback, weights)
    for observation in zip(rows, feedback, weights, range(100), strict=True):
        driver.update(looped, *observation)
    assert batched.to_bytes() == looped.to_bytes()
    assert batched.rounds == 100


@pytest.mark.parametrize("column", [0, 1, 2])
@drivers.every_learner
def test_a_batch_is_all_or_nothing(driver, column, rng):
    learner = driver.trained(half_life=50)
    batch = rng.normal(size=(100, 3)), np.ones(100, int), np.ones(100)
    batch[column][57] = [np.inf, driver.outcomes, -1][column]
    with refused(learner, ValueError, "row 57"):
        driver.update_many(learner, *batch)


@pytest.mark.parametrize(
    ("arm", "error"), [(4, KeyError), (-1, KeyError), ("0", KeyError), (1.5, TypeError), (1.0, TypeError)]
)
def test_an_unknown_arm_is_refused(arm, error):
    learner, arms = glb_fast.ContextualBandit(1, 4), [0] * 100
    arms[57] = arm
    with refused(learner, error, "arm"):
        learner.update([1], arm, 1)
    with refused(learner, error, "row 57"):
        learner.update_many(np.ones((100, 1)), arms, np.ones(100))


def test_shapes_are_never_guessed(driver):
    learner = driver.trained()
    for x in np.ones((3, 3)), np.ones((1, 3)), np.ones((3, 1)), np.ones(2), np.ones(4), np.float64(1):
        with refused(learner, ValueError, "must (be|have)"):
            driver.update(learner, x, 1)
    for arms in np.ones(3), np.ones((3, 5)), np.ones((3, 3, 3)):
        with refused(learner, ValueError, "(arms|items|context) must"):
            driver.select(learner, arms)


def test_batch_shapes_must_agree(driver):
    learner, rows = driver.trained(), np.ones((3, 3))
    nested = (
        TypeError if driver is drivers.ASSORTMENT else ValueError
    )  # whose `chosen` is a list, not an array
    for feedback, error in (np.ones((3, 1), int), nested), (np.ones(4, int), ValueError):
        with refused(learner, error, "(rewards|outcomes|chosen) must"):
            driver.update_many(learner, rows, feedback)
    with refused(learner, ValueError, "weights must have 3 entries"):
        driver.update_many(learner, rows, [1, 1, 1], [1, 1])
    with refused(learner, ValueError, "two-dimensional"):
        driver.update_many(learner, rows[0], [1, 1, 1])


@pytest.mark.parametrize("rows", [[], np.empty((0, 3))])
@drivers.every_learner
def test_an_empty_batch_changes_nothing(driver, rows):
    learner = driver.trained()
    before = learner.to_bytes()
    driver.update_many(learner, rows, [])
    assert learner.to_bytes() == before


def test_one_feature_is_enough(driver):
    learner = driver.trained(dim=1)
    assert learner.rounds == 30
    assert np.isfinite(driver.scores(learner, np.ones((2, 1)))).all()


def packed(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = values
    return records["value"]


def misaligned(values):
    shifted = np.zeros(values.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(values.shape)
    shifted[:] = values
    return shifted


def read_only(values):
    values.flags.writeable = False
    return values


FORMS = {
    "reversed": lambda values: values[::-1, ::-1],
    "every other": lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    "fortran": np.asfortranarray,
    "one row": lambda values: values[3:4],
    "broadcast": lambda values: np.broadcast_to(values[0], values.shape),
    "read-only": read_only,
    "packed": packed,
    "misaligned": misaligned,
    "int64": lambda values: (5 * values).astype(np.int64),
    "bool": lambda values: values > 0,
    "float32": lambda values: values.astype(np.float32),
    "big-endian": lambda values: values.astype(">f8"),
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_layout_or_real_dtype_reads_like_a_clean_copy(driver, form, rng):
    odd = FORMS[form](rng.normal(size=(40, 5)))
    clean = np.array(odd, dtype=np.float64, order="C")
    results = []
    for arms in odd, clean.copy():
        learner = driver.trained(dim=5)
        driver.update(learner, arms[0], 1)
        driver.update_many(learner, arms, np.ones(len(arms), int))
        if driver is drivers.ASSORTMENT:  # whose driver copies `x` into an offer
            learner.update(arms[:3], 0)
            learner.update_many([arms[:2], arms[:3]], [None, 0])
        results.append(
            (driver.select(learner, arms), driver.scores(learner, arms).tolist(), learner.to_bytes())
        )
    assert results[0] == results[1]
    assert np.array_equal(odd, clean)


@pytest.mark.parametrize("value", [1 + 0j, "1", None])
def test_other_dtypes_are_refused(driver, value):
    learner, arms = driver.trained(), np.full((2, 3), value)
    with refused(learner, TypeError, "real numbers"):
        driver.select(learner, arms)
    with refused(learner, TypeError, "real numbers"):
        driver.update(learner, arms[0], 1)
    with refused(learner, TypeError, "weight"):
        driver.update(learner, np.ones(3), 1, value)


def test_masked_values_are_refused(driver):
    learner = driver.trained()
    with refused(learner, ValueError, "masked"):
        driver.select(learner, np.ma.masked_equal(np.eye(3), 1))


def test_ragged_arms_are_refused():
    with pytest.raises(ValueError, match="arms must be a rectangular array"):
        glb_fast.GLBOMD(2).select([[1, 2], [3]])


def test_arrays_outlive_the_learner_and_the_learner_its_input(driver):
    learner, twin, x = driver.trained(), driver.trained(), np.ones(3)
    returned = [learner.theta, learner.precision, driver.scores(learner, np.eye(3))]
    copies = [array.copy() for array in returned]
    driver.update(learner, x, 1)
    driver.update(twin, x.copy(), 1)
    x[:] = np.nan
    learner.theta[:] = np.nan
    assert learner.to_bytes() == twin.to_bytes()
    if isinstance(driver, drivers.Contextual):
        learner.add_arm("new")
    del learner
    gc.collect()
    assert all(map(np.array_equal, returned, copies))


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ("regularization", [0, -1, np.nan, np.inf, "1"]),
        ("norm_bound", [0, -1, np.nan]),
        ("step_size", [0, np.inf]),
        ("dispersion", [0, np.nan]),
        ("radius", [-1, np.nan]),
        ("confidence_scale", [-1, np.inf, None]),
        ("delta", [0, 1, np.nan]),
        ("epsilon", [-0.1, 1.1, np.nan]),
        ("half_life", [0, 0.5, np.nan]),
        ("seed", [-1, 1.5, 2**64]),
        ("tuning", ["best", None, "theorem", "certified"]),  # the last two lack a norm bound
        ("explore", ["greedy"]),
        ("family", ["binomial"]),
        ("alpha", [1]),
    ],
)
def test_bad_options_are_refused_by_name(driver, option, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=option):
            driver.make(**{option: value})


@pytest.mark.parametrize(
    ("driver", "options", "name"),
    [
        (drivers.DUELING, {"epsilon": 0.1}, "epsilon"),
        (drivers.DUELING, {"family": "poisson"}, "family"),
        (drivers.ASSORTMENT, {"epsilon": 0.1}, "epsilon"),
        (drivers.MULTINOMIAL, {"dispersion": 2}, "dispersion"),
        (drivers.MULTINOMIAL, {"tuning": "certified", "norm_bound": 1}, "certified"),
        (drivers.SHARED, {"tuning": "certified", "norm_bound": 1, "step_size": 2}, "step_size"),
        (drivers.SHARED, {"family": "poisson", "norm_bound": 701}, "norm_bound"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(driver, options, name):
    with pytest.raises(ValueError, match=name):
        driver.make(**options)


def test_sizes_past_the_limits_are_refused(driver):
    for dim in -1 if driver is drivers.CONTEXTUAL else 0, -1, 4097, 10**12:
        with pytest.raises(ValueError, match="dim must be at"):
            driver.make(dim)
    with pytest.raises(TypeError, match="dim"):
        driver.make(2.5)
    if not isinstance(driver, drivers.Contextual):
        with pytest.raises(ValueError, match="at most 100000000"):
            driver.make().select(np.broadcast_to(np.ones(3), (10**10, 3)))
        with pytest.raises(ValueError, match="at least one arm"):
            driver.make().select(np.empty((0, 3)))


@pytest.mark.parametrize(
    ("dim", "arms", "message"),
    [
        (2, 10**9, "at most 100000"),
        (2, range(10**9), "at most 100000"),
        (4096, 1000, "state in bytes"),
        (2, [], "at least 1"),
        (2, ["a", "a"], "'a' twice"),
        (2, "ab", "list of labels"),
        (2, ["x" * 5000], "at most 4096"),
    ],
)
def test_bad_arm_lists_are_refused(dim, arms, message):
    with pytest.raises((ValueError, TypeError), match=message):
        glb_fast.ContextualBandit(dim, arms)
