"""Personalizer's bodies as calls on a loop."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.json import Decoder, encode
from numpy.typing import NDArray

from glb_fast import ContextualBandit, _core
from glb_fast._cells import Names
from glb_fast._encoding import Fields, encoder_in
from glb_fast._feature_lists import merged
from glb_fast.serving import Loop
from glb_fast.serving._journal import Choice
from glb_fast.serving._learners import Offer, offer_of

_MOST_PLACINGS = 100_000  # each slot scores every action, and keeps its own exclusions

Id = Annotated[str, Meta(min_length=1, max_length=256)]
Features = list[dict[str, Any]] | None


class Action(Struct, gc=False):
    id: Id
    features: Features = None


class Rank(Struct, rename="camel", kw_only=True):
    actions: Annotated[list[Action], Meta(min_length=1)]
    context_features: Features = None
    excluded_actions: list[str] | None = None
    event_id: str | None = None
    defer_activation: bool | None = None


class Slot(Struct, rename="camel"):
    id: Id
    excluded_actions: list[str] | None = None
    baseline_action: str | None = None


class SlateRank(Rank, rename="camel", kw_only=True):
    slots: Annotated[list[Slot], Meta(min_length=1, max_length=100)]


class Reward(Struct):
    value: float


class SlotReward(Struct, rename="camel"):
    slot_id: str
    value: float


class SlateReward(Struct):
    reward: Annotated[list[SlotReward], Meta(min_length=1)]


class Ranked(Struct, gc=False):
    id: str
    probability: float


_RANK, _SLATE_RANK = Decoder(Rank), Decoder(SlateRank)
_REWARD, _SLATE_REWARD = Decoder(Reward), Decoder(SlateReward)


class Personalizer:
    """Each call takes a request's body and its event's id, if its path has one. A rank gives a body back."""

    def __init__(self, loop: Loop) -> None:
        self._loop, self._learner = loop, loop.learner
        fields = encoder_in(self._learner._columns)
        # A learner that was fitted with a table of actions knows their ids by that table's key.
        self._key = next(iter(fields.action)) if isinstance(fields, Fields) and fields.action else None
        self._columns = Names(fields.context, "") if isinstance(fields, Fields) and fields.context else None

    def rank(self, body: bytes) -> bytes:
        request = _RANK.decode(body)
        ids, context, offer = self._read(request)
        mask = _allowed(ids, request.excluded_actions)

        def answer(event_id: str, choice: Choice) -> bytes:
            scores, chances = self._standing(context, offer, mask)
            scores = scores if mask is None else np.where(mask, scores, -np.inf)
            scores[choice.rows[0]], chances[choice.rows[0]] = np.inf, choice.probabilities[0]
            order = (-scores).argsort(kind="stable")
            ranking = list(map(Ranked, map(ids.__getitem__, order.tolist()), chances[order].tolist()))
            return encode({"ranking": ranking, "eventId": event_id, "rewardActionId": ranking[0].id})

        return self._reply(request, context, offer, 1, mask, answer)

    def rank_slate(self, body: bytes) -> bytes:
        request = _SLATE_RANK.decode(body)
        if len(request.slots) * len(request.actions) > _MOST_PLACINGS:
            raise ValueError(f"slots times actions must be at most {_MOST_PLACINGS:,}")
        ids, context, offer = self._read(request)
        names = [slot.id for slot in request.slots]

        def answer(event_id: str, choice: Choice) -> bytes:
            if len(choice.rows) < len(names):
                raise ValueError(f"no action is left for the slot {names[len(choice.rows)]!r}")
            slots = [
                {"id": name, "rewardActionId": ids[row]} for name, row in zip(names, choice.rows, strict=True)
            ]
            return encode({"slots": slots, "eventId": event_id})

        return self._reply(request, context, offer, names, _slot_masks(ids, request), answer)

    def reward(self, body: bytes, event_id: str) -> None:
        self._loop.reward(event_id, _REWARD.decode(body).value)

    def reward_slate(self, body: bytes, event_id: str) -> None:
        self._loop._give(event_id, [(each.slot_id, each.value) for each in _SLATE_REWARD.decode(body).reward])

    def activate(self, body: bytes, event_id: str) -> None:
        self._loop.activate(event_id)

    def _reply(self, request: Rank, context: Any, offer: Offer, slots: Any, mask: Any, answer: Any) -> bytes:
        event_id, deferred = request.event_id or None, bool(request.defer_activation)
        _, choice, reply = self._loop._decide(context, offer, event_id, slots, mask, deferred, answer)
        if reply is None or (choice.slot_names is None) != (slots == 1):
            raise ValueError(f"the eventId {event_id!r} is taken by a decision that another call made")
        return reply

    def _read(self, request: Rank) -> tuple[list[str], Any, Offer]:
        ids, context = [action.id for action in request.actions], _flat(merged(request.context_features))
        if len(set(ids)) < len(ids):
            raise ValueError("actions must have different ids")
        if isinstance(self._learner, ContextualBandit):
            arms = {str(arm): arm for arm in self._learner.arms}
            if unknown := set(ids) - set(arms):
                raise ValueError(f"the action {min(unknown)!r} is not one of this ContextualBandit's arms")
            return ids, context if self._learner.dim else None, offer_of(self._learner, map(arms.get, ids))
        if self._columns:  # as the table that it was fitted on spelled them
            context = {self._columns.get(name) or name: value for name, value in context.items()}
        records = [merged(action.features) for action in request.actions]
        for record, name in zip(records, ids, strict=True):
            if record.get("id", name) != name:
                record["features.id"] = record["id"]
            record["id"] = record[self._key or "id"] = name
        try:
            prepared = _core.Catalogue(records, set(self._learner.categorical))
        except TypeError:  # most requests have no lists of objects, and are spared the search
            records = list(map(_flat, records))
            prepared = _core.Catalogue(records, set(self._learner.categorical))
        return ids, context, Offer(records, prepared, encode(records))

    def _standing(self, context: Any, offer: Offer, mask: Any) -> tuple[Any, Any]:
        """Each action's score, and its probability."""
        learner = self._learner
        if not isinstance(learner, ContextualBandit):
            request = context, offer.prepared
            return learner.scores(*request), learner.probabilities(*request, mask)
        places = {arm: place for place, arm in enumerate(learner.arms)}
        rows = [places[arm] for arm in offer.actions]
        among = [arm for row, arm in enumerate(offer.actions) if mask is None or mask[row]]
        return learner.scores(context)[rows], learner.probabilities(context, among)[rows]


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """With each list of objects within it merged."""
    for name, value in record.items():
        if type(value) is list and value and all(type(each) is dict for each in value):
            value = merged(value)
        if type(value) is dict:
            record[name] = _flat(value)
    return record


def _allowed(ids: list[str], excluded: Iterable[str] | None) -> NDArray[np.bool_] | None:
    if not (names := set(excluded or ())):
        return None
    if names.issuperset(ids):
        raise ValueError("excludedActions must leave at least one action")
    return np.array([name not in names for name in ids])


def _slot_masks(ids: list[str], request: SlateRank) -> NDArray[np.bool_]:
    masks = np.ones((len(request.slots), len(ids)), bool)
    for place, slot in enumerate(request.slots):
        allowed = _allowed(ids, [*(request.excluded_actions or ()), *(slot.excluded_actions or ())])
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
