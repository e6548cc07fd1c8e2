"""The live page and the report, in a real browser."""

import asyncio
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import pandas as pd
import pytest
from browser import chromium, fits_a_phone, painted, tab  # noqa: F401
from devices import Device, eventually, free_port
from playwright.sync_api import expect
from staged_site import FORMULA, MARKUP, SCRIPT, busy, plain

from ospace.console.web import report as reports
from ospace.console.web.report import report
from ospace.console.web.server import LivePage
from ospace.records.picture import Person, Picture
from ospace.records.recorder import Recorder

# ruff: noqa: F811


@contextmanager
def serving(picture_at, **options):
    """A server in a thread, since the browser's driver has this one."""
    page, ready, stop = LivePage(lambda a, b: [], **options), threading.Event(), threading.Event()

    async def serve():
        async with page:
            ready.set()
            while not stop.is_set():
                page.show(picture_at(time.time()))
                await asyncio.sleep(0.2)

    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    try:
        assert ready.wait(30)
        yield page.url
    finally:
        stop.set()
        thread.join()


def members(tab):
    return tab.locator(".situation .chip")


def scrub(tab, t):
    tab.locator("#scrub").fill(str(t))


def test_a_group_forms_on_the_page_of_a_real_testbed_and_its_report_replays_it(tab, tmp_path, ospace):
    # They stand back to back for 8 s, and then face each other.
    rows = [
        (t, name, side * (3 if t < 8 else 0.5), 0, 3.14 * ((side > 0) != (t < 8)))
        for t in range(120)
        for name, side in (("ana", -1), (SCRIPT, 1))
    ]
    tracks = pd.DataFrame(rows, columns=["t", "id", "x", "y", "heading"])
    tracks.to_csv(tmp_path / "tracks.csv", index=False)
    tracks.assign(group=["g" if t >= 8 else "" for t in tracks.t]).to_csv(
        tmp_path / "labels.csv", index=False
    )
    words = "testbed", "tracks.csv", "--labels", "labels.csv", "--perception", "labels", "--out", "run"
    command = [sys.executable, "-P", "-m", "ospace.console", *words]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, encoding="utf-8") as testbed:
        try:
            tab.goto(re.fullmatch(r"Live page: (http://127.0.0.1:\d+/)\n", testbed.stderr.readline())[1])
            expect(tab.locator("#subtitle")).to_have_text("2 people · 0 situations")
            expect(members(tab)).to_have_text([SCRIPT, "ana"])
            eventually(lambda: painted(tab, "#floor") and painted(tab, "#timeline"))
            for chip in members(tab).all():
                chip.click()
            expect(tab.locator("#pair")).to_contain_text("are together")
            expect(tab.locator(".testimony")).to_contain_text([re.compile(r"\d\d% for, 0% against")] * 2)
            expect(tab.locator("#devices")).to_contain_text("ananow")
            # A run keeps only whole frames, so the group has to outlast one.
            expect(tab.locator(".situation time")).not_to_have_text(re.compile(r"0:0[01]"))
        finally:
            testbed.send_signal(signal.SIGINT)
        assert f"{SCRIPT}, ana" in testbed.stderr.read()
    assert testbed.returncode == 0

    ospace("report", tmp_path / "run", "-o", tmp_path / "run.html")
    tab.goto((tmp_path / "run.html").as_uri())
    expect(tab.locator("#scores")).to_contain_text("pair_f1")
    scrub(tab, 2)
    expect(tab.locator("#situations")).to_contain_text("Nobody is together")
    tab.locator("#scrub").press("End")
    expect(members(tab)).to_have_text([SCRIPT, "ana"])


def test_an_open_page_survives_a_restart_of_watch_and_keeps_its_selection(tab, tmp_path, ospace):
    ospace("site", "init", tmp_path)
    ospace("site", "enroll", tmp_path, "ana", "bo")
    ospace("site", "enroll", tmp_path, "desk", "--role", "observer")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, web = free_port(), probe.getsockname()[1]
    with ExitStack() as stack:

        def start(command, name, *options):
            device = Device(command, tmp_path / f"{name}.identity", port, *options)
            stack.callback(device.close)
            return device

        for name, other in (("ana", "bo"), ("bo", "ana")):
            agent = start("run", name, "--source", "-", "--set", "observation_life=300")
            agent.feed(id=other, belief=0.9, disbelief=0.0)
        watch = start("watch", "desk", "--json", "--web", web)
        eventually(lambda: watch.log)
        tab.goto(f"http://127.0.0.1:{web}/")
        expect(members(tab)).to_have_text(["ana", "bo"])
        expect(tab.locator("#floor")).to_contain_text("Nobody shares a position")
        for chip in tab.locator("#unplaced .chip").all():
            chip.click()
        watch.close()
        expect(tab.locator("#status")).to_have_text("Reconnecting…")
        start("watch", "desk", "--json", "--web", web)
        expect(tab.locator("#status")).to_have_text("Live")
        expect(tab.locator("#pair")).to_contain_text("anaboare together")
        expect(tab.locator(".testimony")).to_have_count(2)


def test_the_page_shows_tracks_clones_cues_and_dissent_and_names_stay_text(tab):
    with serving(busy, token="sixteen & more characters") as url:
        tab.goto(url)
        rows = tab.locator(".situation")
        expect(rows.nth(0)).to_contain_text("Seen otherwise by dee.ana and bo: shaking hands")
        expect(rows.nth(0).locator(".head")).to_have_text("bo")
        expect(rows.nth(1)).to_contain_text("eli and fay: friends 72%")
        expect(rows.nth(2)).to_contain_text("Not agreed")
        expect(rows.nth(3).locator(".chip")).to_have_text([SCRIPT, FORMULA, MARKUP])
        expect(tab.locator("#tracks")).to_contain_text("track-129.3 m6.5 m")
        expect(tab.locator("#alerts")).to_contain_text("Clone: gus")
        expect(tab.locator("#unplaced .chip")).to_have_text("hal")
        expect(tab.locator("#devices")).to_contain_text("ivy silent42 s ago")
        assert tab.locator("script").count() == 2
        assert fits_a_phone(tab)
        for name in ("ana", "hal"):
            tab.locator("#situations").get_by_text(name, exact=True).click()
        expect(tab.locator("#pair")).to_contain_text("are apartNobody holds an opinion")
        tab.get_by_label("Find a person").fill("FAY")
        expect(members(tab)).to_have_text(["eli", "fay"])


def test_an_empty_site_says_so_and_people_can_be_picked_on_the_floor_once_they_come(tab):
    people = []
    with serving(lambda t: Picture(t, people=tuple(people))) as url:
        tab.goto(url)
        expect(tab.locator("#status")).to_have_text("Live")
        expect(tab.locator("#floor")).to_contain_text("Nobody heard yet")
        people.append(Person("ana", True, 500_000.0, -7.0))
        floor = tab.locator("#floor canvas")  # one person stands in the middle, once they are drawn
        eventually(lambda: floor.hover() or "ana" in (floor.get_attribute("title") or ""))
        floor.click()
        expect(tab.locator("#pair .chip")).to_have_text("ana")


@pytest.fixture
def study():
    """Ten seconds alone, 20 as a pair that walks along +x, and 10 as three."""
    names = [SCRIPT, FORMULA, MARKUP]
    rows = [
        (t, name, t, index, "g" if t >= (30 if index == 2 else 10) else "")
        for t in range(40)
        for index, name in enumerate(names)
    ]
    return pd.DataFrame(rows, columns=["t", "id", "x", "y", "group"])


@pytest.mark.parametrize("most_poses", [1000, 20])
def test_a_report_gives_the_figures_and_replays_the_floor(tab, tmp_path, study, monkeypatch, most_poses):
    monkeypatch.setattr(reports, "MAX_POSES", most_poses)
    report(study, tmp_path / "r.html", tracks=study, labels=study)
    assert SCRIPT not in (tmp_path / "r.html").read_text("utf-8")
    tab.goto((tmp_path / "r.html").as_uri())
    expect(tab.locator("#figures dd")).to_have_text(["3", "40 s", "1", "30 s", "58%", "3"])
    expect(tab.locator("#sizes .column")).to_contain_text(["42%", "33%", "25%"])
    expect(tab.locator("#pairs tr").nth(1)).to_have_text(f"{SCRIPT} and {FORMULA}30 s1")
    expect(tab.locator("#network line")).to_have_count(3)
    expect(tab.locator("#scores tr", has_text="pair_f1")).to_contain_text("1.000")
    assert ("a pose every" in tab.locator("#replay-note").inner_text()) == (most_poses == 20)

    scrub(tab, 12)
    expect(members(tab)).to_have_text([SCRIPT, FORMULA])
    early = eventually(lambda: painted(tab, "#floor"))
    scrub(tab, 28)
    eventually(lambda: painted(tab, "#floor")["x"] > early["x"] + 200)
    assert painted(tab, "#floor")["y"] == pytest.approx(early["y"], abs=3)
    tab.get_by_role("button", name="20×").click()  # noqa: RUF001
    tab.get_by_role("button", name="Play").click()
    expect(members(tab)).to_have_count(3)
    tab.locator("#timeline canvas").click(position={"x": 5, "y": 5})
    tab.emulate_media(color_scheme="dark")
    assert fits_a_phone(tab)


def test_a_report_of_a_history_tells_the_time_of_day_and_marks_what_was_not_agreed(tab, tmp_path, ospace):
    noon = 1_767_268_800  # 1 January 2026
    with Recorder(tmp_path / "h.db") as recorder:
        for second in range(10):
            recorder.add(busy(noon + second))
    # Of the four labelled people, the history has one pair too many together: 2 * 1 / (1 + 2).
    labels = pd.DataFrame({"t": noon + 4, "id": ["ana", "bo", "eli", "fay"], "group": ["g", "g", "", ""]})
    labels.to_csv(tmp_path / "labels.csv")
    ospace("report", "h.db", "--labels", "labels.csv", "-o", "r.html", cwd=tmp_path)
    tab.goto((tmp_path / "r.html").as_uri())
    expect(tab.locator("#subtitle")).to_have_text("1 January 2026, 12:00:00 to 12:00:09")
    expect(tab.locator(".situation.unagreed .chip")).to_have_text(["track-7", "track-9"])
    expect(tab.locator("#unplaced .chip")).to_have_text("hal")
    expect(tab.locator("#scores tr", has_text="pair_f1")).to_contain_text("0.667")
    eventually(lambda: painted(tab, "#floor"))


def test_reports_on_nobody_and_on_nobody_together_say_so(tab, tmp_path, study):
    with Recorder(tmp_path / "<b>.db") as recorder:
        recorder.add(plain(5.0))
    report(tmp_path / "<b>.db", tmp_path / "nobody.html")
    tab.goto((tmp_path / "nobody.html").as_uri())
    expect(tab.get_by_text("Nobody was recorded.")).to_be_visible()
    expect(tab.locator("h1")).to_have_text("ospace <b>.db")
    report(study[study.t < 10], tmp_path / "apart.html")
    tab.goto((tmp_path / "apart.html").as_uri())
    expect(tab.get_by_text("Nobody was ever together.")).to_be_visible()
    expect(tab.locator("#replay-note")).to_contain_text("--tracks")
