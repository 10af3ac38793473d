"""Fit one learner on data that is spread over a Ray cluster."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import glb_fast
from glb_fast.extras import needs_extra

with needs_extra("ray"):
    import ray

__all__ = ["fit_shards"]

Learner = TypeVar("Learner", "glb_fast.GLBOMD", "glb_fast.ContextualBandit", "glb_fast.RecordBandit")
Reader = Callable[[Any], Iterable[Sequence[Any]]]


def fit_shards(learner: Learner, shards: Iterable[Any], read: Reader | None = None) -> Learner:
    """Train a copy of `learner` on each shard, as one Ray task each, and merge the copies.

    Args:
        learner: Where every copy starts. It is not changed, and what it already knows counts once. If it has
            landmarks, it must have chosen them all.
        shards: Each is a tuple of the arguments of `update_many`, or a Ray reference to one. With `read`,
            each is whatever `read` takes, such as a path.
        read: A function that runs on the worker, and yields a shard's batches as such tuples.
    """
    if not ray.is_initialized():
        raise RuntimeError("call ray.init first, to say which cluster to use")
    glb_fast.merge([learner], base=learner)  # refuse a learner that cannot be merged before any work is done
    if learner.rounds < (landmarks := getattr(learner, "landmarks", None) or 0):
        raise ValueError(
            f"learner must choose its landmarks first: train it on over {landmarks} distinct contexts"
        )
    train, start = ray.remote(_train), ray.put(learner)
    tasks = [train.remote(start, shard, read) for shard in shards]
    if not tasks:
        raise ValueError("shards must hold at least one shard")
    return glb_fast.merge(ray.get(tasks), base=learner)


def _train(learner: Any, shard: Any, read: Reader | None) -> Any:
    for batch in [shard] if read is None else read(shard):
        learner.update_many(*batch)
    return learner
