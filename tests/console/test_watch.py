"""`watch` and its table, and `demo`."""

import io
import json
import signal
import stat
from contextlib import ExitStack

import pytest
from devices import Device, eventually, free_port
from msgspec.structs import replace
from rich.console import Console
from staged_site import FORMULA, MARKUP, SCRIPT, busy, plain

from ospace.console import table
from ospace.console.commands.watch import _token_of
from ospace.identity.site import Site
from ospace.records.changes import Changes
from ospace.records.results import read_result


def shown(*pictures, **options):
    console = Console(file=io.StringIO(), width=200, **options)
    with table.live_table(console) as show:
        for picture in pictures:
            show(picture)
    return [" ".join(line.split()) for line in console.file.getvalue().splitlines()]


def test_the_table_shows_tracks_clones_and_cues_and_names_stay_text():
    lines = shown(busy(100.0))
    assert "ana, bo, cy, dee bo 1:35 91% ana and bo: shaking hands; seen otherwise by dee" in lines
    assert "eli, fay eli 0:12 78% eli and fay: friends (72%)" in lines
    assert "track-7, track-9 (not agreed) 0:30 66%" in lines
    assert f"{SCRIPT}, {FORMULA}, {MARKUP} {FORMULA} 0:05 83%" in lines
    assert {"track-12 9.2 6.5", "Clone (one identity runs twice): gus", "Alone: gus, hal", "Silent: ivy"} < {
        *lines
    }


def test_a_pipe_gets_the_table_only_when_it_changes(monkeypatch):
    monkeypatch.setattr(table, "PRINT_GAP", 0)
    lines = shown(plain(1, s="ana bo"), plain(2, s="ana bo"), plain(3, s="ana bo cy"))
    assert [line.split(" ", 1)[1] for line in lines if "people" in line] == [
        "2 people, 1 situation",
        "3 people, 1 situation",
    ]


def test_a_terminal_gets_as_much_as_fits_and_a_count_of_the_rest():
    crowd = plain(1, **{f"s{number}": f"a{number} b{number}" for number in range(100)})
    lines = shown(crowd, force_terminal=True, force_interactive=True, height=24, _environ={})
    assert any("and 90 more" in line for line in lines)


def test_changes_are_starts_new_members_and_ends_but_not_drift():
    changes, first = Changes(), plain(1, s="ana bo")
    drifted = replace(first, situations=(replace(first.situations[0], confidence=0.7, centre=(1, 1)),))
    pictures = first, drifted, plain(3, s="ana bo Zoë"), plain(4, t2="ana bo")
    lines = [change.line() for picture in pictures for change in changes.see(picture)]
    assert all(line.isascii() for line in lines)
    assert [(it["t"], it["event"], it["situation"], it["members"]) for it in map(json.loads, lines)] == [
        (1, "start", "s", ["ana", "bo"]),
        (3, "change", "s", ["ana", "bo", "Zoë"]),
        (4, "end", "s", []),
        (4, "start", "t2", ["ana", "bo"]),
    ]


def test_a_made_up_token_is_the_same_for_one_identity_and_differs_between_two():
    site = Site.new()
    first, second = site.certify("desk"), site.certify("desk")
    assert _token_of(first) == _token_of(first) != _token_of(second)


@pytest.fixture
def site(tmp_path, ospace):
    ospace("site", "init", tmp_path)
    ospace("site", "enroll", tmp_path, "ana", "bo")
    ospace("site", "enroll", tmp_path, "desk", "--role", "observer")
    return tmp_path


def test_watch_prints_and_records_a_real_situation_from_its_start_to_its_end(site, ospace):
    port, history = free_port(), site / "history.db"
    with ExitStack() as stack:
        watch = Device("watch", site / "desk.identity", port, "--json", "--record", history)
        stack.callback(watch.close)
        for name, other in (("ana", "bo"), ("bo", "ana")):
            agent = Device(
                "run", site / f"{name}.identity", port, "--source", "-", "--set", "observation_life=99"
            )
            stack.callback(agent.close)
            agent.feed(id=other, belief=0.9, disbelief=0.0)
        start = eventually(lambda: watch.lines)[0]
        assert (start["event"], start["members"], start["agreed"]) == ("start", ["ana", "bo"], True)
        assert "Another process is writing" in ospace("forget", history, "ana", status=2).stderr
        agent.process.stdin.close()
        eventually(lambda: watch.lines[-1]["event"] == "end")
        watch.process.send_signal(signal.SIGTERM)
        assert watch.process.wait() == 0

    last = read_result(history).situations().to_frame().iloc[-1]
    assert (last.situation, last.members) == (watch.lines[-1]["situation"], ("ana", "bo"))
    assert last.end == pytest.approx(watch.lines[-1]["t"], abs=0.002)
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    assert [path.name for path in site.glob("history*")] == ["history.db"]
    ospace("forget", history, "ana")
    assert ospace("export", "contacts", history).stdout == "a,b,start,end,duration\n"


def test_watch_refuses_a_persons_identity_and_will_not_record_over_another_file(site, ospace):
    network, desk = ("--interface", "127.0.0.1"), site / "desk.identity"
    assert "--role observer" in ospace("watch", site / "ana.identity", *network, status=2).stderr
    before = desk.read_bytes()
    assert "not an ospace history" in ospace("watch", desk, "--record", desk, *network, status=2).stderr
    assert desk.read_bytes() == before


def test_the_demo_prints_its_page_its_table_and_its_scores(ospace):
    done = ospace("demo", "--duration", 5)
    assert "Live page: http://127.0.0.1:" in done.stderr
    assert "12 people" in done.stderr
    assert "12 agents ran for 5 s on a synthetic scene" in done.stdout
