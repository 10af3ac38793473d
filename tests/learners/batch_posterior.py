"""Bayes' rule for a whole batch, by Newton's method in NumPy. It shares no code with any learner."""

import numpy as np
from scipy.linalg import block_diag


def observation(learner, lesson):
    """The arguments of an update, as a matrix that takes the flat θ to logits, and the outcome of each."""
    name = type(learner).__name__
    if name == "ContextualBandit":
        context, arm, reward = lesson
        is_played = [label == arm for label in learner.arms]
        return np.kron(is_played, np.append(context, 1))[None], [reward]
    if name == "DuelingBandit":
        a, b, won = lesson
        return (a - b)[None], [won]
    if name == "MultinomialBandit":
        x, outcome = lesson
        count = len(learner.payoffs) - 1
        return np.kron(np.eye(count), x), np.arange(1, count + 1) == outcome
    if name == "AssortmentBandit":
        offered, chosen = lesson
        return np.array(offered), [row == chosen for row in range(len(offered))]
    x, reward = lesson
    return x[None], [reward]


def moments(family, logits):
    """The outcomes' mean and covariance, at a dispersion of 1."""
    if family == "gaussian":
        return logits, np.eye(1)
    odds = np.exp(logits)
    if family == "poisson":
        return odds, np.diag(odds)
    chances = odds / (1 + odds.sum())
    return chances, np.diag(chances) - np.outer(chances, chances)


def one_matrix(precision):
    """A contextual bandit has a block for each arm."""
    return block_diag(*precision) if np.ndim(precision) == 3 else np.asarray(precision)


def posterior(learner, theta, precision, lessons):
    """The mode and the precision there, from a normal prior. `learner` gives only the model's form."""
    half_life = learner.options["half_life"]
    discount = 0.5 ** (1 / half_life) if half_life else 1
    weights = discount ** np.arange(len(lessons))[::-1]
    observations = [observation(learner, lesson) for lesson in lessons]
    prior_mean = np.ravel(theta)
    prior_precision = discount ** len(lessons) * one_matrix(precision)
    mode = prior_mean
    for _ in range(200):
        gradient = prior_precision @ (prior_mean - mode)
        hessian = prior_precision.copy()
        for weight, (rows, outcomes) in zip(weights, observations, strict=True):
            mean, covariance = moments(learner.family, rows @ mode)
            gradient += weight * rows.T @ (outcomes - mean)
            hessian += weight * rows.T @ covariance @ rows
        step = np.linalg.solve(hessian, gradient)
        mode = mode + step / max(1, np.linalg.norm(step))
        if np.linalg.norm(step) < 1e-9:
            return mode, hessian
    raise AssertionError("Newton's method did not converge")
