"""Skeletons from Microsoft's body tracking SDK, through ctypes. Follows k4abt.h of version 1.1."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int32, c_uint32, c_void_p
from typing import Any

import numpy as np

from ...records.pose import Floats

LIBRARY = "k4abt.dll" if sys.platform == "win32" else "libk4abt.so.1.1"
SUCCEEDED, FAILED, TIMED_OUT = range(3)
SKELETON = np.dtype([("position", "f4", 3), ("orientation", "f4", 4), ("confidence", "i4")]), 32


class BodyTrackerError(Exception):
    pass


class _Configuration(ctypes.Structure):
    """All zeros is an upright camera, the system's usual GPU mode, the first GPU and the default model."""

    _fields_ = (("orientation", c_int32), ("mode", c_int32), ("gpu", c_int32), ("model_path", c_char_p))


_FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "k4abt_tracker_create": (c_int32, [c_void_p, _Configuration, POINTER(c_void_p)]),
    "k4abt_tracker_enqueue_capture": (c_int32, [c_void_p, c_void_p, c_int32]),
    "k4abt_tracker_pop_result": (c_int32, [c_void_p, POINTER(c_void_p), c_int32]),
    "k4abt_tracker_shutdown": (None, [c_void_p]),
    "k4abt_tracker_destroy": (None, [c_void_p]),
    "k4abt_frame_get_num_bodies": (c_uint32, [c_void_p]),
    "k4abt_frame_get_body_skeleton": (c_int32, [c_void_p, c_uint32, c_void_p]),
    "k4abt_frame_release": (None, [c_void_p]),
}


def _pointer(capsule: object, name: bytes) -> int:
    unwrap = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return unwrap(capsule, name)


def calibration_pointer(calibration: Any) -> int:
    """The address of the k4a_calibration_t in pyk4a's Calibration."""
    return _pointer(calibration._calibration_handle, b"pyk4a calibration handle")


def capture_handle(capture: Any) -> c_void_p:
    """The k4a_capture_t of a PyK4ACapture, whose capsule holds a pointer to the handle and not the handle."""
    return c_void_p.from_address(_pointer(capture._capture_handle, b"pyk4a capture handle"))


class BodyTracker:
    def __init__(self, calibration: Any) -> None:
        try:
            self._sdk = ctypes.CDLL(LIBRARY)
            for name, (result, arguments) in _FUNCTIONS.items():
                function = getattr(self._sdk, name)
                function.restype, function.argtypes = result, arguments
        except (OSError, AttributeError) as error:
            raise BodyTrackerError(f"The body tracking SDK ({LIBRARY}) is not installed.") from error
        self._handle, self._busy = c_void_p(), False
        if self._sdk.k4abt_tracker_create(
            calibration_pointer(calibration), _Configuration(), byref(self._handle)
        ):
            raise BodyTrackerError("The body tracker does not start: it needs a GPU, and CUDA on Linux.")

    def skeletons(self, capture: Any) -> Floats | None:
        """Hand in this capture, and return an earlier one's skeletons if they are ready. Never waits.

        Only one capture is in the tracker at a time, so a slow GPU gives fewer skeletons, not older ones.
        """
        frame = c_void_p()
        outcome = self._sdk.k4abt_tracker_pop_result(self._handle, byref(frame), 0)
        skeletons = self._read(frame) if outcome == SUCCEEDED else None
        if outcome == SUCCEEDED or (outcome == TIMED_OUT and not self._busy):
            outcome = self._sdk.k4abt_tracker_enqueue_capture(self._handle, capture_handle(capture), 0)
            self._busy = outcome == SUCCEEDED
        if outcome == FAILED:
            raise BodyTrackerError("The body tracker has failed.")
        return skeletons

    def close(self) -> None:
        self._sdk.k4abt_tracker_shutdown(self._handle)
        self._sdk.k4abt_tracker_destroy(self._handle)

    def _read(self, frame: c_void_p) -> Floats:
        joint, count = SKELETON
        bodies = np.zeros((self._sdk.k4abt_frame_get_num_bodies(frame), count), joint)
        for index, body in enumerate(bodies):
            self._sdk.k4abt_frame_get_body_skeleton(frame, index, body.ctypes.data)
        self._sdk.k4abt_frame_release(frame)
        return np.where(bodies["confidence"][..., None] > 0, bodies["position"].astype(float) / 1000, np.nan)
