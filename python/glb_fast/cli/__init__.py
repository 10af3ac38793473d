"""The `glb-fast` command."""

import gc
import sys

from glb_fast.cli._text import printable
from glb_fast.extras import needs_extra

__all__ = ["main"]


def main() -> None:
    """Run the command. A mistake of the user's ends it with one line and status 1, not with a traceback."""
    gc.set_threshold(100_000)  # a batch of a log is many small objects, and no cycles
    try:
        with needs_extra("cli"):
            from glb_fast.cli._console import plain_warnings
            from glb_fast.cli.app import app
        with plain_warnings():
            app(prog_name="glb-fast")
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit("error: " + printable(" ".join(str(error).splitlines())))
    except KeyboardInterrupt:
        sys.exit(130)
