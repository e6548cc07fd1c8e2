"""Staged windows to learn from. Each remembers its clips, so that every fold can use only its own."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .body import ELBOWS, HANDS, MAIN, Floats, common, length
from .datasets import Clip
from .features import PAIR_FEATURES, SOLO_FEATURES, TELLING, pair_features, solo_features
from .model import Expert
from .network import BATCH, Network, Scale
from .puppets import GAPS
from .staging import Scene, Take, alone, as_recorded, bystanders, scripted, struck, together
from .variations import tracked
from .vocabulary import NONE, SBU, TWELVE
from .windows import window

BYSTANDERS, MIMED, SCRIPTED = 0.26, 0.04, 0.15
"""Shares of the pair lessons."""

PAIR_BLANKED = np.full(PAIR_FEATURES, 0.3, np.float32)
SOLO_BLANKED = np.where(np.arange(SOLO_FEATURES) < TELLING, 0.12, 0.6).astype(np.float32)
"""How often training hides each feature. The idle arm and the stance say more about who than about what."""

MEMBERS = 2
"""Networks that learn the same lessons from different starts, and are averaged."""

PLAIN = 0.27
"""The share of all lessons that are a clip much as it was recorded."""

NO_GESTURE = 0.55
"""The share of the one-person lessons that come from clips of `none`."""


class Lessons(NamedTuple):
    classes: list[str]
    features: Floats
    answers: Floats
    clips: NDArray[np.intp]
    """The two clips that each window was made from."""
    paired: bool

    def teach(self, allowed: NDArray[np.bool], steps: int) -> Expert | None:
        """Networks that have seen only the allowed clips, and know the gestures that those hold."""
        random = np.random.default_rng(0)
        rows = np.flatnonzero(allowed[self.clips].all(1))
        known = self.answers[rows].sum(0) > 0
        known[0] = True
        if known.sum() < 2:
            return None
        scale = Scale.of(self.features[rows[:2000]])

        def batch() -> tuple[Floats, Floats]:
            chosen = random.choice(rows, BATCH)
            features = self.features[chosen]
            if self.paired:
                features[::2] = np.roll(features[::2], PAIR_FEATURES // 2, 2)
            return scale(features), self.answers[chosen][:, known]

        blanked = PAIR_BLANKED if self.paired else SOLO_BLANKED
        networks = [Network.taught(batch, steps, blanked, random) for _ in range(MEMBERS)]
        return Expert([name for name, kept in zip(self.classes, known, strict=True) if kept], scale, networks)


def performer(clip: Clip) -> Clip:
    """A clip of a gesture that one person makes, as DUET has them, without the one who looks on."""
    if clip.joints.shape[1] == 1 or clip.gesture in SBU or clip.gesture not in TWELVE:
        return clip
    upper = np.nan_to_num(common(clip.joints)[:, :, MAIN[:7]] - common(clip.joints)[:, :, 2:3])
    busier = int(length(upper.std(0)).sum(1).argmax())
    return clip._replace(joints=clip.joints[:, busier, None])


def _odds(clips: list[Clip], takes: list[Take], none: float) -> Floats:
    """How often to stage each clip. Gestures count alike, and within one, so does each performer."""
    repeats = Counter((clip.group, clip.action) for clip in clips)
    odds = np.array([1 / repeats[clip.group, clip.action] for clip in clips])
    gestures = np.array([clip.gesture for clip in clips])
    for index in np.flatnonzero(gestures == NONE).tolist():
        # What is done on the spot with one hand up is most like a gesture, and teaches most.
        joints = takes[index].joints
        raised = joints[:, :, HANDS, 2] > joints[:, :, ELBOWS, 2]
        odds[index] *= np.array([1, 9, 4])[raised.sum(2)].mean()
    for gesture in np.unique(gestures):
        odds[gestures == gesture] *= (none if gesture == NONE else 1) / odds[gestures == gesture].sum()
    return odds


def stage(clips: Sequence[Clip], count: int, *, paired: bool) -> Lessons | None:
    """Lessons for the pair network or for the one-person network, if the clips hold a gesture for it."""
    random = np.random.default_rng(0)
    takes = {index: Take.of(performer(clip)) for index, clip in enumerate(clips)}
    takes = {index: take for index, take in takes.items() if np.isfinite(take.joints[:, :, MAIN]).all()}
    own = [index for index, take in takes.items() if take.joints.shape[1] == 1 + paired]
    classes = [NONE, *sorted({clips[index].gesture for index in own} - {NONE})]
    if len(classes) == 1:
        return None
    none = NO_GESTURE / (1 - NO_GESTURE) * (len(classes) - 1) if not paired else 1
    odds = _odds([clips[index] for index in own], [takes[index] for index in own], none)
    mimes = [index for index, take in takes.items() if take.mimes in classes]
    # A partner is someone of the same group, so that a fold loses no more windows than it must.
    groups: dict[str, list[int]] = {}
    for index in takes:
        groups.setdefault(clips[index].group, []).append(index)
    everyone, scripts = list(takes), [name for name in classes if name in GAPS]

    def couple(pool: list[int]) -> tuple[int, int]:
        first = pool[random.integers(len(pool))]
        mates = groups[clips[first].group]
        return first, mates[random.integers(len(mates))]

    def scene(index: int) -> tuple[Scene, int, int]:
        if not paired:
            return alone(takes[index], random), index, index
        draw = random.random()
        if draw < BYSTANDERS:
            a, b = couple(everyone)
            return bystanders(takes[a], takes[b], random), a, b
        if draw < BYSTANDERS + MIMED and mimes:
            a, b = couple(mimes)
            return struck(takes[a], takes[b], random), a, b
        if draw > 1 - SCRIPTED and scripts:
            a, b = couple(everyone)
            return scripted(scripts[random.integers(len(scripts))], takes[a], takes[b], random), a, b
        return together(takes[index], random), index, index

    features: list[Floats] = []
    answers: list[list[bool]] = []
    sources: list[list[int]] = []
    for chunk in np.array_split(random.choice(own, count, p=odds / odds.sum()), 1 + count // 64):
        windows: list[Floats] = []
        for index in chunk.tolist():
            plain = random.random() < PLAIN
            staged, *used = (as_recorded(takes[index], random), index, index) if plain else scene(index)
            seen = tracked(
                staged.joints, staged.times, random, (1.0 if paired else 0.35) * (0.5 if plain else 1)
            )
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
