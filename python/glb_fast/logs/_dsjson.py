"""Vowpal Wabbit's dsjson, which is also what Azure Personalizer logged. A reward is minus a cost."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Raw, Struct, ValidationError, field
from msgspec.json import Decoder

from glb_fast.logs._json import Round
from glb_fast.schema import record_of


class _Slot(Struct):
    rows: Annotated[list[int], Meta(min_length=1)] = field(name="_a")
    propensities: Annotated[list[float], Meta(min_length=1)] = field(name="_p")
    cost: float = field(name="_label_cost")


class _Line(Struct, gc=False):
    request: dict[str, Raw] = field(name="c", default_factory=dict)
    cost: float | None = field(name="_label_cost", default=None)
    propensity: float | None = field(name="_label_probability", default=None)
    row: int | None = field(name="_labelIndex", default=None)
    action: int = field(name="_label_Action", default=0)  # counted from 1
    slots: list[_Slot] | None = field(name="_outcomes", default=None)
    skipped: bool = field(name="_skipLearn", default=False)


_LINE, _LIST, _OBJECT = Decoder(_Line), Decoder(list[Raw]), Decoder(dict[str, Any])
_ANY: Decoder[Any] = Decoder(Any)


def dsjson_round(text: bytes) -> Round | None:
    """None for a line that Vowpal Wabbit would not learn from, such as a reward that joined no decision."""
    line = _decode(_LINE, text)
    if line.skipped or (line.cost is None and not line.slots):
        return None
    if "_multi" not in line.request:
        raise ValueError("it has no '_multi' in its 'c', to list its actions")
    actions = _Actions(_decode(_LIST, line.request.pop("_multi")))
    context = record_of({key: _decode(_ANY, value) for key, value in line.request.items()})
    # Personalizer wraps a request's own objects. Without the wrapping, they are what the server gets.
    if type(context.get("FromUrl")) is dict:
        context |= context.pop("FromUrl")
    if line.slots:
        return (
            context,
            actions,
            [(slot.rows[0], 0.0 - slot.cost, slot.propensities[0]) for slot in line.slots],
        )
    row = line.action - 1 if line.row is None else line.row
    return context, actions, [(row, 0.0 - line.cost, line.propensity)]


class _Actions(Sequence[dict[str, Any]]):
    """Each is decoded when it is asked for, since learning needs only the one that was played."""

    __slots__ = ("_actions",)

    def __init__(self, actions: list[Raw]) -> None:
        self._actions = actions

    def __len__(self) -> int:
        return len(self._actions)

    def __getitem__(self, row: Any) -> Any:
        record = record_of(action := _decode(_OBJECT, self._actions[row]))
        if "_tag" not in action:
            return record
        if record.keys() == {"i", "j"}:  # Personalizer's id, and the request's own features
            record = record["j"] if type(record["j"]) is dict else {}
        return record | {"id": action["_tag"]}


def _decode(decoder: Decoder[Any], text: bytes | Raw) -> Any:
    try:
        return decoder.decode(text)
    except ValidationError as error:
        raise ValueError(f"it has the wrong shape: {error}") from None
    except (DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is cut short, or is not JSON ({error})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
