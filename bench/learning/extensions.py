"""How well the learners beyond one reward do, with default options.

    python -m bench.learning.extensions [--quick] [--seeds N] [--first-seed N]

A quick run fails if a figure is over its limit.
"""

import numpy as np

import glb_fast
from bench.shared.command import make_parser
from bench.shared.limits import Limit, enforce
from bench.shared.tables import data_folder, read
from glb_fast import mdp
from glb_fast.environments import Assortments, Duels, MultinomialArms, on_sphere


def football_log_loss(half_life: float | None) -> float:
    """On decided matches since 2000, each predicted before it is learned."""
    matches = read("football_results")
    teams, sides = np.unique([matches["home_team"], matches["away_team"]], return_inverse=True)
    one_hot = np.eye(len(teams) + 1)  # the last feature is playing at home
    bandit = glb_fast.DuelingBandit(len(one_hot), half_life=half_life)
    margins = matches["home_score"] - matches["away_score"]
    losses = []
    for match in np.flatnonzero(margins):
        home, away = one_hot[sides.reshape(2, -1)[:, match]]
        home = home + one_hot[-1] * (not matches["neutral"][match])
        if matches["date"][match] >= "2000":
            chance = bandit.predict(home, away)
            losses.append(-np.log(chance if margins[match] > 0 else 1 - chance))
        bandit.update(home, away, margins[match] > 0)
    return float(np.mean(losses))


def query_against_random(seed: int, labels: int) -> list[float]:
    """The mean error of P(a beats b) on new pairs, after labelling one pair of each pool of 30."""
    errors = []
    for active in True, False:
        rng = np.random.default_rng(seed)
        theta = on_sphere(rng, 20, 5.0)
        bandit = glb_fast.DuelingBandit(20)
        for _ in range(labels):
            pool = on_sphere(rng, (30, 20))
            a, b = pool[list(bandit.query(pool) if active else (0, 1))]
            bandit.update(a, b, (a - b) @ theta > rng.logistic())
        left, right = on_sphere(rng, (2, 2000, 20))
        errors.append(np.abs(bandit.predict(left, right) - 1 / (1 + np.exp((right - left) @ theta))).mean())
    return errors


def late_share_of_best(seed: int, rounds: int) -> list[float]:
    """In the last sixth of the rounds: a multinomial learner, and an assortment learner."""
    rng = np.random.default_rng(seed)
    payoffs = [0, 0.3, 1]
    outcomes = MultinomialArms(on_sphere(rng, (30, 4)), on_sphere(rng, (2, 4), 2.0), payoffs)
    shop = Assortments(on_sphere(rng, (12, 4)), on_sphere(rng, 4, 2.0), 3, rng.uniform(0.2, 1, 12))
    games = [
        (glb_fast.MultinomialBandit(4, payoffs, seed=seed), outcomes, outcomes.means.max()),
        (glb_fast.AssortmentBandit(4, 3, seed=seed), shop, shop.expected_revenue(shop.best)),
    ]
    return [
        1 - glb_fast.simulate(bandit, game, rounds, seed).regret[-rounds // 6 :].mean() / best
        for bandit, game, best in games
    ]


def duel_regrets(seed: int, rounds: int) -> list[float]:
    """In the first half of the rounds, in the second, and of uniform play in either."""
    rng = np.random.default_rng(seed)
    game = Duels(on_sphere(rng, (50, 10)), on_sphere(rng, 10, 3.0))
    regret = glb_fast.simulate(glb_fast.DuelingBandit(10, seed=seed), game, rounds, seed).regret
    rewards = game.arms @ game.theta
    return [*regret.reshape(2, -1).sum(1), rounds / 2 * (rewards.max() - rewards.mean())]


def region_regrets(seed: int, rounds: int) -> list[float]:
    """Per round in the second half, as a share of the best reward: on a ball, and on a box."""
    shares = []
    for region, dual_norm in (glb_fast.Ball(1), 2), (glb_fast.Box(-1, 1), 1):
        rng = np.random.default_rng(seed)
        theta = on_sphere(rng, 5, 2.0)
        bandit = glb_fast.GLBOMD(5, "gaussian")
        means = []
        for _ in range(rounds):
            x = bandit.maximize(region)
            means.append(x @ theta)
            bandit.update(x, means[-1] + rng.normal())
        shares.append(1 - np.mean(means[rounds // 2 :]) / np.linalg.norm(theta, dual_norm))
    return shares


def river_regret(seed: int, episodes: int, scale: float) -> float:
    river, theta = mdp.river_swim(hard=True)
    return mdp.episode_regrets(
        mdp.OptimisticAgent(river, confidence_scale=scale), theta, episodes, seed
    ).sum()


def main() -> None:
    parser = make_parser(__doc__, quick="10 seeds and no football, held to limits")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + (10 if arguments.quick else arguments.seeds))

    if data_folder() and not arguments.quick:
        print(
            f"Football log loss: {football_log_loss(2000):.4f}; no forgetting {football_log_loss(None):.4f}"
        )
    active, random = np.mean([query_against_random(seed, 300) for seed in seeds], axis=0)
    print(f"Error of the preference model: {active:.4f} from query, {random:.4f} from random pairs")
    first, second, uniform = np.mean([duel_regrets(seed, 4000) for seed in seeds], axis=0)
    print(f"Dueling regret: {first:.1f} in the first half, {second:.1f} in the second")
    multinomial, assortment = np.mean([late_share_of_best(seed, 6000) for seed in seeds], axis=0)
    print(f"Late share of the best: multinomial {multinomial:.2%}, assortment {assortment:.2%}")
    ball, box = np.mean([region_regrets(seed, 1000) for seed in seeds], axis=0)
    print(f"Late regret over the best reward: {ball:.1%} on a ball, {box:.1%} on a box")
    regrets = [river_regret(seed, 200, 1) for seed in seeds]
    greedy = river_regret(seeds[0], 200, 0)
    print(
        f"Hard RiverSwim regret: mean {np.mean(regrets):.2f}, worst {max(regrets):.2f}; greedy {greedy:.1f}"
    )
    if arguments.quick:
        enforce(
            [
                Limit("The error from query over that from random pairs", active / random, 0.92),
                Limit("Dueling regret in the second half over uniform play's", second / uniform, 0.1),
                Limit("The multinomial learner's late regret over the best reward", 1 - multinomial, 0.03),
                Limit("The assortment learner's late regret over the best reward", 1 - assortment, 0.02),
                Limit("Late regret over the best reward on a ball", ball, 0.12),
                Limit("Late regret over the best reward on a box", box, 0.1),
                Limit("Hard RiverSwim regret over a greedy agent's", np.mean(regrets) / greedy, 0.2),
            ]
        )


if __name__ == "__main__":
    main()
