"""A live Azure Kinect or Orbbec Femto, through pyk4a."""

import logging
import os
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any

from ...records.errors import OspaceError
from .bodytracker import BodyTracker, BodyTrackerError
from .calibration import Calibration
from .lens import Shot

log = logging.getLogger(__name__)

SILENCE_S = 3.0
"""A stream that gives no depth for this long has died."""


class CameraError(OspaceError):
    """The camera is missing, or has stopped. It may come back."""


class Kinect:
    def __init__(self, index: int) -> None:
        # The SDKs log to standard output, where our results go.
        os.environ.setdefault("K4A_ENABLE_LOG_TO_STDOUT", "0")
        os.environ.setdefault("K4ABT_ENABLE_LOG_TO_STDOUT", "0")
        try:
            self._sdk: Any = import_module("pyk4a")
        except ImportError as error:
            raise OspaceError(
                "A live camera needs its SDK and pyk4a. Install libk4a (for a Femto, Orbbec's K4A wrapper) "
                f"and then: pip install 'ospace[camera]'\nThe import said: {error}"
            ) from error
        self.has_worked = False
        self._index = index
        self._try_skeletons = True

    def shots(self) -> Generator[Shot]:
        """Open the camera, and yield its newest frame each time, until it fails with CameraError."""
        sdk = self._sdk
        with ExitStack() as cleanup:
            device = self._start(cleanup)
            try:
                yield from self._stream(device, cleanup)
            except sdk.K4AException as error:
                raise CameraError("The camera has stopped. Check its USB cable and its power.") from error

    def _start(self, cleanup: ExitStack) -> Any:
        """pyk4a's exceptions have no text, so the step that fails has to tell the cause."""
        sdk = self._sdk
        found = sdk.connected_device_count()
        if found <= self._index:
            raise CameraError(
                f"There is no camera {self._index}: {found} found. "
                "Plug it into a USB 3 port and into its power supply."
            )
        config = sdk.Config(
            color_resolution=sdk.ColorResolution.OFF,
            depth_mode=sdk.DepthMode.NFOV_UNBINNED,
            camera_fps=sdk.FPS.FPS_15,
            synchronized_images_only=False,
        )
        device = sdk.PyK4A(config, device_id=self._index)
        try:
            device.open()
        except sdk.K4AException as error:
            raise CameraError(
                "The camera is there but does not open. Close other programs that use it. On Linux, give "
                "yourself permission: put the SDK's udev rules in /etc/udev/rules.d and plug it in again."
            ) from error
        cleanup.callback(self._close, device)
        try:
            device.start()
        except sdk.K4AException as error:
            raise CameraError(
                "The camera opens but does not start. It needs USB 3, its power supply, libdepthengine and "
                "OpenGL 4.4: with no screen, set DISPLAY to a running X server."
            ) from error
        return device

    def _close(self, device: Any) -> None:
        with suppress(self._sdk.K4AException):
            (device.stop if device.is_running else device.close)()

    def _stream(self, device: Any, cleanup: ExitStack) -> Generator[Shot]:
        try:
            calibration = Calibration(device.calibration_raw.encode(), 640, 576)
        except ValueError as error:
            raise CameraError(
                f"The camera's calibration cannot be used: {error}. Update its firmware."
            ) from error
        bodies = self._body_tracker(device, cleanup)
        up, waiting_since = None, time.monotonic()
        while time.monotonic() - waiting_since < SILENCE_S:
            capture = self._newest(device.get_capture, 200)
            if sample := self._newest(device.get_imu_sample, 0):
                up = calibration.up(sample["acc_sample"])
            if capture is None or capture.depth is None:
                continue
            skeletons = None
            try:
                skeletons = bodies.skeletons(capture) if bodies else None
            except BodyTrackerError as error:
                log.warning("%s Going on from depth alone, without gestures.", error)
                bodies = None
            self.has_worked = True
            yield Shot(
                capture.depth_timestamp_usec / 1e6,
                capture.depth,
                calibration.lens,
                up=up,
                skeletons=skeletons,
            )
            waiting_since = time.monotonic()
        raise CameraError("The camera has gone silent. Check its USB cable and its power.")

    def _newest(self, get: Callable[[int], Any], timeout_ms: int) -> Any:
        """Empty one of the SDK's queues, so that a slow machine drops frames and does not lag."""
        newest = None
        with suppress(self._sdk.K4ATimeoutException):
            newest = get(timeout_ms)
            while True:
                newest = get(0)
        return newest

    def _body_tracker(self, device: Any, cleanup: ExitStack) -> BodyTracker | None:
        if not self._try_skeletons:
            return None
        try:
            bodies = BodyTracker(device.calibration)
        except BodyTrackerError as error:
            log.warning("%s Going on from depth alone, without gestures.", error)
            self._try_skeletons = False
            return None
        cleanup.callback(bodies.close)
        return bodies
