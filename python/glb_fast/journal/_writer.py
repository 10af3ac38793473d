"""What a loop writes to its journal, and reads back."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from glb_fast.journal import _items, _version_1
from glb_fast.journal._checkpoints import Checkpoints, add_part, parts_of, row_of
from glb_fast.journal._format import (
    DECISION_TABLES,
    STATE_TABLES,
    VERSION,
    Checkpoint,
    Choice,
    Entry,
    Outcome,
    Times,
    Window,
)
from glb_fast.journal._reader import last_place, read_page

# So much at a time, so that no decision waits long for the lock.
_ROWS = 256
_BYTES = 1 << 20

# A decision is one statement, which takes a sixth less time than three in a transaction do.
_ADDING = f"""
    PRAGMA temp_store = MEMORY;
    CREATE TEMP TABLE listed (id INTEGER PRIMARY KEY);
    CREATE TEMP VIEW entries AS SELECT {", ".join(f"NULL AS {name}" for name in Entry._fields)};
    CREATE TEMP TRIGGER adding INSTEAD OF INSERT ON entries BEGIN
        INSERT INTO offers SELECT NULL, new.actions WHERE new.actions IS NOT NULL;
        INSERT INTO decisions VALUES (NULL, new.event, new.deadline, (SELECT max(id) FROM offers), new.choice,
                                      new.reply, new.made, new.time, new.version, NULL);
        INSERT INTO windows VALUES (new.deadline, last_insert_rowid(), new.active, new.default_rewards, '[]');
    END"""
_ADD = f"INSERT INTO entries VALUES ({', '.join('?' * len(Entry._fields))})"

Missed = Literal["unknown", "late"]


class Writer(Checkpoints):
    """Read what is stored, call `start`, and then write."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.is_new = self.version == 0
        self.earlier_counts: dict[str, int] = {}  # of the runs before, once it has started
        self._last_actions = b""

    # What the last run left

    def options(self, now: float, usual_retention: float) -> dict[str, Any]:
        with self.locked() as database:
            if self.version == 1:  # its retention is unknown, so an upgrade must delete nothing
                return {"retention": usual_retention + _version_1.oldest_age(database, now)}
            return json.loads(database.execute("SELECT options FROM loop").fetchone()[0])

    def times(self, now: float, window: float) -> Times:
        """When a loop last ran."""
        with self.locked() as database:
            if self.version == 1:
                return _version_1.last_times(database, now, window)
            uptime, age, clock = database.execute("SELECT uptime, age, clock FROM loop").fetchone()
            made = database.execute("SELECT made FROM decisions ORDER BY id DESC LIMIT 1").fetchone()
            return Times(max(uptime, made[0]) if made and made[0] is not None else uptime, age, clock)

    def start(self, checkpoint: Checkpoint, options: dict[str, Any], times: Times) -> None:
        """Makes the tables or brings them up to date, all or nothing, and stores the options."""
        old_snapshot = self.checkpoint_path() if self.version == 1 else None
        with self.transaction() as database:
            if self.version == 1:
                _version_1.prepare_tables(database, times.age)
            if self.version < VERSION:
                for statement in (*(DECISION_TABLES if self.is_new else ()), *STATE_TABLES):
                    database.execute(statement)
                parts = [add_part(database, part) for part in parts_of(checkpoint)]
                database.execute("INSERT INTO checkpoint VALUES (?, ?, ?, ?)", row_of(parts, checkpoint))
            (counts,) = database.execute("SELECT counts FROM loop").fetchone() or ("{}",)
            database.execute("DELETE FROM loop")
            database.execute(
                "INSERT INTO loop VALUES (?, ?, ?, ?, ?, NULL)", (json.dumps(options), *times, counts)
            )
        self.earlier_counts = json.loads(counts)
        self.version = VERSION
        self.start_logging(options["durable"])
        with self.locked() as database:
            database.executescript(_ADDING)
        self.sync()
        self.drop_spare_parts()  # which a kill may have left, with what was to be forgotten
        if old_snapshot:
            _version_1.remove_snapshot(old_snapshot)

    # Decisions

    def decision(self, event: str) -> tuple[Choice, bytes | None] | None:
        """With its reply."""
        with self.locked() as database:
            row = database.execute("SELECT choice, reply FROM decisions WHERE event = ?", (event,)).fetchone()
        return row and (Choice.from_json(row[0]), row[1])

    def add(self, entry: Entry) -> bool:
        """False, having written nothing, if the event is there already."""
        with self._lock:
            is_repeated = entry.actions == self._last_actions
            self._last_actions = b""  # in case Ctrl-C comes before it is set again
            try:
                self._database.execute(_ADD, (None, *entry[1:]) if is_repeated else entry)
            except sqlite3.IntegrityError:
                return False
            except sqlite3.Error as error:
                raise self._failed(error) from error
            self._last_actions = entry.actions
        return True

    def reward(self, event: str, uptime: float, change: Callable[[Window], None]) -> Missed | None:
        """Has `change` alter the rewards of the event's window, if that is open."""
        with self.transaction() as database:
            window = _window(database, event, uptime)
            if not isinstance(window, Window):
                return window
            change(window)
            database.execute(
                "UPDATE windows SET rewards = ?, rewarded = ? WHERE deadline = ? AND decision = ?",
                (json.dumps(window.rewards), json.dumps(window.rewarded), *window.key),
            )
        return None

    def activate(self, event: str, uptime: float) -> Missed | None:
        with self.transaction() as database:
            window = _window(database, event, uptime)
            if not isinstance(window, Window):
                return window
            database.execute(
                "UPDATE windows SET active = 1 WHERE deadline = ? AND decision = ? AND active = 0", window.key
            )
        return None

    # Outcomes

    def settle(self, now: Times) -> None:
        """Write down the outcome of every window that has closed, in the order made."""
        with self.locked() as database:
            query = "SELECT deadline, decision FROM windows WHERE deadline <= ? ORDER BY decision"
            closed = database.execute(query, (now.uptime,)).fetchall()
        for start in range(0, len(closed), _ROWS):
            keys = closed[start : start + _ROWS]
            these = f"(deadline, decision) IN (SELECT * FROM (VALUES {', '.join(['(?, ?)'] * len(keys))}))"
            parameters = [part for key in keys for part in key]
            with self.transaction() as database:
                database.execute(
                    f"""INSERT INTO outcomes SELECT NULL, decision, ?, CASE WHEN active = 1 THEN rewards END
                        FROM windows WHERE {these} ORDER BY decision""",
                    (now.age, *parameters),
                )
                database.execute(f"DELETE FROM windows WHERE {these}", parameters)

    def last_place(self) -> int:
        with self.locked() as database:
            return last_place(database)

    def outcomes(self, after: int, last: int) -> Iterator[Outcome]:
        while after < last:
            with self.locked() as database:
                page = read_page(database, after, last)
            yield from page
            after = page[-1].place if page else last

    def prune(self, place: int, settled_before: float) -> bool:
        """Delete the outcomes up to this place and this age, and say whether there were any."""
        has_deleted = False
        while old := self._oldest(place, settled_before):
            with self.transaction() as database:
                self._delete(database, [row[1:3] for row in old])
                database.execute("DELETE FROM outcomes WHERE place <= ?", old[-1][:1])
                # These could no longer be brought up to date.
                database.execute("DELETE FROM checkpoint WHERE place < ?", old[-1][:1])
            self.note_erasure()
            self.sync()  # during which others get the lock
            has_deleted = True
        if has_deleted:
            with self.transaction() as database:
                _items.prune(database)
            self.drop_spare_parts()
        return has_deleted

    def _oldest(self, place: int, settled_before: float) -> list[tuple[int, int, int]]:
        """The place, decision and offer of as many as one transaction should delete."""
        query = """SELECT place, decision, offer, settled, length(choice), length(actions)
                   FROM outcomes JOIN decisions ON decisions.id = decision JOIN offers ON offers.id = offer
                   WHERE place <= ? ORDER BY place LIMIT ?"""
        old: list[tuple[int, int, int]] = []
        size = 0
        with self.locked() as database:
            rows = database.execute(query, (place, _ROWS))
            for row in takewhile(lambda row: row[3] <= settled_before, rows):
                is_past_an_offer = bool(old) and old[-1][2] != row[2]  # which then goes too
                size += row[4] + is_past_an_offer * row[5]
                old.append(row[:3])
                if size > _BYTES:
                    break
            rows.close()
        return old

    # The loop's own state

    def set_times(self, times: Times) -> None:
        """With no open window, and a clock that has kept step with the age, the stored ones serve as well."""
        with self.transaction() as database:
            database.execute(
                """UPDATE loop SET uptime = ?1, age = ?2, clock = ?3
                   WHERE EXISTS (SELECT 1 FROM windows) OR abs((clock - age) - (?3 - ?2)) > 1""",
                times,
            )

    def set_options(self, options: dict[str, Any]) -> None:
        with self.transaction() as database:
            database.execute("UPDATE loop SET options = ?", (json.dumps(options),))

    def set_counts(self, counts: dict[str, int]) -> None:
        with self.transaction() as database:
            database.execute("UPDATE loop SET counts = ?1 WHERE counts != ?1", (json.dumps(counts),))

    def set_address(self, address: str) -> None:
        with self.transaction() as database:
            database.execute("UPDATE loop SET address = ?", (address,))

    # The stored catalogue

    def items(self) -> tuple[int, dict[str, Any]]:
        """Its version, and its items by id."""
        if self.version < VERSION:
            return 0, {}
        with self.locked() as database:
            version = _items.latest_version(database)
            return version, _items.items_at(database, version)

    def change_items(self, version: int, records: dict[str, str], dropped: list[str]) -> None:
        with self.transaction() as database:
            _items.change(database, version, records, dropped)

    # Undoing

    def made_between(self, since: float, until: float) -> tuple[list[int], int | None]:
        """The decisions that are not void yet, and the first place at which any of them was learned."""
        query = "SELECT id, time FROM decisions WHERE void IS NULL AND id > ? ORDER BY id LIMIT ?"
        decisions = [key for key, time in self._all(query) if time is not None and since <= time < until]
        query = """SELECT place, decision FROM outcomes
                   WHERE rewards IS NOT NULL AND place > ? ORDER BY place LIMIT ?"""
        among = set(decisions)
        return decisions, next((place for place, decision in self._all(query) if decision in among), None)

    def decisions_where(self, is_wanted: Callable[[Any], bool]) -> list[int]:
        """By their contexts."""
        query = "SELECT id, choice FROM decisions WHERE id > ? ORDER BY id LIMIT ?"
        return [key for key, choice in self._all(query) if is_wanted(Choice.from_json(choice).context)]

    def void(self, database: sqlite3.Connection, decisions: list[int]) -> None:
        with _listing(database, decisions):
            database.execute("UPDATE decisions SET void = 1 WHERE id IN listed")
            database.execute("UPDATE outcomes SET rewards = NULL WHERE decision IN listed")
            database.execute("UPDATE windows SET active = -1 WHERE decision IN listed")

    def delete(self, database: sqlite3.Connection, decisions: list[int]) -> None:
        with _listing(database, decisions):
            offers = database.execute("SELECT id, offer FROM decisions WHERE id IN listed").fetchall()
            database.execute("DELETE FROM windows WHERE decision IN listed")
            database.execute("DELETE FROM outcomes WHERE decision IN listed")
            self._delete(database, offers)

    def _delete(self, database: sqlite3.Connection, decisions: list[tuple[int, int]]) -> None:
        """Each with its offer, unless another has that. The decisions of an offer are consecutive."""
        database.executemany("DELETE FROM decisions WHERE id = ?", [row[:1] for row in decisions])
        database.executemany(
            """DELETE FROM offers WHERE id = ?2
               AND ?2 IS NOT (SELECT offer FROM decisions WHERE id < ?1 ORDER BY id DESC LIMIT 1)
               AND ?2 IS NOT (SELECT offer FROM decisions WHERE id > ?1 ORDER BY id LIMIT 1)""",
            decisions,
        )
        self._last_actions = b""

    def _all(self, query: str) -> Iterator[Any]:
        """A few rows at a time.

        The query takes the key to go on from, which is its first column, and a count.
        """
        after = 0
        while True:
            with self.locked() as database:
                rows = database.execute(query, (after, _ROWS)).fetchall()
            if not rows:
                return
            yield from rows
            after = rows[-1][0]


@contextmanager
def _listing(database: sqlite3.Connection, decisions: list[int]) -> Iterator[None]:
    """Within this, the table `listed` has them."""
    database.executemany("INSERT INTO listed VALUES (?)", zip(decisions))
    yield
    database.execute("DELETE FROM listed")


def _window(database: sqlite3.Connection, event: str, uptime: float) -> Window | Missed:
    row = database.execute(
        """SELECT decisions.deadline, decision, choice, rewards, rewarded FROM decisions
           LEFT JOIN windows ON windows.deadline = decisions.deadline AND decision = id WHERE event = ?""",
        (event,),
    ).fetchone()
    if row is None:
        return "unknown"
    deadline, decision, choice, rewards, rewarded = row
    if decision is None or deadline <= uptime:
        return "late"
    return Window((deadline, decision), Choice.from_json(choice), json.loads(rewards), json.loads(rewarded))
