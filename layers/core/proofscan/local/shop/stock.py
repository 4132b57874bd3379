"""The shop's data, in a SQLite database that injected SQL cannot get out of."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple


class Account(NamedTuple):
    username: str
    password: str


ACCOUNTS = (
    Account("buyer@example.com", "practice-buyer"),
    Account("collector@example.com", "practice-collector"),
)

_KEPT_REVIEWS = 200
_MAX_ROWS = 200
_MAX_STEPS = 200_000
_MAX_VALUE_BYTES = 20_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}

_CONTENTS = """
CREATE TABLE products (id INTEGER PRIMARY KEY, name, category, cents, description);
CREATE TABLE reviews (id INTEGER PRIMARY KEY, author, comment);
CREATE TABLE orders (id INTEGER PRIMARY KEY, username, product_id, quantity, address);
INSERT INTO products VALUES
  (1, 'First flush Darjeeling', 'tea', 1450, 'Light and floral, picked in March. 100 g.'),
  (2, 'Smoked Lapsang', 'tea', 980, 'Dried over pinewood. 100 g.'),
  (3, 'Sencha', 'tea', 1120, 'Steamed green tea with a grassy finish. 80 g.'),
  (4, 'Cast iron teapot', 'teaware', 4900, 'Enamelled inside, holds 800 ml.'),
  (5, 'Porcelain cup', 'teaware', 1200, 'Thin-walled, holds 150 ml.'),
  (6, 'Gooseneck kettle', 'teaware', 6500, 'Keeps any heat from 60 to 100 degrees.');
INSERT INTO reviews VALUES (1, 'A regular', 'The Sencha arrived in two days.');
INSERT INTO orders VALUES
  (1001, 'buyer@example.com', 1, 2, '1 Sample Street, Exampleton'),
  (1002, 'buyer@example.com', 5, 4, '1 Sample Street, Exampleton'),
  (1003, 'collector@example.com', 4, 1, '27 Placeholder Road, Testbury'),
  (1004, 'collector@example.com', 2, 3, '27 Placeholder Road, Testbury');
"""


class Stock:
    def __init__(self) -> None:
        # A cached statement would carry its step count from one use to the next.
        self._db = sqlite3.connect(
            ":memory:", isolation_level=None, check_same_thread=False, cached_statements=0
        )
        self._db.row_factory = sqlite3.Row
        self._db.execute("PRAGMA temp_store = MEMORY")
        self._db.executescript(_CONTENTS)
        self._db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)

    def read(self, sql: str, values: Sequence[object] = ()) -> list[sqlite3.Row]:
        """Whatever the statement says, it can only read this database, and briefly."""
        with self._confined():
            return self._db.execute(sql, values).fetchmany(_MAX_ROWS)

    def add_review(self, author: str, comment: str) -> None:
        added = self._db.execute("INSERT INTO reviews VALUES (NULL, ?, ?)", (author, comment))
        oldest = (added.lastrowid or 0) - _KEPT_REVIEWS
        self._db.execute("DELETE FROM reviews WHERE id <= ?", (oldest,))

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _confined(self) -> Iterator[None]:
        self._db.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
        )
        self._db.set_progress_handler(lambda: 1, _MAX_STEPS)
        try:
            yield
        finally:
            self._db.set_progress_handler(None, 0)
            self._db.set_authorizer(None)
