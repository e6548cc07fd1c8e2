import csv
import json
import os
import signal
import subprocess
import sys

import pytest
from formations import circle, recorded

from ospace.records.groups import Groups

ROOM = circle(["007", "Zoë", 'a,"b"']) | {"far": (9, 9, 1.0)}


def feed(times):
    lines = (
        {"t": t, "id": name, "x": x, "y": y, "heading": h} for t in times for name, (x, y, h) in ROOM.items()
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def rows(text):
    return sorted((float(row["t"]), row["id"], row["group"]) for row in csv.DictReader(text.splitlines()))


def test_a_file_and_a_stream_give_the_same_groups_and_a_bad_line_is_skipped(ospace, tmp_path):
    recorded(ROOM, 3, 1).write(tmp_path / "tracks.csv")
    expected = sorted((t, name, "" if name == "far" else "1") for t in range(4) for name in ROOM)
    assert rows(ospace("detect", tmp_path / "tracks.csv").stdout) == expected
    streamed = ospace("detect", "-", input=feed([0, 1]) + "{oops\n" + feed([2, 3]))
    assert rows(streamed.stdout) == expected
    assert "Feed line 9" in streamed.stderr


@pytest.mark.parametrize(("to_file", "how"), [(False, "SIGTERM"), (True, "SIGTERM"), (True, "SIGHUP")])
def test_a_stream_answers_before_it_ends_and_keeps_its_result_when_stopped(to_file, how, tmp_path):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may be running under nohup
    command = [sys.executable, "-P", "-m", "ospace.console", "detect", "-", *["-o", "out.csv"] * to_file]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, encoding="utf-8", **pipes) as child:
        child.stdin.write(feed([0, 1]) + "oops\n")
        child.stdin.flush()
        assert "Feed line 9" in child.stderr.readline()
        text = "" if to_file else "".join(child.stdout.readline() for _ in range(5))
        child.send_signal(signal.Signals[how])
        assert child.wait() == 0
    assert len(rows(text or (tmp_path / "out.csv").read_text("utf-8"))) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["detect", "-", "--hindsight"], "needs a recording"),
        (["detect", "-"], "no position"),
        (["detect", "tracks.csv", "--model", "tracks.csv"], "not an ospace model"),
        (["detect", "tracks.csv", "-o", "tracks.csv"], "would replace"),
        (["train", "groups", ".", "-o", "m.npz"], "groups.csv"),
    ],
)
def test_bad_usage_names_its_cause(ospace, tmp_path, arguments, cause):
    recorded(ROOM, 3, 1).write(tmp_path / "tracks.csv")
    assert cause in ospace(*arguments, status=2, cwd=tmp_path, input="t,id,x,y\n").stderr


def test_a_trained_model_is_scored_and_detect_reads_it(ospace, tmp_path):
    tracks = recorded(circle("abc") | circle("de", 2.5), 60, 1)
    tracks.write(tmp_path / "tracks.csv")
    Groups.of(tracks, [{1: "abc", 2: "de"}] * len(tracks)).write(tmp_path / "groups.csv")
    assert (
        "f1_exact 1.000"
        in ospace("train", "groups", ".", "-o", "m.npz", "--method", "gmm", cwd=tmp_path).stdout
    )
    found = ospace("detect", "tracks.csv", "--method", "gmm", "--model", "m.npz", cwd=tmp_path).stdout
    assert rows(found) == rows((tmp_path / "groups.csv").read_text())


def test_a_feed_that_fails_keeps_the_frames_before_it(ospace, tmp_path):
    done = ospace("detect", "-", "-o", "out.csv", input=feed([500, 501, *range(30)]), cwd=tmp_path, status=2)
    assert "went back" in done.stderr
    expected = sorted((t, name, "" if name == "far" else "1") for t in (500, 501) for name in ROOM)
    assert rows((tmp_path / "out.csv").read_text("utf-8")) == expected


def test_a_feed_that_gives_nothing_leaves_an_earlier_result(ospace, tmp_path):
    (path := tmp_path / "out.csv").write_text("earlier")
    ospace("detect", "-", "-o", path, input="oops\n", status=2)
    assert path.read_text() == "earlier"


def test_a_stream_stopped_before_its_first_frame_leaves_an_earlier_result(tmp_path):
    (path := tmp_path / "out.csv").write_text("earlier")
    command = [sys.executable, "-P", "-m", "ospace.console", "detect", "-", "-o", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write(b"oops\n")
        assert b"Feed line 1" in child.stderr.readline()
        child.terminate()
        assert child.wait() == 1
    assert path.read_text() == "earlier"


def test_a_terminal_is_told_that_a_table_is_being_read(tmp_path):
    """The table is a pipe that stays empty until the bar has shown."""
    screen, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-P", "-m", "ospace.console", "detect", "/dev/stdin"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **pipes) as child:
        os.close(terminal)
        shown = b""
        while b"Reading" not in shown:
            shown += os.read(screen, 4096)
        assert child.communicate(b"t,id,x,y\n0,a,0,0\n")[0] == b"t,id,group\n0.0,a,\n"
    os.close(screen)
