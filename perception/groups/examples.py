"""Labelled pairs to train on: each recording as it is, and as worse sensors in other rooms would give it."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from ...records.errors import InputError
from ...records.files import AnyPath
from ...records.groups import Groups, read_groups
from ...records.layout import Layout
from ...records.pose import Floats, Frame, Indices
from ...records.score import SLACK_S
from ...records.tracks import Tracks, read_tracks
from .features import REACH, PairFeatures, RangeFeatures
from .gmm import geometry
from .memory import keys_of
from .motion import Motion
from .neighbours import neighbours, points
from .network import Singles

PARTING_S = 1.3
EPISODE_S = 120.0
MAX_FRAMES = 5_000
MAX_PAIRS = 60_000
"""A variation of a longer recording takes episodes, and then labelled frames, at random."""


class Recording(NamedTuple):
    name: str
    tracks: Tracks
    labels: Groups

    @classmethod
    def read(cls, folder: AnyPath, layout: Layout | None = None) -> Self:
        """From a folder with `tracks.csv` and `groups.csv`."""
        tracks_file, labels_file = Path(folder, "tracks.csv"), Path(folder, "groups.csv")
        if not (tracks_file.is_file() and labels_file.is_file()):
            raise InputError(
                f"{folder} is not a folder with tracks.csv and groups.csv. `ospace convert` makes both."
            )
        tracks = read_tracks(tracks_file, layout)
        return cls(str(folder), tracks, read_groups(labels_file, layout, tracks))


class Variation(Struct, frozen=True):
    period: float = 0.0
    """The least time between frames."""
    scale: float = 1.0
    noise: float = 0.0
    """Metres, on each axis."""
    wobble: float = 0.0
    """Radians of noise on the heading."""
    heading: str = "both"
    """Which is kept: both, body, head, four-way or none."""
    absent: float = 0.0
    """The share of people who are left out of each episode."""
    stills: bool = False
    """Every frame stands alone, with no past."""
    mix_ups: float = 0.0
    """The share of frames in which the tracker hands the ids out anew."""

    def of(self, frame: Frame, gone: set[str], rng: np.random.Generator) -> Frame:
        rows = [row for row, person in enumerate(frame.ids) if person not in gone]
        wobble = rng.normal(0, self.wobble, len(rows))
        body: Floats = frame.heading[rows] + wobble
        head: Floats = frame.head_heading[rows] + wobble
        if self.heading == "head":
            body = np.where(np.isnan(head), body, head)
        elif self.heading == "four-way":
            body = np.round(body / (np.pi / 2)) * (np.pi / 2)
        xy = self.scale * frame.xy[rows] + rng.normal(0, self.noise, (len(rows), 2))
        headings = None if self.heading == "none" else body, head if self.heading == "both" else None
        return replace(
            Frame.of(frame.t, [frame.ids[row] for row in rows], xy, *headings), age=frame.age[rows]
        )


VARIATIONS = (
    Variation(period=0.15),
    Variation(period=0.35, scale=0.8, noise=0.03, wobble=0.2, heading="body"),
    Variation(period=0.95, scale=1.25, noise=0.05, wobble=0.3, heading="head"),
    Variation(period=0.35, scale=1.1, noise=0.02, wobble=0.2, absent=0.35),
    Variation(period=2.5, scale=1.1, noise=0.15, wobble=0.6, heading="four-way"),
    Variation(period=0.35, noise=0.1, wobble=0.4, heading="four-way", absent=0.3),
    Variation(period=0.15, noise=0.2, heading="none"),
    Variation(period=0.35, scale=1.15, noise=0.05, heading="none", absent=0.2),
    Variation(period=0.95, scale=0.85, noise=0.1, heading="none"),
    Variation(period=0.95, scale=1.05, wobble=0.15, heading="body", absent=0.15, stills=True),
    Variation(period=2.5, wobble=0.2, noise=0.05, heading="head", mix_ups=0.5),
    Variation(period=0.35, heading="none"),
)


class Examples(NamedTuple):
    """One row for each pair in each labelled frame. People are numbered on through the frames."""

    t: Floats
    together: Singles
    parted: NDArray[np.bool_]
    """Apart, but together up to `PARTING_S` ago."""
    features: Singles
    ranges: Singles
    """Shape (pairs, 2, features): as each of the two would know it from ranges alone."""
    geometry: Floats
    ends: Indices
    """Shape (pairs, 2)."""

    @property
    def people(self) -> int:
        return int(self.ends.max(initial=0)) + 1


def examples(recording: Recording, variation: Variation, rng: np.random.Generator) -> Examples:
    frame_of = recording.tracks.times.searchsorted(recording.labels.times + SLACK_S) - 1
    labels = {
        index: groups for index, (_, groups) in zip(frame_of.tolist(), recording.labels.frames(), strict=True)
    }
    found: list[Examples] = []
    recent: deque[tuple[float, dict[str, str]]] = deque()
    people, watchers = 0, (Motion(quiet=True), PairFeatures(), RangeFeatures())
    for frame, groups in _varied(recording.tracks, labels, variation, rng):
        if variation.stills:
            watchers = Motion(quiet=True), PairFeatures(), RangeFeatures()
        ids = frame.ids
        if rng.random() < variation.mix_ups:
            frame = replace(frame, ids=rng.permutation(np.array(ids, object)).tolist())
        frame = watchers[0].follow(frame)
        near, keys = neighbours(points(frame.xy), REACH), keys_of(frame.ids)
        features, ends = watchers[1].of(frame, near), near.ends
        directed = (3 * keys[ends] + keys[ends[::-1]]).T.ravel()
        ranges = watchers[2].of(frame.t, directed, ends.T.ravel(), near.distance.repeat(2))
        if groups:
            recent.append((frame.t, groups))
            while recent[0][0] < frame.t - PARTING_S:
                recent.popleft()
            known = np.array([person in groups for person in ids], bool)[ends]
            together = _together(groups, ids, ends)
            each = Examples(
                np.full(len(together), frame.t),
                together.astype(np.float32),
                _together(recent[0][1], ids, ends) & ~together,
                features.T,
                ranges.T.reshape(-1, 2, len(ranges)),
                geometry(frame, near),
                ends.T + people,
            )
            found.append(Examples._make(part[known[0] & known[1]] for part in each))
            people += len(frame.ids)
    if not found:
        raise InputError(f"No label in {recording.name} is at the time of a frame. Put both on one clock.")
    share = MAX_PAIRS / max(1, sum(len(each.t) for each in found))
    found = [each for each in found if rng.random() < share] or found[:1]
    return Examples(*(np.concatenate(part) for part in zip(*found, strict=True)))


def _together(groups: dict[str, str], ids: Sequence[str], ends: Indices) -> NDArray[np.bool_]:
    names = np.array([groups.get(person, "") for person in ids], object)[ends]
    return (names[0] == names[1]) & (names[0] != "")


def _varied(
    tracks: Tracks, labels: dict[int, dict[str, str]], variation: Variation, rng: np.random.Generator
) -> Iterator[tuple[Frame, dict[str, str] | None]]:
    times: list[float] = tracks.times.tolist()
    scarce = 4 * len(labels) < len(times)
    episodes: dict[float, list[int]] = {}
    last = -np.inf
    for index, t in enumerate(times):
        if (t - last >= variation.period and (index in labels or not variation.stills)) or (
            scarce and index in labels
        ):
            episodes.setdefault((t - times[0]) // EPISODE_S, []).append(index)
            last = t
    useful = [indices for indices in episodes.values() if not labels.keys().isdisjoint(indices)]
    chosen: dict[int, int] = {}
    for number in map(int, rng.permutation(len(useful))):
        if len(chosen) < MAX_FRAMES:
            chosen |= dict.fromkeys(useful[number], number)
    episode, seen, gone = -1, set[str](), set[str]()
    for index, frame in enumerate(tracks.frames()):
        if index in chosen:
            if chosen[index] != episode:
                episode, seen, gone = chosen[index], set[str](), set[str]()
            gone.update(
                person for person in frame.ids if person not in seen and rng.random() < variation.absent
            )
            seen.update(frame.ids)
            yield variation.of(frame, gone, rng), labels.get(index)
