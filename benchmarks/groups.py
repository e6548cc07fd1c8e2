"""How well groups are found, by models that never saw the recording that they are scored on.

python benchmarks/groups.py [unseen|blocks|headings|calibration|agents|scenes|speed|large]...
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from bench import OSPACE, needs_data, table  # isort: skip

import numpy as np
from group_models import STANDING, WALKING, build, recording

from ospace.consensus.pairs import APART, PairOpinions
from ospace.perception.groups.classifier import CLASSIFIERS
from ospace.perception.groups.detect import detect
from ospace.perception.groups.model import save
from ospace.perception.groups.motion import Motion
from ospace.perception.groups.ranging import Ranging
from ospace.perception.groups.settings import GroupSettings
from ospace.perception.groups.training import train
from ospace.records.score import evaluate
from ospace.records.table import Texts
from ospace.records.tracks import Tracks
from ospace.testbed.scene import generate
from ospace.testbed.simulator import simulate

SETS = STANDING + WALKING
# Measured on the same files, outside this script.
OTHERS = [
    ("GCFF, one setting for all sets", 0.67, 0.42, 0.42, *"----"),
    ("GCFF, tuned to the set", 0.70, 0.65, 0.45, *"----"),
    ("DANTE, trained on the set", "-", 0.70, *"-----"),
    ("votes 0.6 m ahead, linked within 0.75 m", 0.76, 0.48, 0.44, *"----"),
    ("boosted pair model, unseen", 0.79, 0.50, 0.46, *"----"),
    ("within 1.2 m and 0.5 m/s", *"---", 0.60, 0.81, 0.65, 0.69),
    ("logistic pair model, unseen", *"---", 0.67, 0.81, 0.70, 0.68),
]


@cache
def without(name, method="learned"):
    return build(method, without=[name])


def f1(name, scores):
    return scores["f1_exact" if name in STANDING else "f1_exact_pooled"]


def score(name, method="learned", tracks=None, classifier=None, hindsight=False):
    if not classifier and method != "fuzzy":
        classifier = CLASSIFIERS[method](without(name, method))
    found = detect(tracks or recording(name).tracks, method, classifier=classifier, hindsight=hindsight)
    return f1(name, evaluate(recording(name).labels, found))


def altered(name, turn=None, noise=0.0):
    """`turn` makes new headings from the old ones and each row's person. Without it there are none."""
    tracks = recording(name).tracks
    xy = tracks.xy + np.random.default_rng(7).normal(0, noise, tracks.xy.shape)
    headings = {key: turn(getattr(tracks, key), tracks.person) for key in ("heading", "head_heading") if turn}
    return Tracks(tracks.t, Texts(tracks.ids, tracks.person), xy, headings)


class FromRanges:
    """Everyone judges from their own ranges, and a pair's two opinions are averaged."""

    def __init__(self, model):
        self.ranging = cache(lambda _person: Ranging(GroupSettings(), model))

    def judge(self, frame):
        ranges = np.linalg.norm(frame.xy[:, None] - frame.xy, axis=2)
        np.fill_diagonal(ranges, np.inf)
        rows = zip(frame.ids, ranges, strict=True)
        masses = np.array([self.ranging(person).judge(frame.t, frame.ids, row) for person, row in rows])
        a, b = np.triu_indices(len(ranges), 1)
        return PairOpinions(frame.ids, a, b, *((masses[a, :, b] + masses[b, :, a]) / 2).T)


def unseen():
    ways = {
        "`learned`": score,
        "`learned --hindsight`": lambda name: score(name, hindsight=True),
        "`learned`, no heading": lambda name: score(name, tracks=altered(name)),
        "`learned`, no heading, 20 cm noise": lambda name: score(name, tracks=altered(name, noise=0.2)),
        "`learned`, ranges alone": lambda name: score(name, classifier=FromRanges(without(name))),
        "`gmm`": lambda name: score(name, "gmm"),
        "`fuzzy`": lambda name: score(name, "fuzzy"),
    }
    table(["never trained on the set", *SETS], ((way, *map(each, SETS)) for way, each in ways.items()))
    table(["other methods", *SETS], OTHERS, digits=2)


def blocks():
    """`train groups`, starting from the model that left the set out."""

    def held_out(name, method):
        found = recording(name)
        return f1(name, train([found], method, adapt=without(name)).scores[found.name])

    rows = ((f"`{method}`", *(held_out(name, method) for name in STANDING)) for method in CLASSIFIERS)
    table(["in five blocks of time", *STANDING], rows)


def headings():
    offsets = np.random.default_rng(3).uniform(-np.pi, np.pi, 100)
    faults = {
        "none": None,
        "all zero": lambda heading, _: 0 * heading,
        "constant, one for each person": lambda heading, person: 0 * heading + offsets[person],
        "mirrored": lambda heading, _: -heading,
        "compass bearings": lambda heading, _: np.pi / 2 - heading,
        "all offset by 90°": lambda heading, _: heading + np.pi / 2,
        "an offset for each person": lambda heading, person: heading + offsets[person],
    }
    rows = ((fault, *(score(n, tracks=altered(n, turn)) for n in STANDING)) for fault, turn in faults.items())
    table(["heading", *STANDING], rows)


def judged_pairs(name):
    """For each labelled pair within reach: truth, probability, and the opinion's expectation and doubt."""
    found, motion, rows = recording(name), Motion(), []
    labels = dict(found.labels.frames())
    inside, outside = (CLASSIFIERS["learned"](without(name)) for _ in range(2))
    for frame in map(motion.follow, found.tracks.frames()):
        (ends, p), o = inside.probabilities(frame), outside.judge(frame)
        if groups := labels.get(frame.t):
            said = {(a, b): rest for a, b, *rest in zip(o.a, o.b, o.expectation, o.uncertainty, strict=True)}
            for a, b, probability in zip(*ends, p, strict=True):
                ours, theirs = groups.get(frame.ids[a]), groups.get(frame.ids[b])
                opinion = said.get((a, b), (APART.expectation, APART.uncertainty))
                rows.append((bool(ours) and ours == theirs, probability, *opinion))
    return np.array(rows)


def calibration():
    def error(truth, p):
        return np.abs(np.bincount(np.minimum(p * 10, 9).astype(int), p - truth)).sum() / len(p)

    def row(name, pairs):
        truth, p, expectation, uncertainty = pairs.T
        right = (expectation > 0.5) == truth
        return (
            name,
            error(truth, p),
            error(truth, expectation),
            uncertainty[right].mean(),
            uncertainty[~right].mean(),
        )

    pairs = {name: judged_pairs(name) for name in SETS}
    pairs["all pairs"] = np.concatenate(list(pairs.values()))
    header = ["unseen", "ECE, model", "ECE, opinions", "uncertainty when right", "when wrong"]
    table(header, (row(*each) for each in pairs.items()))


def agents():
    def row(name, delay):
        found, path = recording(name), Path(folder, f"{name}.npz")
        save(path, "learned", without(name))
        run = simulate(found.tracks, settings={"model": str(path)})
        return name, delay, score(name), f1(name, evaluate(found.labels, run.views, delay))

    delays = dict(zip(STANDING, [2.5, 0.3, 2.5], strict=True)) | dict.fromkeys(WALKING, 0.3)
    with tempfile.TemporaryDirectory() as folder:
        table(["unseen", "`--delay`", "`detect`", "`simulate`"], (row(*each) for each in delays.items()))


def pairs_in(groups):
    for _, frame in groups.frames():
        yield {(a, b) for a in frame for b in frame if a < b and frame[a] and frame[a] == frame[b]}


def false_pairs(found, truth, near=25):
    """Summed over frames: all, and those of people who are not together within `near` frames either."""
    true = list(pairs_in(truth))
    wrong = [(k, pair) for k, pairs in enumerate(pairs_in(found)) for pair in pairs - true[k]]
    around = (any(pair in each for each in true[max(k - near, 0) : k + near + 1]) for k, pair in wrong)
    return len(wrong), len(wrong) - sum(around)


def scenes():
    """The protocol paper's two experiments, with the shipped models. `learned` has seen other scenes."""

    def rows(people, share):
        scene = generate(people, 15, 50, seed=1, moving_share=share, rate=2.5)
        for method in CLASSIFIERS:
            found = detect(scene.tracks, method)
            scores = evaluate(scene.groups, found)
            yield (
                people,
                str(share),
                f"`{method}`",
                *false_pairs(found, scene.groups),
                scores["ari"],
                scores["jaccard"],
            )

    cases = [(10, 0.3), (20, 0.3), (30, 0.3), (20, 0.0), (20, 0.5), (20, 1.0)]
    header = ["people", "groups that move", "method", "false pairs", "of strangers", "ARI", "Jaccard"]
    table(header, (row for case in cases for row in rows(*case)))


def seconds(work):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(3))


def speed():
    def row(name, tracks):
        each = seconds(lambda: detect(tracks)) / len(tracks)
        return name, 1e3 * each, 1e6 * each * len(tracks) / len(tracks.t)

    crowds = (
        (f"{n:,} people, 4 m² each", generate(n, 0.2, 2 * n**0.5, rate=2.5).tracks) for n in (100, 1000, 5000)
    )
    cases = [("salsa_poster, 18 people", recording("salsa_poster").tracks), *crowds]
    table(["`detect`", "ms a frame", "µs a person"], (row(*case) for case in cases))


def large():
    """Ten million rows through the command: a synthetic scene of 200 people, played again and again."""
    short = generate(200, 200 / 60, rate=2.5).tracks
    times = (short.t + 200.0 * np.arange(100)[:, None]).ravel().round(1)
    people = Texts(short.ids, np.tile(short.person, 100))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tracks.csv")
        Tracks(times, people, np.tile(short.xy, (100, 1)), {"heading": np.tile(short.heading, 100)}).write(
            path
        )
        child = subprocess.Popen([*OSPACE, "detect", path, "-o", Path(folder, "groups.csv")])
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    table(
        ["rows", "CPU seconds", "peak MiB"],
        [(len(times), round(usage.ru_utime + usage.ru_stime), usage.ru_maxrss // 1024)],
    )


if __name__ == "__main__":
    needs_data()
    logging.disable(logging.WARNING)
    parts = {
        part.__name__: part for part in (unseen, blocks, headings, calibration, agents, scenes, speed, large)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
