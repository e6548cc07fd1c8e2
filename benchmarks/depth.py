"""People from depth: on real recordings, on rendered ones, and what a frame costs.

python benchmarks/depth.py [real] [rendered] [memory] [--development]

The tracker's thresholds were chosen on the real recordings and on the --development stretches.
"""

import argparse
import csv
import itertools
import resource
import sys
import time
from collections import Counter

from bench import DATA, ROOT, needs_data, table

sys.path.insert(0, str(ROOT / "tests" / "support"))

import depth_renderer as render
import depth_shapes as shapes
import numpy as np
from scipy.optimize import linear_sum_assignment

from ospace.perception.depth.follower import Follower
from ospace.perception.depth.lens import Lens, Shot
from ospace.perception.depth.recording import track_recording
from ospace.perception.depth.settings import DepthSettings

FPS, STRETCH_S, MATCH_M = 15, 120, 0.5
# The set, the start in seconds, the camera's x, y and heading, and the seed for bodies, furniture and noise.
DEVELOPMENT = [("cocktail_party", 100, (3.0, 0.0, 1.57), 1), ("salsa_poster", 100, (11.7, 7.6, -1.57), 2)]
HELD_OUT = [
    ("cocktail_party", 700, (0.0, 3.2, 0.0), 11),
    ("cocktail_party", 1300, (3.0, 6.2, -1.57), 12),
    ("salsa_poster", 800, (8.2, 4.5, 0.0), 13),
    ("salsa_poster", 1500, (15.0, 4.5, 3.14), 14),
]


def real():
    folder = DATA / "depth" / "classroom_queue"
    frames = list(track_recording(folder))
    with (folder / "counts.csv").open() as file:
        counts = [(int(row["count"]), len(frames[int(row["frame"])].ids)) for row in csv.DictReader(file)]
    errors = []
    for before, now, after in zip(frames, frames[1:], frames[2:], strict=False):
        for name in set(before.ids) & set(now.ids) & set(after.ids):
            step = complex(*after.xy[after.ids.index(name)] - before.xy[before.ids.index(name)])
            if abs(step) > 0.3:
                errors.append(degrees_between(np.angle(step), now.heading[now.ids.index(name)]))
    (five,) = track_recording(DATA / "depth" / "five_people")
    empty = [found for true, found in counts if not true]
    rows = [
        (
            "classroom_queue: frames with the right count",
            f"{sum(a == b for a, b in counts)} of {len(counts)}",
        ),
        ("classroom_queue: people found in empty frames", f"{sum(empty)} in {len(empty)}"),
        ("classroom_queue: ids, for six people", len({name for frame in frames for name in frame.ids})),
        ("classroom_queue: heading against the way walked, median", f"{np.median(errors):.0f}°"),
        ("five_people: found", len(five.ids)),
        ("five_people: facing away within 45°", sum(degrees_between(0, h) < 45 for h in five.heading)),
    ]
    table(["real recordings", "result"], rows)


def degrees_between(true, found):
    """No heading counts as the worst one."""
    return 180.0 if found is None or np.isnan(found) else abs(np.angle(np.exp(1j * (true - found)), deg=True))


def poses(name, start, seconds):
    """A stretch at FPS. salsa_poster has a pose every 3 s, so people glide between them."""
    rows = np.genfromtxt(
        DATA / "standing" / name / "tracks.csv", delimiter=",", skip_header=1, usecols=range(5)
    )
    times = np.arange(seconds * FPS) / FPS
    frames = [(t, {}) for t in times]
    for person in np.unique(rows[:, 1]):
        t, _, x, y, heading = rows[rows[:, 1] == person].T
        path = np.transpose([np.interp(start + times, t, values) for values in (x, y, np.unwrap(heading))])
        for (_, frame), pose in zip(frames, path, strict=True):
            frame[int(person)] = tuple(pose)
    return frames


def stage(name, start, place, seed, seconds, binning):
    """The poses, the camera, and furniture wherever nobody walks."""
    frames, rng = poses(name, start, seconds), np.random.default_rng(seed)
    camera = render.kinect(
        DATA / "kinect" / "calibration.json", binning, x=place[0], y=place[1], heading=place[2]
    )
    trodden = np.array([pose[:2] for _, frame in frames[::5] for pose in frame.values()])
    spots = (
        place[0]
        + 1j * place[1]
        + rng.uniform(2, 5, 300) * np.exp(1j * (place[2] + rng.uniform(-0.7, 0.7, 300)))
    )
    free = [spot for spot in spots if abs(trodden @ [1, 1j] - spot).min() > 0.8]
    furniture = [shapes.furniture(rng, spot.real, spot.imag) for spot in free[:6]]
    return frames, camera, furniture + render.some_furniture(camera)[-1:]


def truths(name, start, place, seed, seconds=STRETCH_S, binning=1):
    """Each frame's shot, and for each person: x, y, heading, height, share in the field, share in view."""
    frames, camera, furniture = stage(name, start, place, seed, seconds, binning)
    lens, bodies = Lens(**camera.lens), {}
    film = render.film(frames, camera, furniture, seed, bodies=bodies)
    for (t, image, owner, figures), (_, frame) in zip(film, frames, strict=True):
        shares = [render.shares_in_view(camera, owner, *figure) for figure in enumerate(figures.values())]
        yield Shot(t, image, lens), np.c_[list(frame.values()), [bodies[n].height for n in frame], shares]


def score(frames, place):
    follower = Follower(DepthSettings(camera_x=place[0], camera_y=place[1], camera_heading=place[2]))
    n, errors, costs, id_of, person_of = Counter(), [], [], {}, {}
    for shot, truth in frames:
        started = time.process_time()
        found = [person for person in follower.see(shot) if not person.withdrawn]
        costs.append(1000 * (time.process_time() - started))
        apart = abs(truth[:, :2] @ [[1], [1j]] - np.array([complex(p.x, p.y) for p in found]))
        pairs = zip(*linear_sum_assignment(np.minimum(apart, MATCH_M)), strict=True)
        pairs = [(i, j) for i, j in pairs if apart[i, j] < MATCH_M]
        n.update(due=np.sum(truth[:, 5] >= 0.5), reported=len(found), false=len(found) - len(pairs))
        for i in np.flatnonzero(truth[:, 4] < 0.1):
            id_of.pop(i, None)  # whoever leaves the field is meant to come back under a new id
        for i, j in pairs:
            if truth[i, 5] >= 0.5:
                person = found[j]
                n.update(changes=id_of.get(i, person.id) != person.id, jumps=person_of.get(person.id, i) != i)
                id_of[i], person_of[person.id] = person.id, i
                turn = degrees_between(truth[i, 2], person.heading)
                errors.append((100 * apart[i, j], turn, 100 * abs(person.height - truth[i, 3])))
    return (
        f"{n['due'] / len(costs):.1f}",
        f"{len(errors) / n['due']:.1%}",
        f"{n['false'] / n['reported']:.1%}",
        *(f"{error:.1f}" for error in np.median(errors, axis=0)),
        f"{n['changes'] / (n['due'] / FPS / 120):.2f}",
        int(n["jumps"]),
        f"{np.mean(costs):.1f}, {np.percentile(costs, 99):.1f}",
    )


def rendered(stretches):
    header = ["synthetic", "in view", "found", "false", "place, cm", "heading, °", "height, cm"]
    header += ["id changes in 2 min", "ids that jumped", "ms: mean, 99%"]
    table(header, ((f"{s[0]} from {s[1]} s", *score(truths(*s), s[2])) for s in stretches))


def memory():
    """An hour of frames: ten seconds at 80 by 72 pixels, played over and over."""
    shots = [shot for shot, _ in truths(*HELD_OUT[0], seconds=10, binning=8)]
    follower, rows = Follower(DepthSettings()), []
    for number, shot in enumerate(itertools.islice(itertools.cycle(shots), 3600 * FPS), 1):
        follower.see(Shot(number / FPS, shot.depth, shot.lens))
        if number / FPS / 60 in (1, 10, 30, 60):
            with open("/proc/self/statm") as file:  # noqa: PTH123
                rows.append(
                    (number // FPS // 60, int(file.read().split()[1]) * resource.getpagesize() / 2**20)
                )
    table(["minutes of frames", "resident MiB"], rows, digits=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["real", "rendered", "memory"])
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    needs_data()
    if "real" in options.parts:
        real()
    if "rendered" in options.parts:
        rendered(DEVELOPMENT if options.development else HELD_OUT)
    if "memory" in options.parts:
        memory()
