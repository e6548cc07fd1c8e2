"""Shots or skeletons in, people in the site's frame out."""

import cmath
import math
from functools import partial

import numpy as np
from msgspec import Struct

from ...records.feed import Observation
from ...records.pose import Floats
from .floor import Floor
from .lens import Shot
from .room import Room
from .settings import DepthSettings
from .skeletons import look_past, sight_skeletons
from .tracks import Track, Tracker


class Bodies(Struct, frozen=True):
    """One frame of a recording that has skeletons and no image."""

    t: float
    skeletons: list[Floats]
    floor: Floor


class Follower:
    def __init__(self, settings: DepthSettings) -> None:
        self._settings = settings
        self._tracker = Tracker(settings.occlusion_s)
        self._room: Room | None = None
        self._reported: set[str] = set()

    def see(self, frame: Shot | Bodies) -> list[Observation]:
        """Everyone who is present, and a withdrawal for each track that has ended."""
        if isinstance(frame, Bodies):
            sightings = sight_skeletons(frame.skeletons, frame.floor)
            people = self._tracker.step(frame.t, sightings, partial(look_past, sightings))
        else:
            self._room = self._room or Room(self._settings, self._tracker, frame)
            people = self._room.see(frame)
        return [self._observation(frame.t, track) for track in people] + self._withdrawals()

    def interrupt(self) -> list[Observation]:
        """The source has stopped. If it comes back, anyone may be anywhere, and so may the camera."""
        self._room = None
        self._tracker.forget()
        return self._withdrawals()

    def _withdrawals(self) -> list[Observation]:
        before, self._reported = self._reported, {track.id for track in self._tracker.tracks}
        return [Observation(id=name, withdrawn=True) for name in sorted(before - self._reported)]

    def _observation(self, t: float, track: Track) -> Observation:
        settings, heading = self._settings, track.heading
        turn = settings.camera_heading or 0.0
        at = complex(settings.camera_x or 0, settings.camera_y or 0) + track.expected(t) * cmath.rect(1, turn)
        joints = None if track.joints is None or track.seen < t else track.joints
        return Observation(
            id=track.id,
            x=round(at.real, 3),
            y=round(at.imag, 3),
            heading=None if math.isnan(heading) else round(math.remainder(heading + turn, math.tau), 3),
            height=round(track.height, 3),
            joints=None
            if joints is None
            else [None if np.isnan(row).any() else row.tolist() for row in joints],
        )
