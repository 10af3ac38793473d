"""A small neural bandit of our own, as a rival for landmarks. It stands for no published algorithm."""

import numpy as np
from scipy.special import expit

HIDDEN = 100
BATCH = 32


class NeuralBandit:
    """One hidden layer of ReLUs, and a click's logit for each arm. It needs standardised columns.

    It keeps every round, and after each takes one step of Adam on the latest and a sample of the others. It
    plays the best arm, or with chance `exploration`/√rounds any.
    """

    def __init__(self, dim: int, arms: int, rate: float, exploration: float, seed: int) -> None:
        self.rate = rate
        self.exploration = exploration
        self.rng = np.random.default_rng(seed)
        self.layers = [
            self.rng.normal(0, dim**-0.5, (dim + 1, HIDDEN)),
            np.zeros((HIDDEN, arms)),
            np.zeros(arms),
        ]
        self.moments = [np.zeros((2, *layer.shape)) for layer in self.layers]
        self.history: list[np.ndarray] = []  # a context, 1, the arm and the reward

    def _forward(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = np.maximum(0, rows @ self.layers[0])
        return hidden, hidden @ self.layers[1] + self.layers[2]

    def select(self, context: np.ndarray) -> int:
        logits = self._forward(np.append(context, 1))[1]
        explores = self.rng.random() < self.exploration / np.sqrt(1 + len(self.history))
        return int(self.rng.integers(len(logits)) if explores else logits.argmax())

    def update(self, context: np.ndarray, arm: int, reward: float) -> None:
        self.history.append(np.append(context, (1, arm, reward)))
        steps = len(self.history)
        batch = np.array([self.history[n] for n in (-1, *self.rng.integers(steps, size=BATCH - 1))])
        rows = batch[:, :-2]
        played = (np.arange(BATCH), batch[:, -2].astype(int))
        hidden, logits = self._forward(rows)
        errors = np.zeros_like(logits)
        errors[played] = expit(logits[played]) - batch[:, -1]
        gradients = rows.T @ (errors @ self.layers[1].T * (hidden > 0)), hidden.T @ errors, errors.sum(axis=0)
        for layer, (mean, power), gradient in zip(self.layers, self.moments, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            power += 0.001 * (gradient**2 - power)
            layer -= self.rate * mean / (1 - 0.9**steps) / (np.sqrt(power / (1 - 0.999**steps)) + 1e-8)
