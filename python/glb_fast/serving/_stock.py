"""What a loop has on offer: the actions of a call, or else its stored catalogue.

A change to that makes a new `Stock`, so no decision sees half of it.
"""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from glb_fast._catalogue import Catalogue
from glb_fast._core import limits
from glb_fast._learners import RecordBandit
from glb_fast.schema._cells import as_number, field_of, text_of
from glb_fast.schema._frames import records_in
from glb_fast.serving._learners import Offer, offer_of, to_json
from glb_fast.serving._options import Options, checked_stakes


class Stock:
    def __init__(self, version: int, items: dict[str, Any], learner: Any, options: Options) -> None:
        self.version = version
        self.items = items  # by id
        self._learner = learner
        self._options = options
        self._last_prepared: tuple[Offer, int] | None = None  # with its revision

    def offer(self, actions: Any, text: bytes | None, among: Iterable[Any] | None) -> Offer:
        """`text` is the actions' JSON, if the caller has it."""
        if actions is None and isinstance(self._learner, RecordBandit):
            return self._stored(among)
        if among is not None:
            raise ValueError("among names items of a RecordBandit's stored catalogue, in place of actions")
        if text or not isinstance(actions, Catalogue):
            return _priced(offer_of(self._learner, actions, text), self._options)
        # The last catalogue is kept, since it would take longer to write out again than to score.
        last = self._last_prepared
        revision = actions._revision
        if last is None or last[0].actions is not actions or last[1] != revision:
            last = _priced(offer_of(self._learner, actions, None), self._options), revision
            self._last_prepared = last
        return last[0]

    def _stored(self, among: Iterable[Any] | None) -> Offer:
        """The journal gets the version and the ids, and not the items."""
        if not self.items:
            raise ValueError("actions must be given, since no catalogue is stored")
        if among is None:
            return self.whole
        ids = ids_in(among, "among")
        if unknown := [name for name in ids if name not in self.items]:
            raise ValueError(f"the catalogue has no item {unknown[0]!r:.60}")
        if len(set(ids)) < len(ids):
            raise ValueError("among must not name an item twice")
        return self._offer([self.items[name] for name in ids], ids)

    def changed(self, records: dict[str, Any], dropped: list[str]) -> tuple["Stock", dict[str, str]]:
        """The next version, checked and encoded, and the JSON of each record that differs."""
        texts = {name: to_json(record) for name, record in records.items()}
        texts = {name: text for name, text in texts.items() if text != to_json(self.items.get(name))}
        stored = {name: json.loads(text) for name, text in texts.items()}  # as a restart reads them
        items = self.items | stored
        for name in dropped:
            items.pop(name, None)
        stock = Stock(self.version + 1, items, self._learner, self._options)
        stock.check()
        return stock, texts

    def check(self) -> None:
        """Raises if it could not be offered."""
        if self.items:
            self._stored(None)

    @cached_property
    def whole(self) -> Offer:
        return self._offer(list(self.items.values()), None)

    def _offer(self, items: list[Any], among: list[str] | None) -> Offer:
        text = to_json({"version": self.version, "among": among}).encode()
        return _priced(Offer(self._learner.prepare(items), text), self._options)


def with_stakes(offer: Offer, values: Any, costs: Any) -> Offer:
    """With the values and costs that a call gives, in place of those in its actions' fields."""
    if values is not None:
        offer = offer._replace(values=checked_stakes("values", values, len(offer.actions)))
    if costs is not None:
        offer = offer._replace(costs=checked_stakes("costs", costs, len(offer.actions)))
    return offer


def _priced(offer: Offer, options: Options) -> Offer:
    """With the values and costs in the fields that the options name."""
    if not options.value_field and not options.cost_field:
        return offer
    if not isinstance(offer.actions, Catalogue):
        raise ValueError("value_field and cost_field need a RecordBandit, whose actions have fields")
    values = _numbers(offer.actions, options.value_field, None)
    return offer._replace(values=values, costs=_numbers(offer.actions, options.cost_field, 0.0))


def _numbers(actions: Catalogue, field: str | None, missing: float | None) -> Any:
    if not field:
        return None
    numbers = np.array([as_number(field_of(action, field)) for action in actions])
    if missing is not None:
        numbers[np.isnan(numbers)] = missing
    if not (is_sound := np.abs(numbers) <= limits.magnitude).all():
        raise ValueError(
            f"the action {actions[int(is_sound.argmin())]!r:.100} must have a number in {field!r}"
        )
    return numbers


def ids_in(ids: Iterable[Any], argument: str) -> list[str]:
    if isinstance(ids, str | bytes | Mapping) or not isinstance(ids, Iterable):
        raise TypeError(f"{argument} must be a list of ids, got {ids!r:.60}")
    return [text_of(name) for name in islice(ids, limits.actions + 1)]


def by_id(items: Any, learner: Any) -> dict[str, Any]:
    if not isinstance(learner, RecordBandit):
        raise ValueError("a stored catalogue needs a RecordBandit: a ContextualBandit has its own arms")
    key = learner.schema.key
    records: dict[str, Any] = {}
    for item in islice(records_in(items, "items"), limits.actions + 1):
        record = {"id": item} if isinstance(item, str) else item
        if not isinstance(record, Mapping) or not (name := text_of(record.get("id", record.get(key)))):
            raise ValueError(f"each item must be a record with an id, got {item!r:.100}")
        if name in records:
            raise ValueError(f"items must have different ids, got {name!r:.60} twice")
        records[name] = {**record, "id": name, key: name}
    return records
