"""A depth source at its own pace, as observations for a running agent."""

import logging
import math
import threading
import time
from collections.abc import Generator
from contextlib import closing

from ...records.errors import InputError
from ...records.feed import Observation
from .follower import Follower
from .kinect import CameraError, Kinect
from .recording import LIVE_CAMERA, open_recording
from .settings import DepthSettings

log = logging.getLogger(__name__)

REOPEN_S = 2.0


def watch_depth(
    source: str, settings: DepthSettings, stop: threading.Event, speed: float = 1.0
) -> Generator[list[Observation]]:
    """Block, and yield one list for each frame, until a recording ends or `stop` is set.

    Observations have no `t`: each is of now. Someone hidden is left out until seen again or withdrawn.
    A camera that cannot be opened at the start raises OspaceError. One that fails later is reopened.
    """
    if not 0 < speed < math.inf:
        raise InputError(f"The speed is {speed}. Give a number above 0.")
    follower = Follower(settings)
    if source == LIVE_CAMERA:
        yield from _watch_camera(follower, settings, stop)
    else:
        yield from _play(follower, source, settings, stop, speed)


def _play(
    follower: Follower, source: str, settings: DepthSettings, stop: threading.Event, speed: float
) -> Generator[list[Observation]]:
    with closing(open_recording(source, settings)) as reel:
        start: float | None = None
        coming, shown = next(reel, None), time.monotonic()
        while coming:
            (t, decode), coming = coming, next(reel, None)
            if start is not None:
                if stop.wait(max(0.0, start + t / speed - time.monotonic())):
                    return
                overtaken = coming and start + coming[0] / speed <= time.monotonic()
                # Where merely reading is slower than the recording, dropping every frame would not help.
                if overtaken and time.monotonic() - shown < 1:
                    continue
            if frame := decode():
                seen = follower.see(frame)
                start = time.monotonic() - t / speed if start is None else start
                yield seen
                shown = time.monotonic()


def _watch_camera(
    follower: Follower, settings: DepthSettings, stop: threading.Event
) -> Generator[list[Observation]]:
    camera, failing = Kinect(settings.camera_index), False
    while not stop.is_set():
        try:
            with closing(camera.shots()) as shots:
                for shot in shots:
                    if failing:
                        log.info("The camera is back.")
                    failing = False
                    yield follower.see(shot)
                    if stop.is_set():
                        return
        except CameraError as error:
            if not camera.has_worked:
                raise
            if not failing:
                log.warning("%s Trying again every %g s.", error, REOPEN_S)
            failing = True
            yield follower.interrupt()
            stop.wait(REOPEN_S)
