"""The prior that the features and the rewards so far call for: one under which logits are of order 1."""

import numpy as np

from glb_fast._types import Array
from glb_fast.reference._noise import Noise
from glb_fast.reference._prior import Target
from glb_fast.reference._scales import Scales
from glb_fast.reference._settings import Settings

LEVEL_VARIANCE = 4  # of the logit at the mean row
TERM_VARIANCES = {"contextual": 2.5, "dueling": 4}  # of one feature's term in a logit; otherwise 5/3


def excess_width(density: float) -> float:
    """How many times wider than a table a context is."""
    return max(1, density / 48)


def _narrowed(wide: float, settings: Settings, events: Array) -> float:
    """A variance of a context's terms. ``events`` has a row of hits and misses for each arm."""
    hits, misses = events.sum(axis=0)
    rare = 1 + (misses if settings.family == "logistic" and misses < min(8, hits) else hits)
    return min(wide, max(wide * (10 * len(events) * rare / (1 + hits + misses)) ** 2, min(1, rare / 20)))


def _context_variance(settings: Settings, scales: Scales, events: Array) -> float:
    wide = 2.5 if settings.landmarks else 20
    density = max(scales.density, 384 if scales.unit_rows else 0)  # an embedding, however short
    return min(wide / excess_width(density) ** 1.5, _narrowed(wide, settings, events))


def choose_prior(
    settings: Settings, scales: Scales, noise: Noise, events: Array, fit: Array, theta: Array
) -> Target:
    """``theta`` is the first model's estimate."""
    scales.note_lengths()
    anchor, varies = scales.mean, scales.scales2 > 0
    constant = (scales.squares == 0) & (anchor != 0)
    if settings.centres:  # the other columns are taken from their origin, so only the intercept is left
        anchor[-1], constant = 1, np.arange(len(anchor)) == len(anchor) - 1
    hold = noise.level_weight() / LEVEL_VARIANCE if anchor.any() else 0
    weight = noise.slope_weight() if constant.any() else noise.level_weight()

    # Features that are always there share the total variance, and a rare one has its own.
    total = term = TERM_VARIANCES.get(settings.kind, 5 / 3)
    if settings.kind == "contextual":
        total = _context_variance(settings, scales, events)
    shares = np.maximum(1 / term, scales.density * scales.presences / max(scales.rows, 1) / total)
    rare = events.sum(axis=0).min() < 0.02 * events.sum(axis=0).max()
    if settings.kind != "contextual" and settings.family == "logistic" and not rare:  # slopes may outgrow it
        measured = scales.presences > 0.8 * scales.rows
        fitted = np.mean(theta.reshape(-1, len(anchor)) ** 2 @ (scales.scales2 * measured))
        shares[measured] /= np.clip(3 * fitted / total, 1, 8)
    axes = weight * shares * scales.scales2

    # A feature not yet met is as worth exploring as any.
    met = list(axes[varies])
    if not settings.centres:
        met += list((noise.level_weight() * shares * anchor**2)[constant])
    axes[~varies] = min(met, default=weight)

    # The anchor holds an intercept. A constant column has room to offset all the others.
    if settings.centres:
        axes[-1] = 0
    elif constant.any():
        axes[constant] = anchor[constant] ** 2 / (
            1000 * (1 / hold + np.sum(anchor[varies] ** 2 / axes[varies]))
        )

    # MacKay's estimate of the curve's variance, from a wide start that counts for 8 coefficients.
    length2 = 8 * _narrowed(36, settings, events) + fit[0] * weight / noise.variance()
    axes[settings.curve] = weight / np.clip(length2 / (8 + fit[1]), 0.1, 64)
    return Target(axes, anchor, hold)
