"""Reading a journal of any version. Any number may do so, beside its one writer."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from glb_fast.journal._format import Choice, Outcome, connect, header_of, plain_error, version_of

_PAGE_ROWS = 256
_PAGE_BYTES = 1 << 20  # a page ends with the row that passes this
_LOGGING_MARK = slice(18, 20)  # of SQLite's header


class Reader:
    """It connects for each page, so that a slow reader holds up nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        with self._connected() as database:
            if version_of(path, database) == 0:
                raise ValueError(f"{path} is not a glb_fast journal")
            self.learner: dict[str, Any] = json.loads(
                database.execute("SELECT learner FROM checkpoint").fetchone()[0]
            )
            (first,) = database.execute("SELECT coalesce(min(place), 1) FROM outcomes").fetchone()
            self.places = range(first, last_place(database) + 1)

    def outcomes(self, places: range) -> Iterator[Outcome]:
        """With their actions. Those that have been deleted since it was opened are left out."""
        place = places.start - 1
        while True:
            with self._connected() as database:
                page = read_page(database, place, places.stop - 1, with_actions=True)
            if not page:
                return
            yield from page
            place = page[-1].place

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        # A copy of a live journal asks for a write-ahead log and has none, which SQLite would go and make.
        asks_for_log = header_of(self._path)[_LOGGING_MARK] == b"\2\2"
        is_copy = asks_for_log and not Path(f"{self._path}-wal").exists()
        try:
            with closing(connect(self._path, "immutable=1" if is_copy else "mode=ro")) as database:
                database.execute("BEGIN")
                yield database
        except sqlite3.Error as error:
            raise plain_error(self._path, error) from error


def last_place(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(place), 0) FROM outcomes").fetchone()[0])


def read_page(database: sqlite3.Connection, after: int, last: int, with_actions: bool) -> list[Outcome]:
    query = """SELECT place, choice, coalesce(rewards, 'null'), offer
               FROM outcomes JOIN decisions ON id = decision
               WHERE place > ? AND place <= ? ORDER BY place LIMIT ?"""
    page: list[Outcome] = []
    offers: dict[int, list[Any]] = {}
    size = 0
    with closing(database.execute(query, (after, last, _PAGE_ROWS))) as rows:
        for place, choice, rewards, offer in rows:
            own_size = len(choice)
            if with_actions and offer not in offers:
                (text,) = database.execute("SELECT actions FROM offers WHERE id = ?", (offer,)).fetchone()
                offers[offer] = json.loads(text)
                own_size += len(text)
            page.append(
                Outcome(place, Choice(*json.loads(choice)), json.loads(rewards), offers.get(offer), own_size)
            )
            size += own_size
            if size > _PAGE_BYTES:
                break
    return page
