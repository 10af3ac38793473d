"""The commands that act on a journal, whether or not its server is running."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict
from http.client import HTTPConnection
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from typer import Argument, Option

from glb_fast import logs, serving
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import warn

Journal = Annotated[Path, Argument(help="A journal.", exists=True, dir_okay=False)]

_ITEMS_IN_A_BODY = 1 << 19  # bytes, well within what the server takes


def backup(state: Journal, output: Annotated[Path, Argument(help="Where to put the copy.")]) -> None:
    """Copy a journal whole."""
    serving.backup(state, output)
    print(f"Copied {state} to {output}.")


def explain(state: Journal, event_id: Annotated[str, Argument(help="The decision's name.")]) -> None:
    """Print what was known when a decision was made, as JSON."""
    print(json.dumps(asdict(serving.explain(state, event_id)), indent=2))


def share(state: Journal, value: Annotated[float, Argument(help="From 0 to 1.")]) -> None:
    """Set the part of the traffic that the learner decides."""
    _call(state, "share", {"share": value}, lambda loop: setattr(loop, "share", value))
    print(f"The learner now decides {100 * value:g}% of the traffic.")


def rollback(
    state: Journal,
    since: Annotated[str, Option(metavar="TIME", help=options.TIME_HELP)],
    until: Annotated[str | None, Option(metavar="TIME", show_default="now", help="The same.")] = None,
) -> None:
    """Void the decisions of a span of time, for learning and for every estimate."""
    span = {"since": options.seconds_of(since), "until": options.seconds_of(until)}
    reply = _call(state, "rollback", span, lambda loop: {"decisions": loop.rollback(**span)})
    print(f"Voided {reply['decisions']:,} decisions.")


def forget(
    state: Journal,
    field: Annotated[str, Argument(help="A field of the contexts, such as user.id.")],
    value: Annotated[str, Argument(help="The user's value of it.")],
) -> None:
    """Delete a user's decisions and weights."""
    user = {"field": field, "value": value}
    reply = _call(state, "forget", user, lambda loop: {"decisions": loop.forget(field, value)})
    print(f"Deleted {reply['decisions']:,} decisions.")
    if not reply["decisions"]:
        warn(f"no decision has that value in a field named {field!r}: check that the requests call it so")


def put(
    state: Journal,
    items: Annotated[Path, Argument(help="A table with an id in each row.")],
    decimal_comma: options.DecimalComma = False,
) -> None:
    """Add items to the stored catalogue, or replace those with the same ids."""
    records = logs.read_items(items, decimal_comma=decimal_comma)
    each = 1 + _ITEMS_IN_A_BODY // (1 + max(len(json.dumps(record)) for record in records))
    for start in range(0, len(records), each):
        count = _put(state, records[start : start + each])
    print(f"Items in the catalogue: {count:,}.")


def _put(state: Path, items: list[Any]) -> int:
    return _call(state, "catalogue", {"items": items}, lambda loop: {"items": loop.put(items)})["items"]


def drop(state: Journal, ids: Annotated[list[str], Argument(help="The items' ids.")]) -> None:
    """Take items out of the stored catalogue."""
    reply = _call(state, "catalogue/drop", {"ids": ids}, lambda loop: {"items": loop.drop(ids)})
    print(f"Items in the catalogue: {reply['items']:,}.")


def _call(state: Path, route: str, body: dict[str, Any], on_a_loop: Callable[[Any], Any]) -> Any:
    """A journal has one writer, so if that is a server, it is asked."""
    address = serving.address_of(state)
    try:
        loop = serving.Loop(state)
    except serving.InUse:
        if address is None:
            raise
        return _post(address, route, body)
    with loop:
        return on_a_loop(loop)


def _post(address: str, route: str, body: dict[str, Any]) -> Any:
    connection = HTTPConnection(urlsplit(address).netloc)
    try:
        headers = {"Ocp-Apim-Subscription-Key": os.environ.get("GLB_FAST_KEY", "").strip()}
        connection.request("POST", f"/v1/{route}", json.dumps(body), headers)
        reply = connection.getresponse()
        content = json.loads(reply.read())
    finally:
        connection.close()
    if reply.status == 401:
        raise ValueError(f"the server at {address} needs its key, in GLB_FAST_KEY")
    if reply.status != 200:
        raise ValueError(content["error"]["message"])
    return content
