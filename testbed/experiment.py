"""What an experiment varies, and what each device is fed."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random
from statistics import median
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..agent.settings import Settings
from ..agent.sources import replayed
from ..consensus.rules import Share
from ..records.errors import InputError
from ..records.feed import Observation
from ..records.groups import Groups, read_groups
from ..records.layout import Layout
from ..records.pose import Frame
from ..records.table import Source
from ..records.tracks import Tracks, read_tracks

Amount = Annotated[float, Meta(ge=0, le=86_400)]
Lie = Literal["mix", "invert", "claim", "deny", "select", "roster"]
SIMULATED_ONLY = (
    *("protocol", "liars", "lie", "delay", "jitter", "duplicates"),
    *("one_way", "partitions", "crashes", "outage", "restart", "drift"),
)
OWN_OPTIONS = {
    "loss": "--loss",
    "burst": "--burst",
    "speed": "a testbed's --speed",
    "broker": "a testbed's --broker",
}
"""As settings these would go in the summary, where no password belongs, and have no effect."""
Feeds = dict[str, list[Observation]]


class Experiment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    seed: int = 0
    duration: Annotated[float, Meta(ge=0.001)] | None = None
    perception: Literal["learned", "fuzzy", "gmm", "labels"] | None = None
    noise: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    sensing: Literal["own", "nearby"] = "own"
    carriers: Share = 1.0
    providers: Annotated[int, Meta(ge=0, le=64)] = 0
    loss: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    burst: Amount = 0.0
    settings: dict[str, Any] = {}

    protocol: Literal["ospace", "paper"] = "ospace"
    liars: Share = 0.0
    lie: Lie = "mix"
    delay: Amount = 0.0
    jitter: Amount = 0.0
    duplicates: Share = 0.0
    one_way: Share = 0.0
    partitions: Amount = 0.0
    crashes: Amount = 0.0
    outage: Amount = 10.0
    restart: bool = True
    drift: Annotated[float, Meta(ge=0, le=0.5)] = 0.0

    @classmethod
    def of(cls, **options: Any) -> "Experiment":
        try:
            return msgspec.convert(options, cls)
        except msgspec.ValidationError as error:
            cause, _, option = str(error).partition(" - at `$.")
            raise InputError(
                f"--{option.strip('`').replace('_', '-')}: {cause}." if option else cause
            ) from error

    @property
    def agent_settings(self) -> dict[str, Any]:
        chosen = {"from_poses": False} if self.perception == "labels" else {"method": self.perception}
        return (chosen if self.perception else {}) | self.settings


class Cast:
    """Who carries an agent and when, and what each device senses in each frame."""

    def __init__(self, tracks: Tracks, labels: Groups | None, experiment: Experiment) -> None:
        if experiment.perception == "labels" and labels is None:
            raise InputError("--perception labels needs the truth. Give it with --labels GROUPS.")
        if experiment.noise and experiment.perception != "labels":
            raise InputError("--noise makes readings of the labels wrong, so it needs --perception labels.")
        if experiment.burst and not experiment.loss:
            raise InputError("--burst is the length of outages. Give their share of the time with --loss.")
        if not len(tracks):
            raise InputError("The tracks have no rows, so there is nobody to run an agent for.")
        self.experiment = experiment
        self.settings = Settings().changed(experiment.agent_settings)
        for name in sorted(OWN_OPTIONS.keys() & {name.partition(".")[0] for name in experiment.settings}):
            raise InputError(f"An experiment has no {name} setting. Use {OWN_OPTIONS[name]}.")
        if experiment.perception not in (None, "labels", self.settings.groups.method):
            raise InputError("--perception and --set method= name different methods. Give only one of them.")
        self.start = float(tracks.times[0])
        cut = self.start + (experiment.duration or np.inf) - 1e-6
        self.tracks = tracks.until(cut)
        self.labels = labels and labels.until(cut)
        times: list[float] = tracks.times.tolist()
        period = median(b - a for a, b in pairwise(times)) if len(times) > 1 else 3.0
        # The last frame lasts as long as the others, so that agents can settle on it.
        self.end = times[len(self.tracks) - 1] + period
        self._random = Random(f"cast {experiment.seed}")
        people = list(self.tracks.ids)
        self.carriers = sorted(self._random.sample(people, round(experiment.carriers * len(people))))
        self.providers = list(_unused("provider", people, experiment.providers))
        self.observer = next(_unused("observer", people, 1))
        self.first: dict[str, float] = {}
        self.last: dict[str, float] = {}
        """Each person's first and last frame."""
        for frame in self.tracks.frames():
            self.last.update(dict.fromkeys(frame.ids, frame.t))
            self.first.update({name: frame.t for name in frame.ids if name not in self.first})
        self._truth = list(self.labels.frames()) if self.labels and experiment.perception == "labels" else []
        self._sensed: dict[str, set[str]] = {}

    @classmethod
    def of(
        cls,
        tracks: "Source | Tracks",
        labels: "Source | Groups | None",
        layout: Layout | None,
        experiment: Experiment,
    ) -> "Cast":
        recording = read_tracks(tracks, layout)
        return cls(recording, None if labels is None else read_groups(labels, layout, recording), experiment)

    def most_at_once(self, ahead: float) -> int:
        """How many agents exist together, if each is started this long before its first frame."""
        starts, ends = (np.sort([times[name] for name in self.carriers]) for times in (self.first, self.last))
        return int(np.max(np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts - ahead), initial=0))

    def feeds(self) -> Iterator[tuple[Frame, Feeds]]:
        """Each frame, with the observations for every device that is running then."""
        carriers, experiment = set(self.carriers), self.experiment
        for frame, (t, seen) in zip(self.tracks.frames(), replayed(self.tracks.frames()), strict=True):
            feeds: Feeds = dict.fromkeys(self.providers, seen)
            for each in seen:
                if each.id in carriers and t <= self.last[each.id]:
                    feeds[each.id] = [replace(each, id=None)]
            if experiment.sensing == "nearby" or experiment.perception == "labels":
                self._add_neighbours(frame, seen, feeds)
            yield frame, feeds

    def _add_neighbours(self, frame: Frame, seen: list[Observation], feeds: Feeds) -> None:
        poses = {each.id: each for each in seen} if self.experiment.sensing == "nearby" else {}
        index = bisect_right(self._truth, frame.t + 1e-3, key=lambda entry: entry[0])
        truth = self._truth[index - 1][1] if index else {}
        noise = self.experiment.noise
        neighbours = within(frame, self.settings.node.range)
        for name in feeds.keys() - self.providers:
            near = neighbours.get(name, [])
            left = sorted(self._sensed.get(name, set()).difference(near))
            self._sensed[name] = set(near)
            feeds[name] += [Observation(id=other, withdrawn=True) for other in left]
            feeds[name] += [poses[other] for other in near if other in poses]
        for name in sorted((feeds.keys() - self.providers) & truth.keys()):
            for other in neighbours.get(name, []):
                if other in truth:
                    together = bool(truth[name]) and truth[name] == truth[other]
                    reading = together != (self._random.random() < noise)
                    mass = 1 - 2 * noise
                    feeds[name].append(
                        Observation(id=other, belief=mass * reading, disbelief=mass * (not reading))
                    )


def within(frame: Frame, reach: float) -> dict[str, list[str]]:
    """Everyone's neighbours."""
    from scipy.spatial import KDTree

    tree: Any = KDTree(frame.xy)
    found: list[list[int]] = tree.query_ball_point(frame.xy, reach, return_sorted=True).tolist()
    return {
        frame.ids[me]: [frame.ids[other] for other in near if other != me] for me, near in enumerate(found)
    }


def _unused(stem: str, taken: Sequence[str], count: int) -> Iterator[str]:
    names = (f"{stem}-{number}" for number in range(1, len(taken) + count + 1))
    return iter([name for name in names if name not in taken][:count])
