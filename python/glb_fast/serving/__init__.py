"""Close the loop: remember each decision, join its reward when that comes, and survive a restart."""

from glb_fast.journal import InUse
from glb_fast.serving._counts import COUNTS, SUMS
from glb_fast.serving._journals import Explanation, address_of, backup, explain
from glb_fast.serving._loop import Decision, Loop

__all__ = ["COUNTS", "SUMS", "Decision", "Explanation", "InUse", "Loop", "address_of", "backup", "explain"]
