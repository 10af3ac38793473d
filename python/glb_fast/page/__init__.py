"""A log's standing as one web page, which loads nothing from elsewhere."""

from glb_fast.extras import needs_extra

with needs_extra("cli"):
    from glb_fast.page._importance import importance_of
    from glb_fast.page._render import Summary, batches_since, render, summarise, time_of

__all__ = ["Summary", "batches_since", "importance_of", "render", "summarise", "time_of"]
