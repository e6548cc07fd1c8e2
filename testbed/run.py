"""What an experiment gives: every agent's views, an observer's groups, and a summary."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from ..records.errors import InputError
from ..records.files import AnyPath, make_folder, text_output
from ..records.groups import Groups
from ..records.results import RUN_FILES, RUN_FORMAT_VERSION
from ..records.score import evaluate
from ..records.tracks import Tracks
from ..records.views import View, view_line, views_frame
from .experiment import Cast

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Run:
    views: list[View]
    groups: Groups
    summary: dict[str, Any]
    tracks: Tracks
    labels: Groups | None

    @classmethod
    def of(
        cls,
        cast: Cast,
        views: Iterable[View],
        watched: Sequence[Mapping[str, Collection[str]]],
        *,
        packets: int,
        size: int,
        agent_seconds: float,
        liars: Sequence[str] = (),
        extra: Mapping[str, Any] = {},
    ) -> "Run":
        """`watched` is the observer's groups at the end of each frame, as far as the run got."""
        times = cast.tracks.times
        end = float(times[len(watched)]) if len(watched) < len(times) else cast.end
        tracks, labels = cast.tracks.until(end - 1e-6), cast.labels and cast.labels.until(end - 1e-6)
        listed = sorted((view for view in views if view.t < end), key=lambda view: view.t)
        groups = Groups.of(tracks, watched)
        summary: dict[str, Any] = {
            "format_version": RUN_FORMAT_VERSION,
            "agents": len(cast.carriers),
            "providers": len(cast.providers),
            "duration_s": round(end - cast.start, 3),
            "messages_per_agent_s": round(packets / (agent_seconds or 1), 4),
            "bytes_per_agent_s": round(size / (agent_seconds or 1), 1),
            "liars": list(liars),
            "seed": cast.experiment.seed,
            **extra,
        }
        if labels and (honest := set(labels.ids).difference(liars)):
            # Agents need a moment to hear of a frame, so they are scored shortly before the next.
            delay = round(min(2.5, (cast.end - float(times[-1])) * 5 / 6), 3)
            summary["groups_scores"] = evaluate(labels, groups, only=honest)
            if agents := honest.intersection(cast.carriers):
                settling = cast.experiment.perception == "labels"
                delay = 0.0 if settling else delay
                summary["scores"] = evaluate(labels, listed, delay, settling, agents) | {"delay_s": delay}
        summary |= {"experiment": asdict(cast.experiment), "settings": cast.settings.flat()}
        return cls(listed, groups, summary, tracks, labels)

    def to_frame(self) -> "DataFrame":
        return views_frame(self.views)

    def write(self, folder: AnyPath) -> None:
        out = run_folder(folder)
        with text_output(out / "views.jsonl") as file:
            file.writelines(view_line(view) + "\n" for view in self.views)
        (out / "seeds.json").unlink(missing_ok=True)  # an earlier run's
        self.groups.write(out / "groups.csv")
        # A report replays and scores a run from these, wherever the folder is taken.
        self.tracks.write(out / "replay.csv")
        if self.labels:
            self.labels.write(out / "truth.csv")
        else:
            (out / "truth.csv").unlink(missing_ok=True)
        with text_output(out / "summary.json") as file:
            file.write(json.dumps(self.summary, indent=2) + "\n")


def run_folder(folder: AnyPath) -> Path:
    """A new folder, or that of an earlier run. Never one in which labels would be replaced."""
    out = Path(folder)
    if not (out / "views.jsonl").exists():
        for name in RUN_FILES:
            if (out / name).exists():
                raise InputError(
                    f"{out / name} is not from a run, and would be replaced. Choose another --out."
                )
    return make_folder(out)
