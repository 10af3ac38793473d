import numpy as np
import pytest

from glb_fast.offline import Log, evaluate, report
from glb_fast.offline._report import Standings


def uniform_log(rates, rounds, rng):
    arms = rng.integers(len(rates), size=rounds)
    return Log(arms, arms, rng.random(rounds) < np.take(rates, arms), np.full(rounds, 1 / len(rates)))


def looks(log, every):
    standings = Standings()
    for start in range(0, len(log), every):
        standings.add(log[start : start + every])
        yield standings.report()


def test_hand_worked_means():
    """Arm a has weights 2 and 4, with rewards 1 and 0."""
    result = report(Log([None] * 3, ["a", "b", "a"], [1, 1, 0], [0.5, 0.5, 0.25]))
    assert [(name, arm.rounds, arm.value) for name, arm in result.arms.items()] == [
        ("b", 1, 1),
        ("a", 2, pytest.approx(1 / 3)),
    ]
    assert (result.winner, result.arms["a"].low, result.arms["a"].high) == (None, 0, 1)


@pytest.mark.parametrize("rates", [[0.05, 0.05], [0.5] * 4])
def test_peeking_finds_no_winner_between_equal_arms_and_intervals_keep_covering(rates):
    rng, errors = np.random.default_rng(0), 0
    for _ in range(40):
        results = list(looks(uniform_log(rates, 5000, rng), 250))
        missed = any(
            not arm.low <= rates[0] <= arm.high for result in results for arm in result.arms.values()
        )
        errors += missed or any(result.winner is not None for result in results)
    assert errors <= 2


def test_a_small_real_difference_is_found():
    rng = np.random.default_rng(1)
    assert [report(uniform_log([0.05, 0.07], 40_000, rng)).winner for _ in range(20)] == [1] * 20


def test_the_leader_must_beat_every_rival():
    assert report(uniform_log([0.1, 0.5, 0.5], 20_000, np.random.default_rng(2))).winner is None


def test_an_adaptive_log_is_weighted_by_propensity():
    """The worse arm gets the traffic while everyone clicks more, so its raw rate is the higher."""
    rng, busy = np.random.default_rng(3), np.arange(60_000) < 30_000
    chance = np.where(busy, 0.1, 0.9)  # of arm 1
    arms = (rng.random(60_000) < chance).astype(int)
    clicks = rng.random(60_000) < np.where(busy, 0.3, 0.05) + 0.05 * arms
    assert clicks[arms == 0].mean() > clicks[arms == 1].mean()
    result = report(Log(arms, arms, clicks, np.where(arms, chance, 1 - chance)))
    assert (result.winner, result.warnings) == (1, [])
    assert result.arms[1].low < 0.225 < result.arms[1].high


def test_no_winner_is_named_if_arms_served_different_rounds():
    """Keen users always get arm 1, which is no better."""
    rng = np.random.default_rng(4)
    keen = rng.integers(2, size=5000)
    result = report(Log(keen, keen, rng.random(5000) < 0.1 + 0.5 * keen, np.ones(5000)))
    assert result.winner is None
    assert "no chance in some rounds" in result.warnings[0]


def test_rewards_in_any_range_give_the_same_report():
    log = uniform_log([0.2, 0.4], 2000, np.random.default_rng(5))
    moved = Log(log.contexts, log.arms, 30 * log.rewards - 10, log.propensities)
    plain, given, guessed = report(log), report(moved, reward_range=(-10, 20)), report(moved)
    assert given.arms[0].estimate[:3] == pytest.approx([30 * end - 10 for end in plain.arms[0].estimate[:3]])
    assert (given.winner, given.warnings) == (1, [])
    assert "taken to lie from -10 to 20" in guessed.warnings[0]


def test_actions_are_named_by_id_and_a_slate_counts_by_its_first_slot():
    offer = [{"id": "a", "price": 2}, {"colour": "red"}]
    result = report(
        Log([None] * 4, [0, 1, 1, 0], [1, 1, 0, 0], [0.5, 1, 0.5, 1], actions=[offer] * 4, slots=[0, 1, 0, 1])
    )
    assert {name: arm.value for name, arm in result.arms.items()} == {"a": 1, '{"colour": "red"}': 0}


def test_an_arm_added_after_a_bad_spell_does_not_win():
    rng, spells = np.random.default_rng(0), []
    for rounds, chances, rate in (20_000, [0.99, 0.01], 0.02), (180_000, [0.01, 0.495, 0.495], 0.5):
        arms = rng.choice(len(chances), rounds, p=chances)
        spells.append(Log(arms, arms, rng.random(rounds) < rate, np.take(chances, arms)))
    result = report(spells)
    assert result.winner is None
    assert "no chance" in result.warnings[0]


def even_split(rng, rounds, rates):
    arms = rng.integers(len(rates), size=rounds)
    return arms, rng.random(rounds) < np.take(rates, arms), np.full(rounds, 1 / len(rates))


def log_of(arms, rewards, propensities, **more):
    return Log([None] * len(arms), arms, rewards, propensities, **more)


@pytest.mark.parametrize(("rounds", "rate"), [(3000, 0.5), (20_000, 0.2), (100_000, 0.05)])
def test_lost_rows_make_no_winner(rounds, rate):
    rng = np.random.default_rng(0)
    for _ in range(20):
        arms, clicks, propensities = even_split(rng, rounds, [rate, rate])
        kept = (arms == 0) | clicks | (rng.random(rounds) > 1 / 6)
        assert report(log_of(arms[kept], clicks[kept], propensities[kept])).winner is None


@pytest.mark.parametrize("count", [2, 3])
def test_an_interval_covers_the_rounds_in_which_an_arm_hardly_had_a_chance(count):
    rng = np.random.default_rng(0)
    for _ in range(20):
        arms, clicks, propensities = even_split(rng, 4000, [0.1] * count)
        arms[:400] = rng.integers(1, count, size=400)  # where arm 0 would always be clicked
        propensities[:400] = 0.9995 / (count - 1)
        first = report(log_of(arms, clicks, propensities)).arms[0]
        assert first.low < 0.19 < first.high < 0.4


def test_a_thinned_row_counts_for_those_that_were_dropped():
    log = log_of(["a", "a", "b", "b"], [1, 0, 1, 0], [0.5] * 4, weights=[3, 1, 1, 3])
    assert [arm.value for arm in report(log).arms.values()] == [0.75, 0.25]
    estimates = evaluate(lambda _: [1, 0], log.replace(labels=["a", "b"])).estimates
    assert [estimates[method].value for method in ("logged", "ips", "snips")] == [0.5, 0.75, 0.75]


def test_of_many_arms_the_table_shows_those_with_evidence():
    arms = [f"once{n}" for n in range(1200)] + ["x" * 100_000] * 500 + ["Banner", "banner"]
    result = report(log_of(arms, [1] * 1450 + [0] * 252, [1 / 2000] * 1200 + [0.3] * 500 + [0.001] * 2))
    assert len(result.table()) < 3000
    assert "xxx…xxx" in result.table()
    assert any("'Banner' and 'banner'" in warning for warning in result.warnings)
