"""Route each prompt to the cheapest language model that will do, by its embedding. All of it is simulated."""

import numpy as np

import glb_fast

rng = np.random.default_rng(0)
costs = {"small": 0.01, "medium": 0.08, "large": 0.3}  # where a good answer is worth 1
skills = {"small": 0.0, "medium": 1.5, "large": 3.0}
topics, difficulties = rng.normal(size=(10, 384)), np.linspace(-4, 2.5, 10)
router = glb_fast.ContextualBandit(dim=384, arms=list(costs), landmarks=64, seed=0)

routed, always = [], []
for topic in rng.integers(10, size=5000):
    embedding = topics[topic] + rng.normal(0, 0.7, 384)
    chances = {name: 1 / (1 + np.exp(difficulties[topic] - skill)) for name, skill in skills.items()}

    model = router.select(embedding, costs=costs)
    router.update(embedding, model, rng.random() < chances[model])

    routed.append(chances[model] - costs[model])
    always.append([chances[name] - costs[name] for name in costs])

print(
    f"Good answers less costs: {np.mean(routed):.3f} by routing, {max(np.mean(always, 0)):.3f} by one model"
)
print("Prompts:", dict(zip(router.arms, router.counts.tolist(), strict=True)))
