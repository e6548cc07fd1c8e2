"""Writes pictures of a site into a history."""

import logging
import math
import re
import sqlite3
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Self

from .errors import InputError
from .files import AnyPath
from .history import SCHEMA, check_history, connect, explained, sole_writer
from .picture import Person, Picture

log = logging.getLogger(__name__)

COMMIT_GAP_MS = 400
"""With a picture every quarter of a second this commits twice a second, so a crash loses less than one."""
BREAK_MS = 10_000
"""A longer gap between pictures (the machine slept, or its clock was set) counts as not recorded."""
POSE_GAP_MS = 1_000
POSE_MOVE_CM = 10
POSE_TURN_DEG = 15
"""A pose is stored once it differs this much from the last. Lower gives a finer replay and a larger file."""

_UNNAMED = re.compile(r"#[0-9a-f]{16}")
"""A person until their name is known. It is a hash of the name, which `forget` could not find."""

Row = tuple[int | float | str | None, ...]
Batch = dict[str, list[Row]]
Pose = tuple[int | None, int | None, int | None]


class Recorder:
    """Inside `with`, `add` each picture. A thread does the writing, so a slow disk delays nothing else."""

    def __init__(self, path: AnyPath) -> None:
        self._path = path
        self._stack = ExitStack()
        self._pending: Batch = {}
        self._writing: Future[Batch] | None = None
        self._stays: dict[int, tuple[int, str | None, bool | None]] = {}
        """Each present person's stay: its start, its situation, and whether that is agreed."""
        self._poses: dict[int, tuple[int, Pose]] = {}
        self._cues: set[Row] = set()
        self._now = self._committed = self._shift = 0
        self._locked_out = False

    def __enter__(self) -> Self:
        path = Path(self._path)
        if path.exists() and not (path.is_file() and path.stat().st_size == 0):
            check_history(path)
        with ExitStack() as stack, explained(path):
            stack.enter_context(sole_writer(path))
            path.touch(0o600)
            self._database = database = stack.enter_context(closing(connect(path)))
            if not database.execute("SELECT name FROM sqlite_master").fetchall():
                path.chmod(0o600)
                database.executescript(SCHEMA)
            database.execute("UPDATE stays SET end_ms = (SELECT until_ms FROM clock) WHERE end_ms IS NULL")
            self._numbers: dict[str, int] = dict(database.execute("SELECT name, person FROM people"))
            self._last_number = max(self._numbers.values(), default=0)
            self._earlier: int = database.execute("SELECT until_ms FROM clock").fetchall()[0][0]
            self._thread = stack.enter_context(ThreadPoolExecutor(1))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        with self._stack, explained(self._path):
            self._collect()
            if self._now:
                self._leave(list(self._stays))
                self._write(self._pending, self._now)

    def add(self, picture: Picture) -> None:
        now = self._advance(round(1000 * picture.t))
        situation = {name: (each.id, each.agreed) for each in picture.situations for name in each.members}
        people = {self._number(each.id): each for each in picture.people if not _UNNAMED.fullmatch(each.id)}
        self._leave([number for number in self._stays if number not in people])
        for number, person in people.items():
            state, stay = situation.get(person.id, (None, None)), self._stays.get(number)
            if not stay or stay[1:] != state:
                if stay:
                    self._row("stays", stay[0], number, now, *stay[1:])
                self._stays[number] = now, state[0], state[1]
                self._row("stays", now, number, None, *state)
            self._add_pose(number, person)
        cues = dict(self._cues_in(picture))
        for cue in (cue for cue in cues if cue not in self._cues):
            self._row("cues", now, *cue, *cues[cue])
        self._cues = set(cues)
        if self._writing and self._writing.done():
            with explained(self._path):
                self._collect()
        if now >= self._committed + COMMIT_GAP_MS and not self._writing:
            self._writing = self._thread.submit(self._try_writing, self._pending, now)
            self._pending, self._committed = {}, now

    def _advance(self, wall: int) -> int:
        """Time in a history only moves forward, whatever the wall clock does."""
        if not self._now and wall < self._earlier - BREAK_MS:
            raise InputError(
                f"{self._path} ends {(self._earlier - wall) // 1000} s ahead of this machine's clock. "
                "Set the clock, or record to a new file."
            )
        last = self._now or self._earlier
        if wall < last - self._shift - POSE_GAP_MS:
            log.warning("The clock went back. The history's own runs ahead of it for the rest of this run.")
            self._shift = last - wall
        now = max(wall + self._shift, last + 1)
        if now > last + BREAK_MS:
            self._leave(list(self._stays))
        self._now = now
        return now

    def _number(self, name: str) -> int:
        if name not in self._numbers:
            self._last_number = self._numbers[name] = self._last_number + 1
            self._row("people", self._last_number, name)
        return self._numbers[name]

    def _leave(self, numbers: list[int]) -> None:
        for number in numbers:
            start, *state = self._stays.pop(number)
            self._row("stays", start, number, self._now, *state)
            self._poses.pop(number, None)

    def _add_pose(self, number: int, person: Person) -> None:
        when, old = self._poses.get(number, (0, None))
        if self._now >= when + POSE_GAP_MS:
            x, y = (None if metres is None else round(100 * metres) for metres in (person.x, person.y))
            new = x, y, None if person.heading is None else round(math.degrees(person.heading))
            if old is None or _differs(old, new):
                self._poses[number] = self._now, new
                self._row("poses", self._now, number, *new)

    def _cues_in(self, picture: Picture) -> Iterator[tuple[Row, Row]]:
        """Each relation and gesture: what it is, and how sure."""
        found = [
            (each, "relation", each.relation, each.probabilities[each.relation])
            for situation in picture.situations
            for each in situation.relations
        ]
        gestures = chain(picture.gestures, *(situation.gestures for situation in picture.situations))
        for cue, kind, label, probability in (
            *found,
            *((g, "gesture", g.gesture, g.probability) for g in gestures),
        ):
            if cue.a in self._numbers and (not cue.b or cue.b in self._numbers):
                yield (
                    (self._numbers[cue.a], self._numbers.get(cue.b), kind, label),
                    (probability, cue.uncertainty),
                )

    def _row(self, table: str, *values: int | float | str | None) -> None:
        self._pending.setdefault(table, []).append(values)

    def _collect(self) -> None:
        """Wait for the last write. What it could not store goes back in front of the newer rows."""
        if self._writing:
            for table, rows in self._writing.result().items():
                self._pending[table] = rows + self._pending.get(table, [])
            self._writing = None

    def _try_writing(self, batch: Batch, until: int) -> Batch:
        try:
            self._write(batch, until)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            if not self._locked_out:
                log.warning(
                    "Another program has locked %s. New rows wait in memory until it lets go.", self._path
                )
            self._locked_out = True
            return batch
        self._locked_out = False
        return {}

    def _write(self, batch: Batch, until: int) -> None:
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            for table, rows in batch.items():
                database.executemany(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
            database.execute("UPDATE clock SET until_ms = ?", [until])


def _differs(old: Pose, new: Pose) -> bool:
    if any((a is None) != (b is None) for a, b in zip(old, new, strict=True)):
        return True
    dx, dy, turn = ((b or 0) - (a or 0) for a, b in zip(old, new, strict=True))
    return math.hypot(dx, dy) >= POSE_MOVE_CM or abs((turn + 180) % 360 - 180) >= POSE_TURN_DEG
