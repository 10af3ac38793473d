"""Personalizer's bodies as calls on a loop."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.json import Decoder, encode
from numpy.typing import NDArray

from glb_fast import Catalogue, ContextualBandit, Standing
from glb_fast.schema import merged, record_of
from glb_fast.server._limits import MOST_PLACINGS, MOST_SLOTS, refuse_the_costly
from glb_fast.serving import Decision, Loop

Id = Annotated[str, Meta(min_length=1, max_length=256)]
Features = list[dict[str, Any] | None] | None


class Body(Struct, rename="camel", forbid_unknown_fields=True, gc=False):
    """A mistyped key is refused, since passing over it could serve an action that was banned."""


class Action(Body):
    id: Id
    features: Features = None


class Rank(Body, kw_only=True):
    actions: Annotated[list[Action], Meta(min_length=1)]
    context_features: Features = None
    excluded_actions: list[str] | None = None
    event_id: str | None = None
    defer_activation: bool | None = None


class Slot(Body):
    id: Id
    features: Features = None
    excluded_actions: list[str] | None = None
    baseline_action: str | None = None


class SlateRank(Rank, kw_only=True):
    slots: Annotated[list[Slot], Meta(min_length=1, max_length=MOST_SLOTS)]


class Reward(Body):
    value: float


class SlotReward(Body):
    slot_id: str
    value: float


class SlateReward(Body):
    reward: Annotated[list[SlotReward], Meta(min_length=1)]


class Ranked(Struct, gc=False):
    id: str
    probability: float


_RANK = Decoder(Rank)
_SLATE_RANK = Decoder(SlateRank)
_REWARD = Decoder(Reward)
_SLATE_REWARD = Decoder(SlateReward)


class Personalizer:
    """Each call takes a request's body and its event's id, if its path has one. A rank gives a body back."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._key = loop.learner.schema.key

    @property
    def _learner(self) -> Any:
        """A rollback replaces it."""
        return self._loop.learner

    def rank(self, body: bytes) -> bytes:
        request = _RANK.decode(body)
        ids = _ids(request)
        mask = _allowed(ids, request.excluded_actions)

        def write_reply(decision: Decision, standing: Standing) -> bytes:
            scores = standing.scores if mask is None else np.where(mask, standing.scores, -np.inf)
            chances = standing.probabilities
            scores[decision.rows[0]] = np.inf
            chances[decision.rows[0]] = decision.probabilities[0]
            order = (-scores).argsort(kind="stable")
            ranking = list(map(Ranked, map(ids.__getitem__, order.tolist()), chances[order].tolist()))
            reply = {"ranking": ranking, "eventId": decision.event_id, "rewardActionId": ranking[0].id}
            return encode(reply | self._group_of(decision))

        return self._respond(write_reply, request, body, None, mask)

    def rank_slate(self, body: bytes) -> bytes:
        request = _SLATE_RANK.decode(body)
        if len(request.slots) * len(request.actions) > MOST_PLACINGS:
            raise ValueError(f"slots times actions must be at most {MOST_PLACINGS:,}")
        ids = _ids(request)
        names = [slot.id for slot in request.slots]

        def write_reply(decision: Decision, _: Standing) -> bytes:
            if len(decision.rows) < len(names):
                raise ValueError(f"no action is left for the slot {names[len(decision.rows)]!r}")
            filled = zip(names, decision.rows, strict=True)
            slots = [{"id": name, "rewardActionId": ids[row]} for name, row in filled]
            return encode({"slots": slots, "eventId": decision.event_id} | self._group_of(decision))

        rows = {name: row for row, name in enumerate(ids)}
        baseline = [rows.get(slot.baseline_action or "") for slot in request.slots]
        return self._respond(write_reply, request, body, names, _slot_masks(ids, request), baseline)

    def reward(self, body: bytes, event_id: str) -> None:
        self._loop.reward(event_id, _REWARD.decode(body).value)

    def reward_slate(self, body: bytes, event_id: str) -> None:
        rewards = _SLATE_REWARD.decode(body).reward
        self._loop.reward_slots(event_id, [(each.slot_id, each.value) for each in rewards])

    def activate(self, body: bytes, event_id: str) -> None:
        self._loop.activate(event_id)

    def _group_of(self, decision: Decision) -> dict[str, str]:
        """Personalizer's replies have none, so it is added only during a launch."""
        return {"group": decision.group} if self._loop.share < 1 else {}

    def _respond(
        self,
        write_reply: Callable[[Decision, Standing], bytes],
        request: Rank,
        body: bytes,
        slots: list[str] | None,
        mask: NDArray[np.bool_] | None,
        baseline: Sequence[int | None] = (),
    ) -> bytes:
        context = self._context(request)
        actions: Any
        if isinstance(self._learner, ContextualBandit):
            actions = self._arms(request)
        else:
            actions = self._catalogue(request, body)
        refuse_the_costly(self._learner, context, actions, len(slots) if slots else 1)
        return self._loop.respond(
            write_reply,
            context,
            actions,
            actions_json=encode(list(actions)),
            event_id=request.event_id or None,
            slots=slots or 1,
            mask=mask,
            deferred=bool(request.defer_activation),
            baseline=baseline,
        )

    def _context(self, request: Rank) -> dict[str, Any] | None:
        if isinstance(self._learner, ContextualBandit) and not self._learner.dim:
            return None
        return record_of(merged(request.context_features))

    def _arms(self, request: Rank) -> list[int | str]:
        arms = {str(arm): arm for arm in self._learner.arms}
        for action in request.actions:
            if action.id not in arms:
                raise ValueError(f"the action {action.id!r} is not one of this ContextualBandit's arms")
        return [arms[action.id] for action in request.actions]

    def _catalogue(self, request: Rank, body: bytes) -> Catalogue:
        """Most actions are records as they stand, and are spared the walk through their features."""
        records = [merged(action.features) for action in request.actions]
        if b'"_' not in body and b"\\" not in body:  # so no name starts with an underscore
            with suppress(TypeError):  # which a list of objects raises
                return self._prepared(records, request)
        return self._prepared(list(map(record_of, records)), request)

    def _prepared(self, records: list[dict[str, Any]], request: Rank) -> Catalogue:
        key = self._key
        for record, action in zip(records, request.actions, strict=True):
            if record.get("id", action.id) != action.id:
                record["features.id"] = record["id"]
            record["id"] = action.id
            record[key] = action.id
        return self._learner.prepare(records)


def _ids(request: Rank) -> list[str]:
    ids = [action.id for action in request.actions]
    if len(set(ids)) < len(ids):
        raise ValueError("actions must have different ids")
    return ids


def _allowed(ids: list[str], excluded: Iterable[str] | None) -> NDArray[np.bool_] | None:
    if not (names := set(excluded or ())):
        return None
    if names.issuperset(ids):
        raise ValueError("excludedActions must leave at least one action")
    return np.array([name not in names for name in ids])


def _slot_masks(ids: list[str], request: SlateRank) -> NDArray[np.bool_]:
    masks = np.ones((len(request.slots), len(ids)), bool)
    banned = set(ids).intersection(request.excluded_actions or ())
    for place, slot in enumerate(request.slots):
        allowed = _allowed(ids, banned.union(slot.excluded_actions or ()))
        masks[place] = True if allowed is None else allowed
    # The slots before it could take all that a slot allows. Then its baseline is kept for it.
    for place, slot in reversed(list(enumerate(request.slots))):
        if masks[place].sum() <= place:
            baseline = ids.index(slot.baseline_action) if slot.baseline_action in ids else 0
            masks[:place, baseline if masks[place, baseline] else masks[place].argmax()] = False
    if not masks.any(axis=1).all():
        raise ValueError(
            "slots must each be sure of an action: give each a different baselineAction that it allows"
        )
    return masks
