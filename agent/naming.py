"""Which person each track is. A name holds while its track lasts, and never passes to another on a guess."""

from collections.abc import Mapping
from math import dist, inf

from msgspec import Struct

from .poses import Sample

MATCH = 0.5
"""A track this near, in metres, to where someone says they are, is that person."""
CLEAR = 0.25
"""Unless another track or person is nearly as near, by less than this."""
MISMATCH = 1.3
"""A track this far from a fresh pose is someone else."""
FRESH = 1.5


class Known(Struct, frozen=True):
    """Someone whom another device has already named: an agent, or a person in another provider's view."""

    pose: Sample | None
    claim: str | None = None
    is_agent: bool = True


class Naming:
    def __init__(self, owner: str, *, lasting_ids: bool = True) -> None:
        self._owner = owner
        self.lasting_ids = lasting_ids
        self._bound: dict[str, str] = {}
        self._claimed: set[str] = set()
        """Tracks whose name rests on a claim, and goes when that is taken back."""
        self._lost: dict[str, float] = {}

    def name(self, tracks: Mapping[str, Sample], known: Mapping[str, Known], now: float) -> dict[str, str]:
        """The name of each track. One that matches nobody is a person without an agent, under its own id."""
        for track, name in list(self._bound.items()):
            other = known.get(name)
            if track not in tracks or (
                other and _gap(tracks[track], other.pose, now, fresh_only=True) > MISMATCH
            ):
                del self._bound[track]
                self._lost[name] = now
            elif (self.lasting_ids and name in tracks) or (
                track in self._claimed and other and other.is_agent and self._track_of(other) != track
            ):
                del self._bound[track]
        self._claimed &= self._bound.keys()
        self._lost = {name: when for name, when in self._lost.items() if name in known}
        free = {track: pose for track, pose in tracks.items() if not (self.lasting_ids and track in known)}
        seekers = {name: each for name, each in known.items() if not (self.lasting_ids and name in tracks)}
        if free and seekers:
            self._honour_claims(free, seekers, known, now)
            self._match_poses(tracks, free, seekers, known)
        return {
            track: self._bound.get(track) or self._own_name(track, tracks[track], known, now)
            for track in tracks
        }

    def _own_name(self, track: str, pose: Sample, known: Mapping[str, Known], now: float) -> str:
        # Two trackers may both count from 1. The same id in another place is another person.
        other = known.get(track)
        clash = other and not other.is_agent and _gap(pose, other.pose, now, fresh_only=True) > 2 * MISMATCH
        return track if self.lasting_ids and not clash else f"{self._owner[:40]}/{track}"[:64]

    def _track_of(self, claimant: Known) -> str:
        return (claimant.claim or "").removeprefix(f"{self._owner[:40]}/")

    def _honour_claims(
        self, free: Mapping[str, Sample], seekers: Mapping[str, Known], known: Mapping[str, Known], now: float
    ) -> None:
        claims: dict[str, list[str]] = {}
        for name, each in seekers.items():
            track = self._track_of(each)
            if track in free and _gap(free[track], each.pose, now, fresh_only=False) <= MISMATCH:
                claims.setdefault(track, []).append(name)
        for track, (name, *rivals) in claims.items():
            holder = known.get(self._bound.get(track, ""))
            if not rivals and not (holder and holder.is_agent):
                self._bound = {other: whose for other, whose in self._bound.items() if whose != name}
                self._bound[track] = name
                self._claimed = self._claimed & self._bound.keys() | {track}

    def _match_poses(
        self,
        tracks: Mapping[str, Sample],
        free: Mapping[str, Sample],
        seekers: Mapping[str, Known],
        known: Mapping[str, Known],
    ) -> None:
        taken = set(self._bound.values())
        for name, each in seekers.items():
            # After a loss only a new pose will do: whoever next stands at the desk is not this person.
            if name in taken or not each.pose or each.pose.t <= self._lost.get(name, -inf):
                continue
            pose = each.pose
            (gap, track), *rest = sorted((_between(pose, seen), track) for track, seen in tracks.items())
            holder = known.get(self._bound.get(track, ""))
            if gap > MATCH or track not in free or (holder and (holder.is_agent or not each.is_agent)):
                continue
            rivals = [
                _between(other.pose, free[track])
                for who, other in seekers.items()
                if who != name and other.pose and other.is_agent == each.is_agent
            ]
            if min([*rivals, *(second for second, _ in rest[:1])], default=inf) > gap + CLEAR:
                self._bound[track] = name


def _between(one: Sample, other: Sample) -> float:
    t = max(one.t, other.t)
    return dist(one.at(t), other.at(t))


def _gap(track: Sample, pose: Sample | None, now: float, *, fresh_only: bool) -> float:
    """How far a track is from a person's pose. No pose is no objection."""
    if pose is None or (fresh_only and min(pose.t, track.t) < now - FRESH):
        return 0.0
    return _between(track, pose)
