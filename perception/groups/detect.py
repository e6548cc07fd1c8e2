"""Groups computed in one place, with the perception and grouping that agents use."""

import os
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import tee

import numpy as np
from msgspec.structs import replace

from ...consensus.grouping import Grouper
from ...consensus.pairs import APART, PairOpinions
from ...records.files import AnyPath
from ...records.groups import Groups
from ...records.layout import Layout
from ...records.pose import Frame
from ...records.table import Source
from ...records.tracks import Tracks, read_tracks
from .classifier import Classifier, make_classifier
from .motion import Motion
from .settings import GroupSettings, Method

STRETCH_S, LOOK_AHEAD_S = 60.0, 20.0
"""Hindsight goes back over one stretch at a time, from this far past its end, so that memory stays flat."""


def detect(
    tracks: "Source | Tracks",
    method: Method = "learned",
    model: AnyPath | None = None,
    hindsight: bool = False,
    layout: Layout | None = None,
    classifier: Classifier | None = None,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Groups:
    """Who is with whom in each frame of a recording. `classifier` takes the place of `method` and `model`."""
    settings = GroupSettings(method=method, model=None if model is None else os.fspath(model))
    classifier = classifier or make_classifier(settings)
    tracks = read_tracks(tracks, layout)
    frames = (frame for _, frame in zip(progress(range(len(tracks))), tracks.frames(), strict=True))
    return Groups.of(tracks, map(Grouper().update, opinions(frames, classifier, hindsight)))


def opinions(
    frames: Iterable[Frame], classifier: Classifier, hindsight: bool = False
) -> Iterator[PairOpinions]:
    """The opinions on each frame's pairs, before they are made into groups."""
    followed = map(Motion().follow, frames)
    if not hindsight:
        return map(classifier.judge, followed)
    forward, backward = tee(followed)
    return map(_mean, map(classifier.judge, forward), _backwards(backward, deepcopy(classifier)))


def _backwards(frames: Iterable[Frame], fresh: Classifier) -> Iterator[PairOpinions]:
    """What a classifier makes of each frame when it has seen the future in place of the past."""
    waiting: list[Frame] = []
    for frame in frames:
        waiting.append(frame)
        if frame.t > waiting[0].t + STRETCH_S + LOOK_AHEAD_S:
            ready = sum(each.t <= frame.t - LOOK_AHEAD_S for each in waiting)
            yield from _reversed(waiting, deepcopy(fresh))[:ready]
            del waiting[:ready]
    yield from _reversed(waiting, fresh)


def _reversed(frames: list[Frame], classifier: Classifier) -> list[PairOpinions]:
    motion, judged = Motion(quiet=True), list[PairOpinions]()
    for frame in reversed(frames):
        # Everyone now walks backwards, so the headings stay as the forward pass left them.
        velocity = motion.follow(replace(frame, t=-frame.t, age=-frame.age)).velocity
        judged.append(classifier.judge(replace(frame, t=-frame.t, velocity=velocity)))
    return judged[::-1]


def _mean(first: PairOpinions, second: PairOpinions) -> PairOpinions:
    """Of two sets of opinions on one frame."""
    n = len(first.people)
    codes = np.concatenate([np.minimum(o.a, o.b) * n + np.maximum(o.a, o.b) for o in (first, second)])
    pairs, where, count = np.unique(codes, return_inverse=True, return_counts=True)
    belief = np.bincount(where, np.concatenate([first.belief, second.belief]))
    disbelief = np.bincount(where, np.concatenate([first.disbelief, second.disbelief]))
    return PairOpinions(
        first.people, *np.divmod(pairs, n), belief / 2, (disbelief + (2 - count) * APART.disbelief) / 2
    )
