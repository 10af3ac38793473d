"""An ellipsoid with its prior, and which step each observation takes."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._ellipsoid import Ellipsoid
from glb_fast.reference._maths import mean, softmax
from glb_fast.reference._prior import Prior, Target
from glb_fast.reference._pushes import Pushes
from glb_fast.reference._settings import Settings


class Model(Ellipsoid):
    def __init__(self, settings: Settings, target: Target, age: int = 0) -> None:
        super().__init__(settings, np.eye(settings.size))
        self.age = age  # the learner's rounds, which set whose turn it is to be topped up
        self.count = 0
        self.totals: Array = np.zeros((settings.landmarks, 2))  # of weight and of weighted reward
        self.fit: Array = np.zeros(2)  # the squared length of the landmarks' θ, and how many are determined
        self.clear(target)

    def clear(self, target: Target) -> None:
        s = self.settings
        self.prior = Prior(s, target)
        self.H, self.theta, self.radius2 = self.prior.held(self.age), np.zeros(s.size), s.certified_radius2
        self.pushes = Pushes(s.size)
        self.events: Array = np.zeros(2)  # clicks and misses, or counts and exposure

    def note_fit(self, used: slice) -> None:
        shares = 1 - np.diag(np.linalg.inv(self.H))[used] * self.prior.precisions[used]
        self.fit = np.array([np.sum(self.theta[used] ** 2), max(0, shares.sum())])

    def reset_along(self, v: Array, precision: float) -> None:
        """Drops what is known of vᵀθ, and keeps what is known of the rest."""
        known = self.H - np.outer(self.H @ v, self.H @ v) / (v @ self.H @ v)
        self.H, self.theta = known + precision * np.outer(v, v), self.theta - (v @ self.theta) * v

    @contextmanager
    def changing_prior(self) -> Iterator[Prior]:
        """Priors are centred on 0, so a change to one leaves Hθ as it is."""
        before = self.prior.held(self.age)
        yield self.prior
        change = self.prior.held(self.age) - before
        self.H = self.H + change
        self.theta = self.theta - np.linalg.solve(self.H, change @ self.theta)

    def grow_older(self) -> None:
        s = self.settings
        if s.half_life:
            self.H = s.discount * self.H + self.prior.top_up(self.age)
            self.updates *= s.discount
            self.events *= s.discount
            self.totals *= s.discount
            self.radius2 = s.discount * self.radius2 + (1 - s.discount) * s.certified_radius2
        self.age += 1

    def learn_reward(self, x: Array, offset: Array, reward: float, weight: float) -> float:
        """Returns the reward's Pearson statistic. A feature at its ``offset`` counts as absent."""
        s = self.settings
        if s.family != "gaussian":
            self.events += weight * np.array([reward, 1 - reward if s.family == "logistic" else 1])
        if s.tuning == "certified":
            self.certified_step(x, reward, weight)
            return 0

        logit, conjugate = float(x @ self.theta), s.conjugate
        if conjugate and s.family == "logistic":
            total = weight > 1 and (self.pushes.repeats(x) or 0 < reward < 1)
            conjugate = total or self.pushes.call_for_conjugate_step(x - offset, weight)
            self.pushes.observe(x - offset, reward)
        elif conjugate and weight <= 1 and reward >= 100 * max(1, mean("poisson", logit)):
            conjugate = bool(self.widths(x) ** 2 < 1 / 4)  # a vague Gamma would halve so large a count
        return (
            self.conjugate_step(x, logit, reward, weight) if conjugate else self.omd_step(x, reward, weight)
        )

    def _is_heavy(self, features: Array, weight: float) -> bool:
        """Whether it is one trial with a heavy weight, and no total."""
        copies = len(features) - 1 if self.settings.kind == "multinomial" else 1
        return weight > 1 and not self.pushes.repeats(features) and int(np.count_nonzero(features)) > copies

    def learn_choice(self, features: Array, outcome: int, weight: float) -> None:
        """``features`` has a row for each outcome, and outcome 0's is zero."""
        if len(features) == 1:
            return
        s = self.settings
        if s.conjugate and len(features) == 2:
            self.learn_reward(features[1], features[0], outcome, weight)
        elif not s.conjugate or self._is_heavy(features, weight):
            self.softmax_step(features, outcome, weight)
        else:  # a click for this outcome against the rest, whose logit is linearised
            chosen, rest = features[outcome], np.delete(features, outcome, axis=0)
            logit = chosen @ self.theta - np.logaddexp.reduce(rest @ self.theta)
            self.conjugate_step(chosen - softmax(rest @ self.theta) @ rest, logit, 1, weight)
