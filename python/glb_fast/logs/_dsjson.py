"""Vowpal Wabbit's JSON: its `--json`, and the dsjson that Azure Personalizer logged.

A reward is minus a cost.
"""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Raw, Struct, ValidationError, field
from msgspec.json import Decoder

from glb_fast.logs._rounds import Round, rows_outside, slate_of_a_page
from glb_fast.logs._vw import read_label
from glb_fast.schema import record_of


class _Outcome(Struct):
    """Of a slot. The action that was played comes first."""

    rows: int | Annotated[list[int], Meta(min_length=1)] = field(name="_a")
    propensities: float | Annotated[list[float], Meta(min_length=1)] | None = field(name="_p", default=None)
    cost: float | None = field(name="_label_cost", default=None)


class _Slot(Struct):
    allowed: list[int] | None = field(name="_inc", default=None)


class _Label(Struct):
    action: int = field(name="Action", default=0)
    cost: float | None = field(name="Cost", default=None)
    propensity: float | None = field(name="Probability", default=None)


class _Marks(Struct):
    """What an action may say of itself."""

    slot: int | None = field(name="_slot_id", default=None)
    label: str | _Label | None = field(name="_label", default=None)


class _Line(Struct, gc=False):
    request: dict[str, Raw] | list[Raw] | str | float | bool | None = field(name="c", default=None)
    cost: float | None = field(name="_label_cost", default=None)
    capital_cost: float | None = field(name="_label_Cost", default=None)
    propensity: float | None = field(name="_label_probability", default=None)
    capital_propensity: float | None = field(name="_label_Probability", default=None)
    row: int | None = field(name="_labelIndex", default=None)
    action: int = field(name="_label_Action", default=0)  # counted from 1
    label: str | _Label | None = field(name="_label", default=None)
    outcomes: list[_Outcome] | None = field(name="_outcomes", default=None)
    skipped: bool = field(name="_skipLearn", default=False)
    dropped: Annotated[float, Meta(ge=0, le=1)] = field(name="pdrop", default=0)
    own_actions: Raw = field(name="_multi", default=Raw())


_LINE = Decoder(_Line)
_FIELDS = Decoder(dict[str, Raw])
_LIST = Decoder(list[Raw])
_SLOTS = Decoder(list[_Slot])
_MARKS = Decoder(list[_Marks])
_OBJECT = Decoder(dict[str, Any])
_ANY: Decoder[Any] = Decoder(Any)


def dsjson_round(text: bytes) -> Round | None:
    """None for a line that Vowpal Wabbit would not learn from, such as a reward that joined no decision."""
    try:
        return _round_of(text)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _plain_error(error) from None


def _round_of(text: bytes) -> Round | None:
    line = _LINE.decode(text)
    cost = line.capital_cost if line.cost is None else line.cost
    if (
        line.skipped
        or line.dropped == 1
        or (cost is None and not (line.outcomes or line.label or line.own_actions))
    ):
        return None
    request = line.request
    is_wrapped = isinstance(request, dict) and not line.own_actions and not line.label
    if not isinstance(request, dict) or not is_wrapped:
        request = _FIELDS.decode(text)
    offer = request.pop("_multi", None)
    slots = request.pop("_slots", None)
    if offer is None and is_wrapped:
        raise ValueError("it has no '_multi' in its 'c', to list its actions")
    actions = None if offer is None else _Actions(_LIST.decode(offer))
    context = record_of({key: _ANY.decode(value) for key, value in request.items()})
    # Personalizer wraps a request's own objects. Without the wrapping, they are what the server gets.
    if type(context.get("FromUrl")) is dict:
        context |= context.pop("FromUrl")

    more: dict[str, Any] | None = {"weights": 1 / (1 - line.dropped)} if line.dropped else None
    if line.outcomes and offer is not None and actions is not None:
        plays = [(_first(each.rows), _first(each.propensities)) for each in line.outcomes]
        if cost is not None and (ties := [marks.slot for marks in _MARKS.decode(offer)]) and None not in ties:
            return (
                context,
                actions,
                slate_of_a_page(plays, ties, cost),
                (more or {}) | {"has_page_rewards": True},
            )
        allowed = [slot.allowed for slot in _SLOTS.decode(slots)] if slots else []
        slate = []
        for slot, (outcome, (row, propensity)) in enumerate(zip(line.outcomes, plays, strict=True)):
            if outcome.cost is None:
                raise ValueError(f"its slot {slot} has no '_label_cost'")
            excluded = rows_outside(allowed[slot] if slot < len(allowed) else None, len(actions))
            slate.append((row, 0.0 - outcome.cost, propensity, excluded))
        return context, actions, slate, more
    if cost is not None:
        propensity = line.capital_propensity if line.propensity is None else line.propensity
        row = line.action if actions is None else line.action - 1 if line.row is None else line.row
        return context, actions, [(row, 0.0 - cost, propensity, None)], more
    # The label is an object or a text of its own: in the line, or in the action that was played.
    labels = [line.label] if offer is None else [marks.label for marks in _MARKS.decode(offer)]
    for place, label in enumerate(labels):
        if play := read_label(label.split()) if isinstance(label, str) else _play_of(label):
            return context, actions, [play if offer is None else (place, play[1], play[2], None)], more
    return None


def _first(values: Any) -> Any:
    return values[0] if isinstance(values, list) else values


def _play_of(label: _Label | None) -> tuple[Any, ...] | None:
    if label is None or label.cost is None:
        return None
    return label.action, 0.0 - label.cost, label.propensity, None


class _Actions(Sequence[dict[str, Any]]):
    """Each is decoded when it is asked for, since learning needs only the one that was played."""

    __slots__ = ("_actions",)

    def __init__(self, actions: list[Raw]) -> None:
        self._actions = actions

    def __len__(self) -> int:
        return len(self._actions)

    def __getitem__(self, row: Any) -> Any:
        try:
            action = _OBJECT.decode(self._actions[row])
        except (DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise _plain_error(error) from None
        record = record_of(action)
        if "_tag" not in action:
            return record
        if record.keys() == {"i", "j"}:  # Personalizer's id, and the request's own features
            record = record["j"] if type(record["j"]) is dict else {}
        return record | {"id": action["_tag"]}


def _plain_error(error: Exception) -> ValueError:
    if isinstance(error, RecursionError):
        return ValueError("it is nested too deeply")
    if isinstance(error, ValidationError):
        return ValueError(f"it has the wrong shape: {error}")
    return ValueError(f"it is cut short, or is not JSON ({error})")
