"""Close the loop: remember each decision, join its reward when that comes, and survive a restart."""

from glb_fast.serving._loop import COUNTS, Decision, Loop

__all__ = ["COUNTS", "Decision", "Loop"]
