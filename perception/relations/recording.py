"""The relation of each walking pair in a recording."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from ...consensus.opinion import Multinomial
from ...records.errors import InputError
from ...records.files import AnyPath
from ...records.groups import Groups, read_groups
from ...records.layout import Layout
from ...records.pose import Floats, Frame
from ...records.score import SLACK_S
from ...records.spreadsheet import as_text
from ...records.table import Source, Texts, table_frame, write_table
from ...records.tracks import Tracks, read_tracks
from ..groups.motion import Motion
from .judge import RelationJudge
from .model import Model
from .observables import RELATIONS, Pair

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)


class Relations(Struct, frozen=True):
    """An opinion over `RELATIONS` for each pair that walked, in the order in which they first did."""

    opinions: dict[Pair, Multinomial]

    def to_frame(self) -> "DataFrame":
        return table_frame(self._columns())

    def write(self, path: AnyPath | None = None) -> None:
        """Write a relations file, to standard output if there is no path."""
        write_table(path, self._columns(), as_text)

    def _columns(self) -> dict[str, Floats | Texts]:
        opinions = self.opinions.values()
        probabilities = np.array([opinion.expectations for opinion in opinions]).reshape(-1, len(RELATIONS))
        return {
            "a": Texts.of([a for a, _ in self.opinions]),
            "b": Texts.of([b for _, b in self.opinions]),
            "relation": Texts(RELATIONS, probabilities.argmax(-1).astype(np.int32)),
            # Rounding the running total keeps the sum at 1.
            **dict(
                zip(RELATIONS, np.diff(probabilities.cumsum(-1).round(6), prepend=0).round(6).T, strict=True)
            ),
            "uncertainty": np.round([opinion.uncertainty for opinion in opinions], 6),
        }


def relations(
    tracks: "Source | Tracks",
    groups: "Source | Groups | None" = None,
    *,
    model: Model | AnyPath | None = None,
    layout: Layout | None = None,
) -> Relations:
    """Judge every group of two that walks. Without `groups`, they are detected."""
    judge, motion = RelationJudge(model, forget=False), Motion()
    recording = read_tracks(tracks, layout)
    if groups is None:
        from ..groups.detect import detect

        groups = detect(recording)
    for frame, pairs in _with_pairs(recording, read_groups(groups, layout, recording)):
        judge.see(motion.follow(frame), pairs)
    if not judge.pairs:
        log.warning("No group of two walks at 0.5 m/s or more, so there is no relation to judge.")
    place = {person: index for index, person in enumerate(recording.ids)}
    ordered = ((a, b) if place[a] < place[b] else (b, a) for a, b in judge.pairs)
    return Relations({pair: opinion for pair in ordered if (opinion := judge.opinion(*pair))})


def _with_pairs(tracks: Tracks, groups: Groups) -> Iterator[tuple[Frame, list[Pair]]]:
    """Each frame of groups holds until the next, so labels may be at another rate than the tracks."""
    if not len(tracks):
        return
    if set(tracks.ids).isdisjoint(groups.ids):
        raise InputError("The groups name nobody who is in the tracks. Give the groups of this recording.")
    (first, last), (start, end) = groups.times[[0, -1]], tracks.times[[0, -1]]
    if first > end + SLACK_S or last < start - SLACK_S:
        raise InputError(
            f"The groups span {first:.1f} to {last:.1f} s, and the tracks {start:.1f} to {end:.1f} s. "
            "Put both on one clock."
        )
    labels, pairs = groups.frames(), list[Pair]()
    coming = next(labels, None)
    for frame in tracks.frames():
        while coming and coming[0] <= frame.t + SLACK_S:
            pairs, coming = _dyads(coming[1]), next(labels, None)
        yield frame, pairs if frame.t <= last + SLACK_S else []


def _dyads(group_of: Mapping[str, str]) -> list[Pair]:
    members: defaultdict[str, list[str]] = defaultdict(list)
    for person, group in group_of.items():
        members[group].append(person)
    return [(people[0], people[1]) for group, people in members.items() if group and len(people) == 2]
