"""Sizes at which quadratic work would take minutes. bench/speed/ratios.py times their growth."""

import drivers
import numpy as np
import pytest

import glb_fast


def test_arms_can_be_added_up_to_the_limit():
    learner = glb_fast.ContextualBandit(2, 1, radius=0, regularization=1)
    for label in range(1, 100_000):
        learner.add_arm(f"arm {label}")
    with pytest.raises(ValueError, match="at most 100000"):
        learner.add_arm("too many")
    learner.update([1, 0], "arm 77777", 1)
    assert learner.select([1, 0]) == learner.arms[77_777] == "arm 77777"
    assert len(learner.arms) == 100_000


def test_probabilities_over_a_smooth_grid_are_those_of_select():
    """Every arm near the best is the best for some radius."""
    learner = drivers.SHARED.trained(dim=2)
    angles = np.linspace(0, 2 * np.pi, 100_000, endpoint=False)
    grid = learner.prepare(np.column_stack([np.cos(angles), np.sin(angles)]))
    chances = learner.probabilities(grid)
    assert chances.sum() == pytest.approx(1)
    frequencies = np.bincount([learner.select(grid) for _ in range(400)], minlength=len(grid)) / 400
    assert np.abs(np.cumsum(frequencies - chances)).max() < 0.1
