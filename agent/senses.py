"""From what a person's device senses and hears, to its opinions on that person's own pairs."""

from collections.abc import Mapping
from math import inf

import numpy as np

from ..consensus.messages import Code, encode
from ..consensus.opinion import Opinion
from ..consensus.pairs import APART
from ..consensus.smoothing import smoothed
from ..perception.groups.classifier import Classifier
from ..perception.groups.ranging import Ranging
from ..records.feed import Observation
from ..records.limits import MAX_FRAME_PEOPLE, MAX_PEERS
from ..records.pose import Frame
from .naming import Known, Naming
from .poses import Sample, Sensed, frame_of
from .settings import Settings

_APART = encode(APART.belief, APART.disbelief)


class Senses:
    """On any one pair, the user's own opinion comes first, then geometry, then a bare range."""

    def __init__(self, name: str, settings: Settings, classifier: Classifier | None) -> None:
        self._name, self._settings, self._classifier = name, settings, classifier
        self._sensed = Sensed(settings.node.observation_life, quiet=classifier is None)
        self._told: dict[str, tuple[Opinion, float]] = {}
        self._ranges: dict[str, tuple[float, float]] = {}
        self._ranging: Ranging | None = None
        self.naming = Naming(name)
        self.named: dict[str, str] = {}
        self.frame: Frame | None = None
        """The scene at the last look."""

    def observe(self, who: str, seen: Observation, now: float) -> None:
        if seen.x is not None or seen.withdrawn:
            self._sensed.note(who, seen, now)
        if seen.withdrawn:
            self._told.pop(who, None)
            self._ranges.pop(who, None)
        if seen.distance is not None and len(self._ranges) < MAX_FRAME_PEOPLE:
            self._ranges[who] = seen.distance, now
        if seen.belief is not None or seen.disbelief is not None:
            reading = Opinion(seen.belief or 0.0, seen.disbelief or 0.0)
            held, when = self._told.pop(who, (None, -inf))
            if held and now - when < self._settings.node.observation_life and reading.uncertainty < 1:
                reading = smoothed(held, now - when, reading, self._settings.rules)
            if reading.uncertainty < 1 and len(self._told) < MAX_FRAME_PEOPLE:
                self._told[who] = reading, now

    def own_pose(self, now: float) -> Sample | None:
        return self._sensed.current(now).get(self._name)

    def opinions(self, peers: Mapping[str, Known], now: float) -> dict[str, Code]:
        oldest = now - self._settings.node.observation_life
        self._told = {who: entry for who, entry in self._told.items() if entry[1] >= oldest}
        self._ranges = {who: entry for who, entry in self._ranges.items() if entry[1] >= oldest}
        opinions = self._from_ranges(now) | self._from_poses(peers, now)
        return opinions | {who: encode(told.belief, told.disbelief) for who, (told, _) in self._told.items()}

    def _from_poses(self, peers: Mapping[str, Known], now: float) -> dict[str, Code]:
        tracks = self._sensed.current(now)
        own, self.frame = tracks.get(self._name), None
        if own is None or self._classifier is None:
            return {}
        scene = {self._name: own} | {name: each.pose for name, each in peers.items() if each.pose}
        if len(tracks) > 1:
            reach = self._settings.node.range**2
            near = sorted(
                ((pose.x - own.x) ** 2 + (pose.y - own.y) ** 2, track) for track, pose in tracks.items()
            )
            others = {
                track: tracks[track]
                for gap, track in near[: MAX_PEERS + 1]
                if gap <= reach and track != self._name
            }
            self.named = self.naming.name(others, peers, now)
            scene |= {name: others[track] for track, name in self.named.items()}
        if len(scene) < 2:
            return {}
        self.frame = frame_of(scene, now)
        judged = self._classifier.judge(self.frame)
        people = list(judged.people)
        me = people.index(self._name)
        mine = (judged.a == me) | (judged.b == me)
        opinions = dict.fromkeys(people, _APART)
        del opinions[self._name]
        columns = (judged.a + judged.b - me, judged.belief, judged.disbelief)
        for other, belief, disbelief in zip(*(column[mine].tolist() for column in columns), strict=True):
            opinions[people[int(other)]] = encode(belief, disbelief)
        return opinions

    def _from_ranges(self, now: float) -> dict[str, Code]:
        if not self._ranges:
            return {}
        self._ranging = self._ranging or Ranging(self._settings.groups)
        distances = np.array([distance for distance, _ in self._ranges.values()])
        belief, disbelief = self._ranging.judge(now, list(self._ranges), distances)
        return dict(zip(self._ranges, map(encode, belief.tolist(), disbelief.tolist()), strict=True))
