"""Gestures: the default model on people and clips that it never saw, beside the gesture paper's networks.

    python benchmarks/gestures.py [FOLDER [PART...]]

Trains 15 default models and 25 networks, in about a quarter of an hour on one core. Models are kept in
FOLDER, if one is given, and a later run reuses them: empty it after any change to training.
"""

import sys
import tempfile
import time
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from bench import DATA, needs_data, table

# isort: split
import numpy as np

from ospace.perception.gestures.body import common
from ospace.perception.gestures.datasets import FOLDS, folds, load_clips
from ospace.perception.gestures.lessons import stage
from ospace.perception.gestures.model import GestureModel
from ospace.perception.gestures.recordings import load_any
from ospace.perception.gestures.spotter import Spotter
from ospace.perception.gestures.training import LESSONS, STEPS, accuracies, answer, fitter
from ospace.perception.gestures.vocabulary import METHODS, NONE, SBU
from ospace.perception.gestures.windows import window

needs_data()
SETS = ("kinder_gator", "utd_mhad", "kard")
CLIPS = load_clips(DATA / "skeletons" / name for name in ("sbu", *SETS))
FOLD, SOURCE = np.array(folds(CLIPS)), np.array([clip.source for clip in CLIPS])
SCRATCH = tempfile.TemporaryDirectory()
KEPT = Path(sys.argv[1] if len(sys.argv) > 1 else SCRATCH.name)
KEPT.mkdir(exist_ok=True)


@cache
def lessons(paired):
    return stage(CLIPS, 64 + LESSONS, paired=paired)


def kept(name, fit):
    if not (path := KEPT / f"{name}.npz").exists():
        fit().save(path)
    return load_any(path)


def default(name, allowed, pair=True, solo=True):
    wanted = ((True, pair), (False, solo))
    return kept(
        name, lambda: GestureModel(*(lessons(p).teach(allowed, STEPS) if on else None for p, on in wanted))
    )


@cache
def without_fold(fold, method="default"):
    if method == "default":
        return default(f"default-{fold}", fold != FOLD)
    return kept(f"{method}-{fold}", lambda: fitter(CLIPS, method)((fold != FOLD) & (SOURCE == "sbu")))


def held_out(source, method="default"):
    return [
        (without_fold(fold, method), c) for c, fold in zip(CLIPS, FOLD, strict=True) if c.source == source
    ]


def five_folds(method="default", change=lambda clip, random: clip):
    """The mean of the five folds' accuracies, as SBU's protocol asks."""
    random = np.random.default_rng(1)
    cases = [(model, change(clip, random)) for model, clip in held_out("sbu", method)]
    right = np.array([answer(model, clip) == clip.gesture for model, clip in cases])
    return float(np.mean([right[FOLD[SOURCE == "sbu"] == fold].mean() for fold in range(FOLDS)]))


def noisy(clip, random, metres=0.03):
    return clip._replace(joints=clip.joints + random.normal(0, metres, clip.joints.shape))


def swapped(clip, random):
    middle = len(clip.joints) // 2
    return clip._replace(joints=np.concatenate([clip.joints[:middle], clip.joints[middle:, ::-1]]))


def patchy(clip, random, throughout=False):
    hidden = random.random((1 if throughout else len(clip.joints), 2, 15, 1)) < 0.2
    return clip._replace(joints=np.where(hidden, np.nan, clip.joints))


def padded(clip, random, before=2.0, after=2.0):
    """The clip between stretches in which everyone holds still, but for 1 cm of jitter."""
    step = clip.times[1]
    joints = np.pad(
        clip.joints, [(round(before / step), round(after / step)), (0, 0), (0, 0), (0, 0)], "edge"
    )
    return noisy(clip._replace(times=np.arange(len(joints)) * step, joints=joints), random, 0.01)


def elsewhere(clip, random):
    """Any camera angle or a mirror, another size and pace, idle time, and noise."""
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0] * random.uniform(0.8, 1.2)
    clip = clip._replace(joints=clip.joints @ turn, times=clip.times * random.uniform(0.7, 2))
    return noisy(padded(clip, random, *random.uniform(0, 2, 2)), random, 0.02)


def idle(clip, random):
    """Two people frozen as a clip finds them."""
    still = clip._replace(times=np.arange(45) / 15, joints=clip.joints[:1].repeat(45, 0), gesture=NONE)
    return noisy(still, random, 0.01)


def facing(clip, other, random):
    """Two one-person clips, as if their people stood face to face, 1 to 2 m apart."""
    frames = min(len(clip.times), len(other.times))
    a, b = (each.joints[:frames] - each.joints[0, 0].mean(0) for each in (clip, other))
    b = b * (-1, 1, -1) - (0, 0, random.uniform(1, 2))
    return clip._replace(times=clip.times[:frames], joints=np.concatenate([a, b], 1) + np.array([0, 0, 4]))


def robustness():
    changes = {
        "as recorded": lambda clip, random: clip,
        "3 cm of noise on each coordinate": noisy,
        "ids swap mid-clip": swapped,
        "a fifth of the joints missing in each frame": patchy,
        "a fifth of the joints missing throughout": lambda clip, random: patchy(clip, random, True),
        "another angle, size and pace, idle time and noise (synthetic)": elsewhere,
        "frozen at the first frame: share called `none`": idle,
    }
    table(["SBU, five folds", "accuracy"], ((name, five_folds(change=how)) for name, how in changes.items()))


def unseen_people():
    right = []
    for person in (f"s0{number}" for number in range(1, 8)):
        theirs = np.array([clip.source == "sbu" and person in clip.group for clip in CLIPS])
        model = default(f"without-{person}", ~theirs, solo=False)
        right += [answer(model, CLIPS[index]) == CLIPS[index].gesture for index in np.flatnonzero(theirs)]
    table(
        ["SBU, leaving out every clip of one person", "accuracy"], [(f"{len(right)} answers", np.mean(right))]
    )


def scored(pairs):
    labels, answers = np.array([(clip.gesture, answer(model, clip)) for model, clip in pairs]).T
    return accuracies(labels, answers)[1], np.mean(answers[labels == NONE] != NONE)


def one_person():
    table(
        ["unseen people", "balanced accuracy", "`none` clips labelled"],
        ((s, *scored(held_out(s))) for s in SETS),
    )
    rows = []
    for trained in SETS:
        model = default(f"only-{trained}", trained == SOURCE, pair=False)
        for tested in (name for name in SETS if name != trained):
            clips = [clip for clip in CLIPS if clip.source == tested and clip.gesture in model.classes]
            rows.append(
                (trained, tested, len({c.gesture for c in clips}), *scored((model, c) for c in clips))
            )
    table(["trained on", "tested on", "shared classes", "balanced accuracy", "`none` clips labelled"], rows)


def spotted(model, clip):
    spotter, found = Spotter(model), []
    for t, people in zip(clip.times.tolist(), clip.joints, strict=True):
        for person, joints in enumerate(people):
            spotter.see(t, str(person), joints)
        found += [(t, each) for each in spotter.spot(t)]
    return found


def streams():
    random, rows = np.random.default_rng(2), []
    for source in ("sbu", *SETS[:2]):
        named, once, delays = [], [], []
        for model, clip in (pair for pair in held_out(source) if pair[1].gesture != NONE):
            found = spotted(model, padded(clip, random, 1, 4))
            found = [(t, each.gesture) for t, each in found if (each.b is not None) == (source == "sbu")]
            delays += [t - 1 - clip.times[-1] for t, gesture in found if gesture == clip.gesture][:1]
            named.append(clip.gesture in [gesture for _, gesture in found])
            once.append(named[-1] and len(found) == 1)
        rows.append((source, len(once), np.mean(named), np.mean(once), np.median(delays)))
    table(
        ["streamed", "gestures", "spotted", "once, and nothing else", "median s after the clip's end"], rows
    )
    rows = []
    couples = [(m, facing(c, o, random)) for s in SETS[:2] for (m, c), (_, o) in neighbours(s, random)]
    for name, cases in (("frozen", [(m, idle(c, random)) for m, c in held_out("sbu")]), ("busy", couples)):
        streamed = [any(each.b or name == "frozen" for _, each in spotted(*case)) for case in cases]
        rows.append((name, len(cases), np.mean([answer(*case) in SBU for case in cases]), np.mean(streamed)))
    table(
        [
            "pairs who do nothing together",
            "cases",
            "given a pair gesture as a clip",
            "false alarm in a stream",
        ],
        rows,
    )


def neighbours(source, random):
    """Every fifth clip of a set, with another clip from the same fold."""
    cases = held_out(source)
    for model, clip in cases[::5]:
        mates = [case for case in cases if case[0] is model]
        yield (model, clip), mates[random.integers(len(mates))]


def milliseconds(method):
    """CPU time for one window, from joints to probabilities: the best of three passes over SBU."""
    model, clips, passes = without_fold(0, method), [clip for clip in CLIPS if clip.source == "sbu"], []
    for _ in range(3):
        began = time.process_time()
        for clip in clips:
            if method == "default":
                model.judge(window(clip.times, common(clip.joints), -1.0)[None])
            else:
                model.judge(clip.times, clip.joints)
        passes.append((time.process_time() - began) * 1000 / len(clips))
    return min(passes)


def networks():
    if not find_spec("torch"):
        print("\nSkipped the paper's networks: install ospace[deep].")
        return
    header = ["method", "five folds", "3 cm of noise", "ids swap", "elsewhere (synthetic)", "ms a window"]
    rows = (
        (m, five_folds(m), *(five_folds(m, how) for how in (noisy, swapped, elsewhere)), milliseconds(m))
        for m in METHODS
    )
    table(header, rows)


for part in (robustness, unseen_people, one_person, streams, networks):
    if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
        part()
