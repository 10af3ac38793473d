"""Reading a journal of any version. Any number may do so, beside its one writer."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from glb_fast.journal import _items
from glb_fast.journal._format import Choice, Outcome, connect, header_of, plain_error, version_of

_PAGE_ROWS = 256
_PAGE_BYTES = 1 << 20  # a page ends with the row that passes this
_LOGGING_MARK = slice(18, 20)  # of SQLite's header


class Reader:
    """It connects for each page, so that a slow reader holds up nothing.

    Attributes:
        learner: What its latest checkpoint says of the learner.
        places: Of the outcomes that it had when it was opened.
        counts: Of all its loop's runs.
        address: Where it was last served.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._stock: tuple[int, dict[str, Any], list[Any]] = 0, {}, []  # the version that was read last
        with connected(self._path) as database:
            self._version = version_of(path, database)
            if self._version == 0:
                raise ValueError(f"{path} is not a glb_fast journal")
            (learner,) = database.execute("SELECT learner FROM checkpoint ORDER BY place DESC").fetchone()
            (first,) = database.execute("SELECT coalesce(min(place), 1) FROM outcomes").fetchone()
            self.places = range(first, last_place(database) + 1)
            is_old = self._version == 1
            counts, address = (
                ("{}", None) if is_old else database.execute("SELECT counts, address FROM loop").fetchone()
            )
        self.learner: dict[str, Any] = json.loads(learner)
        self.counts: dict[str, int] = json.loads(counts)
        self.address: str | None = address

    def outcomes(self, places: range) -> Iterator[Outcome]:
        """With their actions. Those that have been deleted since it was opened are left out."""
        place = places.start - 1
        while True:
            with connected(self._path) as database:
                page = read_page(database, place, places.stop - 1, self._actions, has_times=self._version > 1)
            if not page:
                return
            yield from page
            place = page[-1].place

    def has_rewards(self) -> bool:
        """Whether any outcome is neither void nor inactive."""
        with connected(self._path) as database:
            return bool(
                database.execute("SELECT 1 FROM outcomes WHERE rewards IS NOT NULL LIMIT 1").fetchall()
            )

    def decision(self, event: str) -> tuple[Choice, float | None, list[float] | None, bool] | None:
        """With its time, its rewards, and whether it is void."""
        columns = "time, void" if self._version > 1 else "NULL, NULL"
        with connected(self._path) as database:
            row = database.execute(
                f"SELECT id, choice, {columns} FROM decisions WHERE event = ?", (event,)
            ).fetchone()
            if row is None:
                return None
            decision, choice, time, void = row
            outcome = database.execute(
                "SELECT rewards FROM outcomes WHERE decision = ?", (decision,)
            ).fetchone()
        return (
            Choice.from_json(choice),
            time,
            json.loads(outcome[0]) if outcome and outcome[0] else None,
            bool(void),
        )

    def snapshot(self) -> bytes | None:
        """Of its latest checkpoint. A journal of version 1 does not hold one."""
        if self._version == 1:
            return None
        query = """SELECT CAST(bytes AS BLOB)
                   FROM parts, (SELECT * FROM checkpoint ORDER BY place DESC LIMIT 1)
                   WHERE id BETWEEN first_part AND last_part ORDER BY id"""
        with connected(self._path) as database:
            return b"".join(part for (part,) in database.execute(query))

    def _actions(self, database: sqlite3.Connection, text: bytes) -> list[Any]:
        offer = json.loads(text)
        if isinstance(offer, list):
            return offer
        if offer["version"] != self._stock[0]:
            items = _items.items_at(database, offer["version"])
            self._stock = offer["version"], items, list(items.values())
        _, items, whole = self._stock
        return whole if offer["among"] is None else [items[name] for name in offer["among"]]


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """For reading, in one transaction."""
    # A copy of a live journal asks for a write-ahead log and has none, which SQLite would go and make.
    asks_for_log = header_of(path)[_LOGGING_MARK] == b"\2\2"
    is_copy = asks_for_log and not Path(f"{path}-wal").exists()
    try:
        with closing(connect(path, "immutable=1" if is_copy else "mode=ro")) as database:
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise plain_error(path, error) from error


def last_place(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(place), 0) FROM outcomes").fetchone()[0])


def read_page(
    database: sqlite3.Connection,
    after: int,
    last: int,
    read_actions: Callable[[sqlite3.Connection, bytes], list[Any]] | None = None,
    has_times: bool = True,
) -> list[Outcome]:
    time = "time" if has_times else "NULL"
    query = f"""SELECT place, choice, coalesce(rewards, 'null'), offer, id, event, {time}
                FROM outcomes JOIN decisions ON id = decision
                WHERE place > ? AND place <= ? ORDER BY place LIMIT ?"""
    page: list[Outcome] = []
    offers: dict[int, list[Any]] = {}
    size = 0
    with closing(database.execute(query, (after, last, _PAGE_ROWS))) as rows:
        for place, choice, rewards, offer, *rest in rows:
            own_size = len(choice)
            if read_actions and offer not in offers:
                (text,) = database.execute("SELECT actions FROM offers WHERE id = ?", (offer,)).fetchone()
                offers[offer] = read_actions(database, text)
                own_size += len(text)
            page.append(
                Outcome(
                    place, Choice.from_json(choice), json.loads(rewards), offers.get(offer), own_size, *rest
                )
            )
            size += own_size
            if size > _PAGE_BYTES:
                break
    return page
