"""An ellipsoid with its prior, and with the watch on its coefficients."""

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._ellipsoid import Ellipsoid
from glb_fast.reference._prior import Forgetting, Prior, Target
from glb_fast.reference._settings import Settings
from glb_fast.reference._step import Step
from glb_fast.reference._surprise import Watch


class Model(Ellipsoid):
    def __init__(self, settings: Settings, target: Target, forgetting: Forgetting) -> None:
        super().__init__(settings, np.eye(settings.size))
        self.forgetting = forgetting
        self.count = 0
        self.totals: Array = np.zeros((settings.landmarks, 2))  # of weight and of weighted reward
        self.fit: Array = np.zeros(2)  # the squared length of the landmarks' θ, and how many are determined
        self.clear(target)

    def clear(self, target: Target) -> None:
        s = self.settings
        self.prior = Prior(s, target)
        self.H, self.theta, self.radius2 = (
            self.prior.held(self.forgetting),
            np.zeros(s.size),
            s.certified_radius2,
        )
        self.watch = Watch(*np.zeros((4, s.size)))

    def note_fit(self, used: slice) -> None:
        shares = 1 - np.diag(np.linalg.inv(self.H))[used] * self.prior.precisions[used]
        self.fit = np.array([np.sum(self.theta[used] ** 2), max(0, shares.sum())])

    def reset_along(self, v: Array, precision: float) -> None:
        """Drops what is known of vᵀθ, and keeps what is known of the rest."""
        known = self.H - np.outer(self.H @ v, self.H @ v) / (v @ self.H @ v)
        self.H, self.theta = known + precision * np.outer(v, v), self.theta - (v @ self.theta) * v

    def change_term(self, term: int, precision: float) -> None:
        """Of the prior. That is centred on 0, so Hθ stays as it is."""
        change = (precision - self.prior.precisions[term]) * self.prior.surpluses(self.forgetting)[term]
        self.prior.precisions[term] = precision
        self.add(self.prior.directions()[term], change, 0)

    def lay_term(self, term: int, precision: float, mean: float) -> None:
        """A term of the prior of which H holds nothing."""
        self.prior.precisions[term] = precision
        self.add(self.prior.directions()[term], precision * self.prior.surpluses(self.forgetting)[term], mean)

    def grow_older(self) -> None:
        discount = self.forgetting.discount
        self.H = discount * self.H + self.prior.top_up(self.forgetting)
        self.updates *= discount
        self.totals *= discount
        self.radius2 = discount * self.radius2 + (1 - discount) * self.settings.certified_radius2

    def reschedule(self, forgetting: Forgetting) -> None:
        self.H = self.H + self.prior.held(forgetting) - self.prior.held(self.forgetting)
        self.forgetting = forgetting

    def learn_reward(self, x: Array, reward: float, weight: float) -> Step:
        if self.settings.tuning == "certified":
            self.certified_step(x, reward, weight)
            return Step()
        if self.settings.conjugate:
            return self.conjugate_step(x, float(x @ self.theta), reward, weight)
        return self.omd_step(x, reward, weight)
