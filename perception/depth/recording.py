"""Depth and skeleton recordings as tracks. Light to import: the tracker loads when a recording is opened."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...records.errors import InputError, OspaceError
from ...records.files import AnyPath
from ...records.pose import Frame
from .settings import DepthSettings

if TYPE_CHECKING:
    from .follower import Bodies
    from .lens import Shot

LIVE_CAMERA = "kinect"
MAX_BODIES = 100


def is_depth_source(text: AnyPath) -> bool:
    """Whether this is `kinect`, an .mkv, a folder with a camera.json, or the body tracker's .json."""
    path = Path(text)
    if text == LIVE_CAMERA or path.suffix.lower() == ".mkv":
        return True
    try:
        if path.suffix.lower() != ".json" or not path.is_file():
            return (path / "camera.json").is_file()
        # A feed of JSON lines may be called .json too.
        with path.open("rb") as file:
            start = file.read(4096)
    except OSError:
        return False
    return path.name == "camera.json" or any(
        key in start for key in (b'"bone_list"', b'"frames"', b'"k4abt_')
    )


def recording_files(source: AnyPath) -> list[Path]:
    """The files that a recording is made of."""
    path = Path(source)
    folder = path.parent if path.name == "camera.json" else path
    return [path, folder / "camera.json", *folder.glob("*.[pP][nN][gG]"), *folder.glob("depth/*")]


def track_recording(path: AnyPath, settings: DepthSettings | None = None) -> Iterator[Frame]:
    """Every frame of a recording, as fast as it can be read. Frames with nobody in them are included."""
    from .follower import Follower

    settings = settings or DepthSettings()
    follower = Follower(settings)
    for t, decode in open_recording(path, settings):
        if frame := decode():
            people = [person for person in follower.see(frame) if not person.withdrawn]
            rows = np.array([(p.x, p.y, p.heading, p.height) for p in people], float).reshape(-1, 4)
            yield Frame.of(
                t, [str(person.id) for person in people], rows[:, :2], rows[:, 2], height=rows[:, 3]
            )


def open_recording(
    source: AnyPath, settings: DepthSettings
) -> Generator[tuple[float, Callable[[], "Shot | Bodies | None"]]]:
    """Each frame's time, and a call that decodes it."""
    path = Path(source)
    if source == LIVE_CAMERA:
        raise InputError("kinect is the live camera, not a recording. Record an .mkv with k4arecorder.")
    if path.name == "camera.json":
        path = path.parent
    if path.suffix.lower() == ".json" and not path.is_dir():
        return _read_bodies(path, settings)
    try:
        from . import images
    except ImportError as error:
        raise OspaceError("Depth recordings need PyAV. Install it: pip install 'ospace[kinect]'") from error
    return images.read_folder(path) if path.is_dir() else images.read_mkv(path)


def _read_bodies(path: Path, settings: DepthSettings) -> Generator[tuple[float, Callable[[], "Bodies"]]]:
    from ...records.skeletons import read_k4abt
    from .floor import UPRIGHT, Floor, at_given_height, given_floor
    from .follower import Bodies
    from .skeletons import floor_under

    frames = read_k4abt(path)
    if (most := max(len(frame.bodies) for frame in frames)) > MAX_BODIES:
        raise InputError(
            f"{path} has {most:,} bodies in one frame. The limit for one camera is {MAX_BODIES}."
        )
    everyone = np.array([joints for frame in frames for joints in frame.bodies.values()]).reshape(-1, 32, 3)
    floor = given_floor(settings, None) or at_given_height(floor_under(everyone), settings)
    if floor is None and len(everyone):
        raise InputError(
            f"{path} shows nobody's feet, so the floor is unknown. Set camera_height and camera_tilt."
        )
    for t, bodies in frames:
        yield t, partial(Bodies, t, list(bodies.values()), floor or Floor(UPRIGHT, 1.0))
