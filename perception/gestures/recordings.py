"""Gestures in skeleton files: every one in a recording, or one for each clip in a folder."""

from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...consensus.opinion import Multinomial, averaging
from ...records.errors import InputError
from ...records.files import AnyPath
from ...records.limits import MAX_MEMBERS, MAX_PEERS
from ...records.skeletons import SkeletonFrame, read_skeletons
from ...records.spreadsheet import as_text
from ...records.table import Texts, write_table
from ..modelfile import load_model
from .body import Floats, followed
from .clips import LONGEST, Verdict, judge_clip
from .datasets import clip_files, main_people
from .model import GestureModel
from .spotter import Spotted, Spotter
from .vocabulary import NONE
from .windows import SECONDS

if TYPE_CHECKING:
    import pandas as pd

    from .deep import DeepModel

AnyModel: TypeAlias = "GestureModel | DeepModel"


class Gesture(NamedTuple):
    clip: str
    start: float
    end: float
    a: str
    b: str
    gesture: str
    probability: float
    uncertainty: float


class Gestures(list[Gesture]):
    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self, columns=list(Gesture._fields))

    def write(self, path: AnyPath | None = None) -> None:
        """As CSV, to standard output when there is no path."""
        columns: dict[str, NDArray[np.float64] | Texts] = {}
        for name, kind in Gesture.__annotations__.items():
            cells = [getattr(row, name) for row in self]
            columns[name] = Texts.of(cells) if kind is str else np.array(cells, float).round(3)
        write_table(path, columns, as_text)


def find_gestures(
    path: AnyPath,
    *,
    format: str | None = None,
    model: "AnyPath | AnyModel | None" = None,
    fps: float | None = None,
) -> Gestures:
    """A row for each gesture in a recording, or for each clip in a folder. No gesture is a row of `none`."""
    source = Path(path)
    if not source.exists():
        raise InputError(f"{path} does not exist. Give a skeleton recording, or a folder of clips.")
    loaded = load_any(model) if model is None or isinstance(model, str | PathLike) else model
    rows = Gestures()
    for file in clip_files(source, format) if source.is_dir() else [source]:
        frames = read_skeletons(file, format, fps)
        try:
            found = [_as_clip(loaded, frames)] if source.is_dir() else _as_stream(loaded, frames)
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        name = str(file).encode(errors="backslashreplace").decode()
        for start, end, a, b, gesture, opinion in found:
            probability = opinion.expectations[loaded.classes.index(gesture)]
            rows.append(Gesture(name, start, end, a, b or "", gesture, probability, opinion.uncertainty))
    return rows


def load_any(path: AnyPath | None) -> AnyModel:
    """A model of any method."""
    arrays = load_model(path, "gestures") if path else {}
    if str(arrays.get("method", "default")) == "default":
        return GestureModel.load(path)
    from .deep import DeepModel

    try:
        return DeepModel.of(arrays)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is not a usable gesture model. Train it again.") from error


def judge(model: AnyModel, times: Floats, joints: Floats) -> Verdict:
    if isinstance(model, GestureModel):
        return judge_clip(model, times, joints)
    people = main_people(joints)
    if len(people) < 2:
        raise InputError(f"{model.method} judges two people, and this has fewer. Use the default model.")
    probabilities, occluded = model.judge(times, joints[:, people])
    return Verdict(float(times[0]), float(times[-1]), tuple(people), probabilities, 1 - occluded)


def _as_clip(model: AnyModel, frames: list[SkeletonFrame]) -> Spotted:
    times, names, joints = followed(frames)
    verdict = judge(model, times, joints)
    gesture = model.classes[int(np.argmax(verdict.probabilities))]
    start, end = (times[0], times[-1]) if gesture == NONE else (verdict.start, verdict.end)
    a, b = [*(names[person] for person in verdict.people), "", ""][:2]
    return Spotted(float(start), float(end), a, b, gesture, verdict.opinion)


def _as_stream(model: AnyModel, frames: list[SkeletonFrame]) -> list[Spotted]:
    seconds, crowd = frames[-1].t - frames[0].t, max(len(frame.bodies) for frame in frames)
    if not isinstance(model, GestureModel):
        if seconds > LONGEST:
            raise InputError(f"{model.method} judges clips of up to {LONGEST:g} s. Use the default model.")
        return [_as_clip(model, frames)]
    if seconds <= SECONDS and crowd <= 2:
        return [_as_clip(model, frames)]
    if crowd > MAX_PEERS:
        raise InputError(f"A frame has {crowd} bodies, and the limit is {MAX_PEERS}. Split the recording.")
    spotter, found = Spotter(model), list[Spotted]()
    for frame, following in zip(frames, [*frames[1:], None], strict=True):
        for person, joints in frame.bodies.items():
            spotter.see(frame.t, person, joints)
        found += spotter.spot(frame.t)
        if not following or following.t > frame.t + SECONDS:
            found += spotter.finish(frame.t)
    if found:
        return sorted(found, key=lambda spotted: spotted.start)
    if seconds <= LONGEST and crowd <= MAX_MEMBERS:
        return [_as_clip(model, frames)]
    return [Spotted(frames[0].t, frames[-1].t, "", None, NONE, _overall(model, frames))]


def _overall(model: GestureModel, frames: list[SkeletonFrame]) -> Multinomial:
    """The average opinion over the windows of a recording, on the first few people in each frame."""
    few = (SkeletonFrame(t, dict(list(bodies.items())[:4])) for t, bodies in frames)
    return averaging(
        _as_clip(model, list(part)).opinion for _, part in groupby(few, lambda f: f.t // SECONDS)
    )
