"""Azure Personalizer's rank, reward and activate calls over HTTP, as a thin shell on a `Loop`."""

from glb_fast.extras import needs_extra

with needs_extra("serve"):
    from glb_fast.server._app import create_app
    from glb_fast.server._http import serve

__all__ = ["create_app", "serve"]
