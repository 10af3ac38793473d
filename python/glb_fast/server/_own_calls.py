"""The bodies of our own routes as calls on a loop. openapi.json describes them."""

from dataclasses import asdict
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.json import decode, encode

from glb_fast.server._limits import MOST_SLOTS, refuse_the_costly
from glb_fast.server._personalizer import Body, Id
from glb_fast.serving import Loop


class Rank(Body):
    context: dict[str, Any] | None = None
    actions: list[dict[str, Any] | str | int] | None = None
    among: list[str | int] | None = None
    top: Annotated[int, Meta(ge=1, le=MOST_SLOTS)] = 1
    values: list[float] | None = None
    costs: list[float] | None = None
    event_id: Id | None = None
    defer_activation: bool = False


class Chosen(Struct, gc=False):
    id: Any
    row: int
    probability: float


class Reward(Body):
    value: float
    slot: int = 0


class Share(Body):
    share: float


class Items(Body):
    items: list[dict[str, Any] | str]


class Ids(Body):
    ids: list[str | int]


class Span(Body):
    since: float
    until: float | None = None


class User(Body):
    field: str
    value: str | int


class OwnCalls:
    """Each takes a request's body, and its event's id if its path has one."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop

    def decide(self, body: bytes) -> bytes:
        request = decode(body, type=Rank)
        named = [name for name in map(_id_of, request.actions or ()) if isinstance(name, str | int)]
        if len(set(named)) < len(named):
            raise ValueError("actions must have different ids")
        decision = self._loop.decide(
            request.context,
            request.actions,
            among=request.among,
            values=request.values,
            costs=request.costs,
            event_id=request.event_id,
            slots=request.top,
            deferred=request.defer_activation,
            actions_json=encode(request.actions) if request.actions else None,
            admit=lambda actions: refuse_the_costly(
                self._loop.learner, request.context, actions, request.top
            ),
        )
        chosen = list(map(Chosen, map(_id_of, decision.actions), decision.rows, decision.probabilities))
        return encode({"eventId": decision.event_id, "group": decision.group, "actions": chosen})

    def reward_slot(self, body: bytes, event_id: str) -> None:
        reward = decode(body, type=Reward)
        self._loop.reward(event_id, reward.value, reward.slot)

    def explain(self, _: bytes, event_id: str) -> bytes:
        return encode(asdict(self._loop.explain(event_id)))

    def share(self, _: bytes) -> bytes:
        return encode({"share": self._loop.share})

    def set_share(self, body: bytes) -> bytes:
        self._loop.share = decode(body, type=Share).share
        return self.share(body)

    def put(self, body: bytes) -> bytes:
        return encode({"items": self._loop.put(decode(body, type=Items).items)})

    def drop(self, body: bytes) -> bytes:
        return encode({"items": self._loop.drop(decode(body, type=Ids).ids)})

    def rollback(self, body: bytes) -> bytes:
        span = decode(body, type=Span)
        return encode({"decisions": self._loop.rollback(span.since, span.until)})

    def forget(self, body: bytes) -> bytes:
        user = decode(body, type=User)
        return encode({"decisions": self._loop.forget(user.field, user.value)})


def _id_of(action: Any) -> Any:
    return action.get("id") if isinstance(action, dict) else action
