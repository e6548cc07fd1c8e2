"""Staged windows to learn from. Each remembers its clips, so that every fold can use only its own."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .body import MAIN, Floats, common, length
from .datasets import Clip
from .features import pair_features, solo_features
from .network import BATCH, Network
from .staging import Scene, Take, alone, bystanders, struck, together
from .variations import tracked
from .vocabulary import NONE, SBU, TWELVE
from .windows import window

BYSTANDERS, MIMED = 0.2, 0.06
"""Shares of the pair lessons."""

NO_GESTURE = 0.5
"""The share of the one-person lessons that come from clips of `none`."""


class Lessons(NamedTuple):
    classes: list[str]
    features: Floats
    answers: Floats
    clips: NDArray[np.intp]
    """The two clips that each window was made from."""
    paired: bool

    def teach(self, allowed: NDArray[np.bool], steps: int, seed: int = 0) -> tuple[list[str], Network]:
        """A network that has seen only the allowed clips, and the classes that those hold."""
        random = np.random.default_rng(seed)
        rows = np.flatnonzero(allowed[self.clips].all(1))
        known = self.answers[rows].any(0)
        known[0] = True
        network = Network.untrained(self.features[rows[:2000]], int(known.sum()), random)

        def batch() -> tuple[Floats, Floats]:
            chosen = random.choice(rows, BATCH)
            features = self.features[chosen]
            if self.paired:
                features[::2] = np.roll(features[::2], features.shape[2] // 2, 2)
            return network.scaled(features), self.answers[chosen][:, known]

        network.learn(batch, steps, random)
        return [name for name, kept in zip(self.classes, known, strict=True) if kept], network


def performer(clip: Clip) -> Clip:
    """A clip of a gesture that one person makes, as DUET has them, without the one who looks on."""
    if clip.joints.shape[1] == 1 or clip.gesture in SBU or clip.gesture not in TWELVE:
        return clip
    upper = np.nan_to_num(common(clip.joints)[:, :, MAIN[:7]] - common(clip.joints)[:, :, 2:3])
    busier = int(length(upper.std(0)).sum(1).argmax())
    return clip._replace(joints=clip.joints[:, busier, None])


def stage(clips: Sequence[Clip], count: int, *, paired: bool, seed: int = 0) -> Lessons | None:
    """Lessons for the pair network or for the one-person network, if the clips hold a gesture for it."""
    random = np.random.default_rng(seed)
    takes = {index: Take.of(performer(clip)) for index, clip in enumerate(clips)}
    takes = {index: take for index, take in takes.items() if np.isfinite(take.joints[:, :, MAIN]).all()}
    own = [index for index, take in takes.items() if take.joints.shape[1] == 1 + paired]
    sizes = Counter(clips[index].gesture for index in own)
    classes = [NONE, *sorted(sizes.keys() - {NONE})]
    if len(classes) == 1:
        return None
    none = NO_GESTURE / (1 - NO_GESTURE) * (len(classes) - 1) if not paired else 1
    odds = np.array([(none if clips[i].gesture == NONE else 1) / sizes[clips[i].gesture] for i in own])
    mimes = [index for index, take in takes.items() if take.mimes in classes]
    # A partner is someone of the same group, so that a fold loses no more windows than it must.
    groups: dict[str, list[int]] = {}
    for index in takes:
        groups.setdefault(clips[index].group, []).append(index)
    everyone = list(takes)

    def scene(index: int, random: Generator) -> tuple[Scene, int, int]:
        if not paired:
            return alone(takes[index], random), index, index
        draw = random.random()
        if draw > BYSTANDERS + MIMED * bool(mimes):
            return together(takes[index], random), index, index
        pool = mimes if draw > BYSTANDERS else everyone
        first = pool[random.integers(len(pool))]
        mates = groups[clips[first].group]
        second = mates[random.integers(len(mates))]
        return (
            (struck if draw > BYSTANDERS else bystanders)(takes[first], takes[second], random),
            first,
            second,
        )

    features: list[Floats] = []
    answers: list[list[bool]] = []
    sources: list[list[int]] = []
    for chunk in np.array_split(random.choice(own, count, p=odds / odds.sum()), 1 + count // 64):
        windows: list[Floats] = []
        for index in chunk.tolist():
            staged, *used = scene(index, random)
            seen = tracked(staged.joints, staged.times, random, 1.0 if paired else 0.5)
            even = window(staged.times, seen, staged.start)
            if np.isfinite(even[0][:, MAIN]).all():
                windows.append(even)
                answers.append([name in staged.answers for name in classes])
                sources.append(used)
        features.append((pair_features if paired else solo_features)(np.stack(windows)))
    return Lessons(
        classes,
        np.ascontiguousarray(np.concatenate(features)),
        np.array(answers, np.float32),
        np.array(sources),
        paired,
    )
