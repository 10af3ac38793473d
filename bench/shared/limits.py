"""What makes a quick run fail. Limits leave room for other seeds, but not for a broken learner."""

from collections.abc import Iterable
from typing import NamedTuple


class Limit(NamedTuple):
    name: str
    figure: float
    most: float


def enforce(limits: Iterable[Limit]) -> None:
    broken = [
        f"{name} is {figure:.3g}, over its limit of {most:g}"
        for name, figure, most in limits
        if not figure <= most
    ]
    if broken:
        raise SystemExit("\n".join(broken))
