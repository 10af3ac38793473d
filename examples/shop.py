"""A small recommender, from raw records. Each country has a taste for kinds, and the young mind the price."""

import numpy as np

import glb_fast

rng = np.random.default_rng(0)
countries, kinds = ["PT", "SE", "JP", "BR", "KE"], ["lamp", "rug", "chair", "vase", "clock", "shelf"]
kind, price = rng.integers(len(kinds), size=200), rng.lognormal(3, 0.6, 200).round(2)
items = [{"id": f"item{n}", "kind": kinds[kind[n]], "price": price[n]} for n in range(200)]
taste, appeal = rng.normal(0, 0.8, (len(countries), len(kinds))), rng.normal(-3.2, 0.4, 200)

print("Click rates so far:")
bandit = glb_fast.RecordBandit(epsilon=0.05, seed=0)
catalogue, ours, uniform = bandit.prepare(items), [], []
for visit in range(1, 30_001):
    country, age = rng.integers(len(countries)), rng.integers(18, 80)
    user = {"id": f"user{rng.integers(100_000)}", "country": countries[country], "age": age}
    rates = 1 / (1 + np.exp(-appeal - taste[country, kind] + (age < 35) * np.log(price / 20)))

    in_stock = rng.random(200) < 0.15
    row, probability = bandit.sample(user, catalogue, mask=in_stock)
    bandit.update(user, items[row], rng.random() < rates[row])

    ours.append(rates[row])
    uniform.append(rates[in_stock].mean())
    if visit in (300, 3000, 30_000):
        print(f"{visit:>6} visits: {np.mean(ours):.1%} by the bandit, {np.mean(uniform):.1%} by chance")

print("What matters most:")
for (of_user, of_item), share in list(bandit.importance().items())[:4]:
    print(f"{share:6.0%}  {of_user or 'anyone'} × {of_item or 'anything'}")
