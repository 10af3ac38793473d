"""`glb-fast serve`: a loop over HTTP."""

import ipaddress
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from glb_fast import RecordBandit, logs
from glb_fast.cli import _table_options as options
from glb_fast.cli._console import warn

_KEPT = "as last time, and at first "


def serve(
    state: Annotated[Path, Argument(help="The journal. It is made if it is missing, and resumed if not.")],
    model: Annotated[
        Path | None, Option(metavar="SNAPSHOT", help="Begin a new journal from this learner.")
    ] = None,
    host: Annotated[str, Option(help="Anything but loopback needs a key in GLB_FAST_KEY.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 8080,
    keep_alive: Annotated[
        float,
        Option(min=1, max=86_400, help="Seconds to keep an idle connection. Give more than a proxy does."),
    ] = 75,
    window: Annotated[
        float | None, Option(show_default=_KEPT + "600", help="Seconds to wait for a decision's reward.")
    ] = None,
    default_reward: Annotated[
        float | None, Option(show_default=_KEPT + "0", help="The reward of a decision that gets none.")
    ] = None,
    aggregate: Annotated[
        Literal["first", "sum"] | None,
        Option(show_default=_KEPT + "first", help="Which of several rewards counts."),
    ] = None,
    retention: Annotated[
        float | None,
        Option(show_default=_KEPT + "604800", help="Seconds to keep a settled decision in the journal."),
    ] = None,
    checkpoint_every: Annotated[
        float | None, Option(show_default=_KEPT + "60", help="Seconds between checkpoints.")
    ] = None,
    durable: Annotated[
        bool | None,
        Option(show_default=_KEPT + "off", help="Wait for the disk, so a power cut loses nothing."),
    ] = None,
    share: Annotated[
        float | None,
        Option(
            show_default=_KEPT + "1",
            help="The learner's part of the traffic. The rest gets the first actions.",
        ),
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="FIELD", help="A field of the context whose value keeps its group.")
    ] = None,
    catalogue: Annotated[
        Path | None, Option(metavar="TABLE", help="Items to begin with, with an id in each row.")
    ] = None,
    decimal_comma: options.DecimalComma = False,
    value_field: Annotated[str | None, Option(metavar="FIELD", help="Each action's known value.")] = None,
    cost_field: Annotated[str | None, Option(metavar="FIELD", help="Each action's known cost.")] = None,
    family: options.FamilyOption = None,
    epsilon: Annotated[
        float | None, Option(show_default="0.05", help="Share of decisions to spread evenly.")
    ] = None,
    confidence_scale: Annotated[
        float | None, Option(show_default="1", help="Multiplies the optimism.")
    ] = None,
    half_life: options.HalfLife = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Its numbers are names. Repeatable.")
    ] = None,
    max_memory: Annotated[
        int | None, Option(show_default="256 MiB", help="Bytes for all that is learned.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, show_default="a fresh one", help="For a new journal's draws.")
    ] = None,
) -> None:
    """Serve decisions and learn from their rewards, over HTTP."""
    from glb_fast import server, serving  # only now, since they need an extra

    key = os.environ.get("GLB_FAST_KEY", "").strip()
    if not key and not _is_loopback(host):
        raise ValueError(f"to listen on {host!r}, set a key in GLB_FAST_KEY")
    assignable = _given(epsilon=epsilon, confidence_scale=confidence_scale, half_life=half_life)
    fixed = _given(
        family=family, categorical=categorical and tuple(sorted(set(categorical))), max_memory=max_memory
    )
    fresh = RecordBandit(**{"epsilon": 0.05, **assignable, **fixed})  # which checks them all
    if model and fixed:
        raise ValueError("--model brings its own --family, --categorical and --max-memory")
    is_resumed = state.exists() and state.stat().st_size > 0
    first = logs.load_learner(model, by_name=True) if model and not is_resumed else fresh
    first.reseed(seed)
    items = logs.read_items(catalogue, decimal_comma=decimal_comma) if catalogue else []
    for field in filter(None, [value_field, cost_field]):
        if items and not any(field in item for item in items):
            raise ValueError(f"{catalogue} has no column {field!r}")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the loop is closed, as on Ctrl-C
    with (
        _listener(host, port) as listener,
        serving.Loop(
            state,
            first,
            window=window,
            default_reward=default_reward,
            aggregate=aggregate,
            retention=retention,
            checkpoint_every=checkpoint_every,
            durable=durable,
            share=share,
            unit=unit,
            value_field=value_field,
            cost_field=cost_field,
        ) as loop,
    ):
        learner = loop.learner
        if not learner.takes_records:
            raise ValueError(f"the learner in {state} does not say which columns its features are")
        unused = [name for name, value in fixed.items() if getattr(learner, name, None) != value]
        for name in ["model"] if model and is_resumed else unused:
            warn(f"{state} has its own learner, so --{name.replace('_', '-')} has no effect")
        if changes := {name: value for name, value in assignable.items() if getattr(learner, name) != value}:
            for name, value in changes.items():
                setattr(learner, name, value)
            loop.checkpoint()
        if learner.epsilon == 0 and epsilon is None:
            warn("with an epsilon of 0, the journal cannot evaluate other policies: give --epsilon 0.05")
        if items and not loop.catalogue:
            loop.put(items)
        elif items and items != list(
            loop.catalogue.values()
        ):  # a restart must not bring back what was dropped
            warn(
                f"{state} has its own catalogue, so --catalogue has no effect: change it with `glb-fast put`"
            )
        address, port = listener.getsockname()[:2]
        loop.announce(_url({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address), port))
        print(f"Serving {state} on {_url(address, port)}", flush=True)
        server.serve(server.create_app(loop, key), listener, keep_alive=keep_alive, on_stop=loop.pause)


def _url(address: str, port: int) -> str:
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _listener(host: str, port: int) -> socket.socket:
    """Made first, so that a port in use leaves no journal behind."""
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
