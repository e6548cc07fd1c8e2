"""A history keeps what it was shown, whatever befalls its writer, and forgets on request."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from devices import eventually
from msgspec.structs import replace
from staged_site import busy, plain

from ospace.records import history as histories
from ospace.records.errors import InputError, OspaceError
from ospace.records.history import forget
from ospace.records.picture import Person, Picture
from ospace.records.recorder import Recorder
from ospace.records.results import read_result

T = 1_800_000_000
WRITER = f"""
import itertools, resource, sys, time
sys.path.append({str(Path(__file__).parent.parent / "support")!r})
from staged_site import plain
from ospace.records.errors import OspaceError
from ospace.records.recorder import Recorder

resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
crowd = " ".join(map(str, range(300)))
try:
    with Recorder(sys.argv[1]) as recorder:
        for step in itertools.count():
            recorder.add(plain(t := {T} + step / 4, crowd, s="ana bo"))
            print(t, flush=True)
            if recorder._writing:  # a real run gives the disk a quarter of a second
                recorder._writing.exception()
except OspaceError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my history?#.db"


def record(path, *pictures):
    with Recorder(path) as recorder:
        for picture in pictures:
            recorder.add(picture)


def spells(path):
    frame = read_result(path).situations().to_frame()
    return [(row.situation, " ".join(row.members), row.start - T, row.end - T) for row in frame.itertuples()]


def query(path, sql):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql).fetchall()


def test_a_later_run_appends_and_nothing_is_counted_between_runs(path):
    record(
        path, plain(T, s="ana bo"), plain(T + 2, s="ana bo cy"), plain(T + 5, "cy", s="ana bo"), plain(T + 6)
    )
    record(path, plain(T + 9, s="bo dee"), plain(T + 12, s="bo dee"))
    assert spells(path) == [
        ("s", "ana bo", 0, 2),
        ("s", "ana bo cy", 2, 5),
        ("s", "ana bo", 5, 6),
        ("s", "bo dee", 9, 12),
    ]
    assert read_result(path).network().present_s.tolist() == [6, 9, 4, 3]


def test_a_pose_is_stored_when_it_has_changed_or_is_lost(path):
    poses = [(1.0, 2.0, 3.1), (1.02, 2.0, -3.1), (1.5, 2.0, 3.1), (1.5, 2.0, None), (None, None, None)]
    record(path, *(Picture(T + t, people=(Person("ana", True, *pose),)) for t, pose in enumerate(poses)))
    kept = read_result(path).tracks().to_frame().fillna(-1).round(1)
    assert kept.assign(t=kept.t - T).to_numpy().tolist() == [
        [0, "ana", 1.0, 2.0, 3.1],
        [2, "ana", 1.5, 2.0, 3.1],
        [3, "ana", 1.5, 2.0, -1],
        [4, "ana", -1, -1, -1],
    ]


def test_a_relation_or_a_gesture_is_stored_once(path):
    record(path, busy(T), replace(busy(T), t=T + 1))
    assert query(
        path, "SELECT name, kind, label, probability FROM cues JOIN people ON a = person ORDER BY name"
    ) == [
        ("ana", "gesture", "shaking_hands", 0.9),
        ("eli", "relation", "friends", 0.72),
    ]


def test_a_clock_that_jumps_invents_no_time_together_and_loses_none(path):
    record(path, *(plain(T + t, s="ana bo") for t in (0, 2, 3600, 3603, 100, 104)))
    assert spells(path) == [("s", "ana bo", 0, 2), ("s", "ana bo", 3600, 3607)]
    with pytest.raises(InputError, match="ahead of this machine's clock"):
        record(path, plain(T + 200, s="ana bo"))


@pytest.mark.parametrize("pictures", [7, 40, 41, 130])
def test_kill_9_loses_less_than_a_second_and_the_next_run_carries_on(path, pictures):
    command = [sys.executable, "-P", "-c", WRITER, path, str(2**40)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        shown = [writer.stdout.readline() for _ in range(pictures)]
        writer.send_signal(signal.SIGKILL)
        last = float([*shown, *writer.stdout][-1]) - T
    [(_, _, start, end)] = spells(path)
    assert start == 0 and last - 1 < end <= last
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    record(path, plain(T + last + 5, s="ana bo"), plain(T + last + 6, s="ana bo"))
    assert spells(path) == [("s", "ana bo", 0, end), ("s", "ana bo", last + 5, last + 6)]


def test_a_full_disk_ends_the_recording_with_a_message_and_loses_at_most_a_second(path):
    done = subprocess.run(
        [sys.executable, "-P", "-c", WRITER, path, "200000"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Cannot use") and "disk has room" in done.stderr
    last = float(done.stdout.split()[-1]) - T
    assert 5 < last - 1 <= spells(path)[0][3]
    assert query(path, "PRAGMA integrity_check") == [("ok",)]


def test_rows_wait_while_another_program_holds_a_lock(path, monkeypatch, caplog):
    monkeypatch.setattr(histories, "BUSY_S", 0.01)
    with Recorder(path) as recorder, closing(sqlite3.connect(path)) as other:
        other.executescript("BEGIN; SELECT * FROM people")
        recorder.add(plain(T, s="ana bo"))
        eventually(lambda: "has locked" in caplog.text)
        recorder.add(plain(T + 1, s="ana bo cy"))
        other.rollback()
        recorder.add(plain(T + 2))
    assert spells(path) == [("s", "ana bo", 0, 1), ("s", "ana bo cy", 1, 2)]


def test_a_second_writer_is_refused_even_through_a_link_and_a_reader_is_not(path):
    path.with_name("link").symlink_to(path)
    with Recorder(path) as recorder:
        for name in (path, path.with_name("link")):
            with pytest.raises(InputError, match="Another process is writing"):
                record(name)
        recorder.add(plain(T, s="ana bo"))
        eventually(lambda: read_result(path).spans.ids == ["ana", "bo"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: query(path, "PRAGMA user_version = 2"), "has format 2.*Upgrade"),
        (lambda path: query(path, "PRAGMA application_id = 0"), "not an ospace history"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_file_is_refused_and_left_alone(path, spoil, message):
    record(path, plain(T, s="ana bo"))
    spoil(path)
    before = path.read_bytes()
    for use in (record, read_result, lambda path: forget(path, "ana")):
        with pytest.raises(InputError, match=message):
            use(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_forget_leaves_the_bytes_as_if_the_person_had_never_come(path, tmp_path):
    def day(zed):
        crowd = " ".join(f"person-{number}" for number in range(200))
        yield plain(T, f"{crowd} ana bo cy #00000000deadbeef")
        yield (
            plain(T + 1, f"{crowd} bo cy", tete_a_tete=f"ana {zed}")
            if zed
            else plain(T + 1, f"{crowd} ana bo cy")
        )
        yield plain(T + 2, f"{crowd} ana", trio=f"bo cy {zed}")
        yield plain(T + 3, f"{crowd} ana", trio="bo cy")
        yield plain(T + 4)

    record(path, *day("Zebedee"))
    record(tmp_path / "never.db", *day(""))
    assert b"Zebedee" in path.read_bytes()
    forget(path, "Zebedee")
    assert not any(word in path.read_bytes() for word in (b"Zebedee", b"tete_a_tete", b"deadbeef"))
    assert sorted(tmp_path.iterdir()) == [path, tmp_path / "never.db"]
    for table in ("people", "stays", "poses"):
        assert query(path, f"SELECT * FROM {table}") == query(tmp_path / "never.db", f"SELECT * FROM {table}")
    with pytest.raises(InputError, match="nobody named 'Zebedee'"):
        forget(path, "Zebedee")


def test_forget_also_empties_a_write_ahead_log_that_another_tool_began(path):
    record(path, plain(T, s="ana Zebedee"), plain(T + 1))
    with closing(sqlite3.connect(path)) as other:
        other.executescript("PRAGMA journal_mode = WAL; SELECT * FROM people")
        with pytest.raises(OspaceError, match="no other program has the file open"):
            forget(path, "Zebedee")
    forget(path, "Zebedee")
    assert not any(b"Zebedee" in file.read_bytes() for file in path.parent.iterdir())


def test_forget_erases_cues_on_either_side_and_keeps_what_was_not_agreed(path):
    record(path, busy(T), busy(T + 1))
    forget(path, "fay")
    assert query(path, "SELECT label FROM cues") == [("shaking_hands",)]
    forget(path, "ana")
    assert query(path, "SELECT label FROM cues") == []
    assert read_result(path).unagreed == {"s3"}
