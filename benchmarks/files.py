"""CPU time to read, write, score and generate. All but the scoring runs on synthetic data."""

import contextlib
import io
import json
import runpy
import sys
import tempfile
import time
from pathlib import Path

from bench import DATA, table

from ospace.records.feed import Feed
from ospace.records.groups import Groups, read_groups
from ospace.records.score import evaluate
from ospace.records.tracks import read_tracks
from ospace.records.views import View, view_line
from ospace.testbed.scene import generate

SCORER = DATA.parent / "score.py"


def cpu(job, repeats=3):
    def once():
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(repeats))


def tables(folder):
    import pandas

    scene = generate(500, minutes=400 / 60, seed=0)
    path, frame = folder / "tracks.csv", scene.tracks.to_frame()
    theirs = cpu(lambda: frame.to_csv(path, index=False), 1)
    yield "write a million rows", cpu(lambda: scene.tracks.write(path)), theirs
    theirs = cpu(lambda: pandas.read_csv(path, dtype={"id": str}))
    yield "read them (ours with every check)", cpu(lambda: read_tracks(path)), theirs
    theirs = cpu(lambda: [(part.id.tolist(), part[["x", "y"]].to_numpy()) for _, part in frame.groupby("t")])
    yield "go through their 2,000 frames", cpu(lambda: list(scene.tracks.frames())), theirs


def other_scorer(*arguments):
    sys.argv = ["score", *map(str, arguments)]
    with contextlib.redirect_stdout(io.StringIO()):
        runpy.run_path(str(SCORER), run_name="__main__")


def scoring(folder):
    for name in ("standing/salsa_poster", "walking/students03", "scripted/reception"):
        path = DATA / name / "groups.csv"
        labels = read_groups(path)
        Groups.from_frames((t + 1, frame) for t, frame in labels.frames()).write(
            result := folder / "result.csv"
        )
        found = read_groups(result)
        yield (
            name,
            *(
                cpu(job) * 1000
                for job in (
                    lambda labels=labels, found=found: evaluate(labels, found),
                    lambda path=path, result=result: evaluate(path, result),
                    lambda path=path, result=result: other_scorer(path, result),
                )
            ),
        )


def rates():
    parse, line = (
        Feed().parse,
        json.dumps({"t": 1.5, "id": "bo", "x": 1.0, "y": 2.5, "heading": 0.3}).encode(),
    )
    yield "parse and check a feed line, µs", cpu(lambda: [parse(line) for _ in range(20_000)]) * 50
    view = View(1.5, "ana", ("ana", "bo"), "bo", "s1", 1.0, (1.0, 2.5), 0.9)
    yield "write a view line, µs", cpu(lambda: [view_line(view) for _ in range(20_000)]) * 50
    for people, minutes in ((30, 15), (5000, 1)):
        yield (
            f"generate {people} people for {minutes} min, s",
            cpu(lambda p=people, m=minutes: generate(p, m), 1),
        )


with tempfile.TemporaryDirectory() as scratch:
    table(["job", "ospace, s", "pandas, s"], tables(Path(scratch)))
    if SCORER.is_file():
        table(
            ["scoring", "in memory, ms", "from files, ms", "plain Python scorer, ms"],
            scoring(Path(scratch)),
            1,
        )
    table(["job", "CPU time"], rates(), 1)
