"""Dynamic pricing: each price's margin is known, and the chance of a sale is learned."""

import numpy as np

import glb_fast

rng = np.random.default_rng(0)
prices = np.linspace(10, 49, 14)
margins = prices - 8
bandit = glb_fast.GLBOMD(dim=4, seed=0)

earned = best = 0.0
for _ in range(10_000):
    returning, basket = rng.random() < 0.3, rng.uniform(0, 200)
    offers = np.array([[1, price, returning, basket] for price in prices])
    chances = 1 / (1 + np.exp(-offers @ [1, -0.12, 0.9, 0.008]))  # which the bandit does not know

    i = bandit.select(offers, values=margins)
    bandit.update(offers[i], rng.random() < chances[i])  # the plain outcome, not the money

    earned += margins[i] * chances[i]
    best += max(margins * chances)

print(f"Earned {earned / best:.1%} of the best price's margin")
