"""A launch beside a shop's old ranker: half of the users get the learner for a week. Writes launch.html."""

import tempfile
from pathlib import Path

import numpy as np

from glb_fast import logs, page
from glb_fast.serving import Loop

rng = np.random.default_rng(0)
countries = ["PT", "SE", "JP", "BR"]
kinds = ["lamp", "rug", "chair", "vase", "clock"]
items = [{"id": f"{kinds[n % 5]}-{n}", "kind": kinds[n % 5]} for n in range(40)]
is_favourite = np.arange(40) % 5 == np.arange(4)[:, None]  # each country has a favourite kind
logits = rng.normal(-3.3, 0.3, 40) + 0.8 * is_favourite
rates = 1 / (1 + np.exp(-logits))  # of each country and item
bestsellers = np.argsort(-rates.mean(axis=0))  # the old ranker's order, for everyone

now = 1_772_409_600.0
with tempfile.TemporaryDirectory() as folder:
    with Loop(Path(folder, "shop.db"), share=0.5, unit="user", clock=lambda: now) as loop:
        loop.put([items[n] for n in bestsellers])
        for visit in range(60_000):
            now += 10
            user = int(rng.integers(30_000))
            decision = loop.decide({"user": f"user{user}", "country": countries[user % 4]})
            if rng.random() < rates[user % 4, bestsellers[decision.rows[0]]]:
                loop.reward(decision.event_id, 1)
            if visit % 200 == 0:
                loop.settle()
    summary = page.summarise(logs.LogFile(loop.path), by="country")
    Path("launch.html").write_text(page.render(summary), "utf-8")

lift = summary.lift
assert lift
print(lift.verdict)
print(f"Clicks: {lift.learner.value:.1%} against {lift.baseline.value:.1%}")
print(f"The lift is between {lift.low:+.1%} and {lift.high:+.1%}. See launch.html.")
