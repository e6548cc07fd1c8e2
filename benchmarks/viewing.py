"""What watching costs: the live page with 500 people, and a history, report and exports of 8 hours of 200.

Every scene is synthetic. Name `page` or `day` to run only that part.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from itertools import combinations, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from bench import OSPACE, table
from msgspec.structs import replace

from ospace.console.web.server import LivePage
from ospace.records.groups import Groups
from ospace.records.picture import Health, Link, Person, Picture, Situation
from ospace.records.recorder import Recorder
from ospace.records.table import Texts
from ospace.records.tracks import Tracks
from ospace.testbed.experiment import Cast, Experiment
from ospace.testbed.scene import generate
from ospace.testbed.simulator import Simulation

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
START = 1_800_000_000
SCENE_MINUTES = 30
REPEATS = 16
FRAME_GAPS = """seconds => new Promise(done => {
  const gaps = [];
  const next = before => requestAnimationFrame(now => {
    if (before) gaps.push(now - before);
    (seconds -= before ? (now - before) / 1000 : 0) > 0 ? next(now) : done(gaps);
  });
  next(0);
})"""


def pictures(tracks, groups):
    """What an observer would see if the agents were always right."""
    for frame, (_, labels) in zip(tracks.frames(), groups.frames(), strict=True):
        members = {}
        for name, group in labels.items():
            members.setdefault(group, []).append(name)
        situations = [Situation(key, tuple(who), who[0], frame.t) for key, who in members.items() if key]
        poses = zip(frame.ids, frame.xy.tolist(), frame.heading.tolist(), strict=True)
        yield Picture(frame.t, tuple(situations), tuple(Person(who, True, *xy, to) for who, xy, to in poses))


def observer_ms(scene):
    simulation = Simulation(Cast(scene.tracks, None, Experiment(duration=3)))
    simulation.run()
    node, started = simulation.devices[simulation.cast.observer].node, time.process_time()
    seen = [node.picture(simulation.now) for _ in range(10)]
    assert len(seen[-1].people) == len(scene.tracks.ids)
    return 100 * (time.process_time() - started)


async def page_costs(scene, seconds=10):
    from playwright.async_api import async_playwright

    async def feed(page):
        for picture in cycle(pictures(scene.tracks, scene.groups)):
            links = [
                Link(*pair, 0.9) for each in picture.situations for pair in combinations(each.members, 2)
            ]
            devices = [Health(each.id, "person", time.time(), 0.0) for each in picture.people]
            page.show(replace(picture, t=time.time(), links=links, devices=devices))
            await asyncio.sleep(0.25)

    async def busy(session):
        metrics = (await session.send("Performance.getMetrics"))["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    async with LivePage(lambda a, b: []) as page, async_playwright() as playwright:
        feeding = asyncio.create_task(feed(page))
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        tab = await browser.new_page(viewport={"width": 1360, "height": 860})
        await tab.goto(page.url)
        await tab.get_by_text(f"{len(scene.tracks.ids)} people").wait_for()
        session = await tab.context.new_cdp_session(tab)
        await session.send("Performance.enable", {"timeDomain": "threadTicks"})
        before, gaps = await busy(session), await tab.evaluate(FRAME_GAPS, seconds)
        spent = await busy(session) - before
        feeding.cancel()
    return len(gaps) / seconds, float(np.quantile(gaps, 0.95)), 1000 * spent / len(gaps)


def page():
    if not shutil.which("chromium"):
        return print("Skipped the live page: needs chromium.")
    scenes = (generate(people=people, minutes=0.5, rate=4) for people in (50, 500))
    table(
        [
            "people",
            "frames a second",
            "frame gap, p95 (ms)",
            "page CPU a frame (ms)",
            "observer CPU a picture (ms)",
        ],
        ([len(each.tracks.ids), *asyncio.run(page_costs(each)), observer_ms(each)] for each in scenes),
        digits=1,
    )


def working_day():
    """Half an hour of 200 people at 1 Hz, 16 times over, with the parts dealt anew each time."""
    scene, random = generate(people=200, minutes=SCENE_MINUTES, rate=1), np.random.default_rng(0)
    tracks, groups = scene.tracks, scene.groups
    t = np.concatenate([START + tracks.t + 60 * SCENE_MINUTES * turn for turn in range(REPEATS)])
    person = np.concatenate([random.permutation(200).astype(np.int32)[tracks.person] for _ in range(REPEATS)])
    order = np.lexsort((person, t))
    people, rows = Texts(tracks.ids, person[order]), order % len(tracks.t)
    return (
        Tracks(t[order], people, tracks.xy[rows], {"heading": tracks.heading[rows]}),
        Groups(t[order], people, Texts(groups.names, groups.group[rows])),
    )


def command(folder, words):
    started, before = time.monotonic(), os.times()
    subprocess.run([*OSPACE, *words.split()], cwd=folder, check=True, capture_output=True)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    written = Path(folder, words.split()[-1] if "-o" in words else "day.db")
    return f"`ospace {words}`", time.monotonic() - started, cpu, written.stat().st_size / 1e6


def day(folder):
    tracks, groups = working_day()
    tracks.write(Path(folder, "tracks.csv"))
    groups.write(Path(folder, "groups.csv"))
    cpu = 0.0
    with Recorder(Path(folder, "day.db")) as recorder:
        for picture in pictures(tracks, groups):
            started = time.process_time()
            recorder.add(picture)
            cpu += time.process_time() - started
    yield "recording, a picture a second", "", cpu, Path(folder, "day.db").stat().st_size / 1e6
    for words in (
        "report day.db -o day.html",
        "report groups.csv --tracks tracks.csv --labels groups.csv -o files.html",
        "export situations day.db -o situations.csv",
        "export contacts day.db -o contacts.csv",
        "export network groups.csv -o network.graphml",
        f"forget day.db {tracks.ids[0]}",
    ):
        yield command(folder, words)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["page", "day"]
    if "page" in parts:
        page()
    if "day" in parts:
        with TemporaryDirectory() as scratch:
            table(["8 hours of 200 people", "wall (s)", "CPU (s)", "file (MB)"], day(scratch), digits=1)
