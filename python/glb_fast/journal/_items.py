"""The stored catalogue. Each change makes a version, and a decision names the one that it chose from."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any


def latest_version(database: sqlite3.Connection) -> int:
    query = "SELECT coalesce(max(coalesce(until, since)), 0) FROM items"
    return int(database.execute(query).fetchone()[0])


def items_at(database: sqlite3.Connection, version: int) -> dict[str, Any]:
    """By id. An item that was replaced keeps its place."""
    query = "SELECT id, record FROM items WHERE since <= ?1 AND (until IS NULL OR until > ?1) ORDER BY place"
    return {name: json.loads(record) for name, record in database.execute(query, (version,))}


def change(
    database: sqlite3.Connection, version: int, records: Mapping[str, str], dropped: Iterable[str]
) -> None:
    """`records` has the JSON of the new and the changed items."""
    places = dict(database.execute("SELECT id, place FROM items WHERE until IS NULL").fetchall())
    end = 1 + max(places.values(), default=0)
    retired = [(version, name) for name in [*records, *dropped] if name in places]
    database.executemany("UPDATE items SET until = ? WHERE id = ? AND until IS NULL", retired)
    added = [
        (name, version, places.get(name, end + n), record) for n, (name, record) in enumerate(records.items())
    ]
    database.executemany("INSERT INTO items VALUES (?, ?, NULL, ?, ?)", added)


def prune(database: sqlite3.Connection) -> None:
    """What no decision can have been offered. One on its way may name the version before."""
    database.execute("DELETE FROM items WHERE until < (SELECT version FROM decisions ORDER BY id LIMIT 1)")
