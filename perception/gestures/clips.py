"""Names the one gesture in a clip."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...consensus.opinion import Multinomial
from .body import ELBOWS, SHOULDERS, Floats, centres, common, length, mean_seen, unswapped
from .model import GestureModel, opinion
from .windows import SECONDS, active_span, seen_share, window

NEAR_METRES = 3.0
"""Two people who never come this close do nothing together."""

ENOUGH_FRAMES = 8
"""Fewer sightings than this raise the uncertainty."""

NOISY_METRES = 0.12
"""Bones that change by this much from frame to frame halve the belief."""

CUT_FOR_A_REASON = 0.25
"""Scales the odds of `none` for two people who move: a clip was probably cut because something happens."""

STIRRED_METRES = 0.2

LONGEST = 2.5 * SECONDS
"""A clip of up to this many seconds is judged whole. In a longer one, the most eventful stretch counts."""


class Verdict(NamedTuple):
    start: float
    end: float
    people: tuple[int, ...]
    probabilities: Floats
    support: float
    stirred: bool = False

    @property
    def opinion(self) -> Multinomial:
        return opinion(self.probabilities, self.support)


def support(joints: Floats) -> float:
    """How much these frames can tell, from 0 to 1. Bones keep their length unless the tracker is noisy."""
    bones = length(joints[:, :, ELBOWS] - joints[:, :, SHOULDERS])
    wobble = np.nan_to_num(mean_seen(np.abs(bones[1:] - bones[:-1]).ravel(), 0))
    return float(
        seen_share(joints) * min(1.0, len(joints) / ENOUGH_FRAMES) / (1 + (wobble / NOISY_METRES) ** 2)
    )


def judge_clip(model: GestureModel, times: Floats, joints: Floats) -> Verdict:
    """What two people do together comes first, and what one does alone only as far as that is nothing."""
    ours = unswapped(common(joints)) if joints.shape[1] == 2 else common(joints)
    where, everyone = centres(ours), range(joints.shape[1])
    pairs = [
        p for p in combinations(everyone, 2) if (length(where[:, p[0]] - where[:, p[1]]) < NEAR_METRES).any()
    ]
    pair = _most_eventful(model, times, ours, pairs)
    if pair and pair.probabilities[0] < pair.probabilities.max():
        return pair
    solo = _most_eventful(model, times, ours, [(person,) for person in everyone])
    if not pair:
        return solo or Verdict(times[0], times[-1], (), np.eye(len(model.classes))[0], 0.0)
    chances = pair.probabilities[0] * (solo.probabilities if solo else np.eye(len(model.classes))[0])
    chances[1:] += pair.probabilities[1:]
    chances[0] *= CUT_FOR_A_REASON if pair.stirred else 1
    best = int(chances.argmax())
    lead = solo if solo and best and solo.probabilities[best] else pair
    return lead._replace(probabilities=chances / chances.sum())


def _most_eventful(
    model: GestureModel, times: Floats, joints: Floats, subjects: list[tuple[int, ...]]
) -> Verdict | None:
    verdicts: list[Verdict] = []
    stretches = [slice(None)]
    if times[-1] - times[0] > LONGEST:
        starts = np.unique(times // 1)
        edges = np.searchsorted(times, np.stack([starts, starts + 1.5 * SECONDS], 1))
        stretches = [slice(*edge) for edge in edges.tolist()]
    for people in subjects:
        if len(people) in model.experts:
            verdicts += [_whole(model, times[part], joints[part][:, people], people) for part in stretches]
    return max(verdicts, key=lambda each: (1 - each.probabilities[0], each.support), default=None)


def _whole(model: GestureModel, times: Floats, joints: Floats, people: tuple[int, ...]) -> Verdict:
    """The mean of three looks: at all the frames, and at the movement among them at two speeds."""
    seconds = max(SECONDS, times[-1] - times[0])
    start = (times[0] + times[-1] - seconds) / 2
    looks = [window(times, joints, start, seconds)]
    first, last = np.clip(active_span(looks[0], start, seconds), times[0], times[-1])
    moving = last - first
    # A wave is told by its pace, which squeezing a long one into the window would change.
    spans = (max(0.8 * SECONDS, 1.2 * moving), max(1.1 * SECONDS, 1.6 * moving))
    for seconds in spans if len(people) == 2 else (SECONDS, max(1.1 * SECONDS, moving)):
        looks.append(window(times, joints, (first + last - seconds) / 2, seconds))
    probabilities, familiar = model.judge(np.stack(looks))
    stirred = bool((np.ptp(looks[0], axis=0) > STIRRED_METRES).any())
    weight = support(joints) * familiar.mean()
    return Verdict(float(first), float(last), people, probabilities.mean(0), weight, stirred)
