"""A site's history in one SQLite file: its format, reading it, and erasing a person from it."""

import sqlite3
import struct
from collections.abc import Generator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

import numpy as np

from .errors import InputError, OspaceError
from .feed import check_id
from .files import AnyPath, reading
from .spans import ALONE, Spans, Stay
from .table import Codes, Texts
from .tracks import Tracks

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"ospc")
SQLITE = b"SQLite format 3\0"
BUSY_S = 2.0

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE clock (until_ms INTEGER NOT NULL);
INSERT INTO clock VALUES (0);
CREATE TABLE people (person INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE stays (
    start_ms INTEGER, person INTEGER, end_ms INTEGER, situation TEXT, agreed INTEGER,
    PRIMARY KEY (start_ms, person)
) WITHOUT ROWID;
CREATE TABLE poses (
    t_ms INTEGER, person INTEGER, x_cm INTEGER, y_cm INTEGER, heading_deg INTEGER,
    PRIMARY KEY (t_ms, person)
) WITHOUT ROWID;
CREATE TABLE cues (
    t_ms INTEGER NOT NULL, a INTEGER NOT NULL, b INTEGER, kind TEXT NOT NULL, label TEXT NOT NULL,
    probability REAL NOT NULL, uncertainty REAL NOT NULL
);
COMMIT;
"""

People = tuple[list[str], Codes]


class History:
    """A copy in memory, so that reading never holds up a recording that is still going on."""

    def __init__(self, path: AnyPath) -> None:
        check_history(path)
        self._path, self._copy = path, sqlite3.connect(":memory:")
        with explained(path), closing(connect(path)) as database:
            database.execute("BEGIN")
            database.execute("SELECT * FROM clock").fetchall()  # backup itself would wait for a lock for ever
            database.backup(self._copy)
            self._people = _people(self._copy)

    def close(self) -> None:
        self._copy.close()

    def spans(self) -> Spans:
        with explained(self._path):
            return _spans(self._copy, self._people)

    def unagreed(self) -> frozenset[str]:
        """The situations in which nobody had an agent."""
        with explained(self._path):
            return frozenset(
                row[0] for row in self._copy.execute("SELECT situation FROM stays WHERE NOT agreed")
            )

    def poses(self) -> Tracks:
        """Each holds until that person's next. A position is NaN once it is no longer known."""
        with explained(self._path):
            cells = chain.from_iterable(self._copy.execute("SELECT * FROM poses"))
            rows = np.fromiter(cells, np.float64).reshape(-1, 5)
        ids, codes = self._people
        people = Texts(ids, codes[rows[:, 1].astype(int)])
        tracks = Tracks(rows[:, 0] / 1000, people, rows[:, 2:4] / 100, {"heading": np.radians(rows[:, 4])})
        return tracks.take(np.lexsort((tracks.person, tracks.t)))


def forget(path: AnyPath, name: str) -> None:
    """Erase a person from the file's bytes. Whoever was with them and nobody else is then alone."""
    check_history(path)
    check_id(name)
    with sole_writer(path), explained(path), closing(connect(path)) as database:
        database.execute("PRAGMA journal_mode = DELETE").fetchall()  # another tool may have begun a WAL
        database.execute("BEGIN IMMEDIATE")
        found = database.execute("DELETE FROM people WHERE name = ? RETURNING person", [name]).fetchall()
        if not found:
            raise InputError(f"{path} has nobody named {name!r}, and was left as it is. Check the spelling.")
        database.execute("DELETE FROM poses WHERE person = ?", found[0])
        database.execute("DELETE FROM cues WHERE ? IN (a, b)", found[0])
        database.execute("DELETE FROM stays WHERE person = ?", found[0])
        _rewrite_stays(database)
        database.execute("COMMIT")
        database.execute("VACUUM")


def is_sqlite(path: AnyPath) -> bool:
    return Path(path).is_file() and _header(path).startswith(SQLITE)


def check_history(path: AnyPath) -> None:
    """Goes by the header alone, since SQLite may write to a file merely on opening it."""
    header = _header(path)
    version, application = struct.unpack_from(">I4xI", header.ljust(72, b"\0"), 60)
    if not header.startswith(SQLITE) or application != APPLICATION_ID:
        raise InputError(f"{path} is not an ospace history, and was left as it is. Choose another file.")
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this ospace knows {FORMAT_VERSION}. Upgrade ospace."
        )


def connect(path: AnyPath) -> sqlite3.Connection:
    """With SQLite's rollback journal and not its WAL, the one file holds every commit and is safe to copy."""
    uri = f"{Path(path).resolve().as_uri()}?mode=rw"
    database = sqlite3.connect(uri, BUSY_S, isolation_level=None, check_same_thread=False, uri=True)
    database.executescript("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
    return database


@contextmanager
def sole_writer(path: AnyPath) -> Generator[None]:
    """Holds a lock on an empty file beside the history. The system lets go of it however the process ends."""
    lock = Path(f"{Path(path).resolve()}-lock")
    try:
        lock.touch(0o600)
    except OSError as error:
        raise InputError(f"Cannot write beside {path}: {error.strerror}. Choose another place.") from error
    with closing(sqlite3.connect(lock, timeout=0, isolation_level=None, check_same_thread=False)) as holder:
        try:
            holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise InputError(f"Another process is writing to {path}. Stop that one first.") from None
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps a file that is open
                lock.unlink()


@contextmanager
def explained(path: AnyPath) -> Generator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", None)  # there is none for text that is not UTF-8
        if code in (None, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise InputError(f"{path} is damaged or cut short ({error}). Use another copy.") from error
        raise OspaceError(
            f"Cannot use {path}: {error}. What it already holds is safe. "
            "Check that the disk has room, and that no other program has the file open."
        ) from error


def _header(path: AnyPath) -> bytes:
    if Path(path).exists() and not Path(path).is_file():
        return b""
    with reading(path), Path(path).open("rb") as file:
        return file.read(100)


def _people(database: sqlite3.Connection) -> People:
    """The names in order, and the place among them of each of the file's numbers."""
    rows: dict[int, str] = dict(database.execute("SELECT person, name FROM people"))
    people = Texts.sorted(list(rows.values()), range(len(rows)))
    codes = np.zeros(max(rows, default=0) + 1, np.int32)
    codes[list(rows)] = people.codes
    return list(people.names), codes


def _spans(database: sqlite3.Connection, people: People) -> Spans:
    rows = database.execute(
        "SELECT person, situation, start_ms, coalesce(end_ms, until_ms) FROM stays, clock"
    )
    ids, codes = people[0], people[1].tolist()
    return Spans.of_stays(ids, [Stay(codes[who], it or ALONE, a / 1000, b / 1000) for who, it, a, b in rows])


def _rewrite_stays(database: sqlite3.Connection) -> None:
    """A stay in a situation of one would tell when, and with whom, the forgotten person had been."""
    agreed = dict[str, int](database.execute("SELECT DISTINCT situation, agreed FROM stays"))
    _, codes = people = _people(database)
    numbers = {int(codes[number]): number for (number,) in database.execute("SELECT person FROM people")}
    rows = [
        (round(1000 * start), numbers[person], round(1000 * end), situation or None, agreed.get(situation))
        for person, situation, start, end in _spans(database, people).stays()
    ]
    database.execute("DELETE FROM stays")
    database.executemany("INSERT INTO stays VALUES (?, ?, ?, ?, ?)", sorted(rows))
