"""Playing at a source's own pace, and a camera that fails. depth_sdk_check.py tries the real SDK."""

import ctypes
import itertools
import json
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import depth_renderer as render
import numpy as np
import pytest

from ospace.perception.depth import bodytracker, kinect, live
from ospace.perception.depth.settings import DepthSettings
from ospace.records.errors import OspaceError

CALIBRATION = {
    "Cameras": [
        {
            "Purpose": "CALIBRATION_CameraPurposeDepth",
            "Intrinsics": {"ModelParameters": [0.5, 468 / 1024, 448 / 1024, 448 / 1024, *[0] * 10]},
        }
    ]
}
"""That of render.pinhole(640, 576)."""


def watch(source="kinect", stop=None, speed=1.0):
    return live.watch_depth(str(source), DepthSettings(), stop or threading.Event(), speed)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    frames = [(n / 20, {"ana": (2.5, n / 20 - 1, 1.57)}) for n in range(41)]
    return render.write_folder(tmp_path_factory.mktemp("depth") / "walk", frames, render.pinhole(160, 120))


def test_a_recording_takes_its_own_time_divided_by_the_speed(walk):
    started = time.monotonic()
    frames = list(watch(walk, speed=4))
    assert time.monotonic() - started >= 0.5
    assert frames[-1][0].y == pytest.approx(1, abs=0.1)


def test_a_slow_reader_gets_the_present_frame_and_not_the_next(walk):
    frames = watch(walk)
    next(frames)
    time.sleep(0.6)
    assert max(person.y for person in next(frames) if not person.withdrawn) > -0.5
    assert len(list(frames)) < 30


def test_stopping_ends_a_recording_in_the_middle_of_a_wait(walk):
    stop = threading.Event()
    frames = watch(walk, stop, speed=1e-6)
    next(frames)
    threading.Timer(0.05, stop.set).start()
    assert list(frames) == []


@pytest.fixture(scope="module")
def image():
    ((_, image, _, _),) = render.film([(0, {"ana": (2.5, 0, 3)})], render.pinhole(640, 576))
    return image


def capsule(cell, name):
    wrap = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    return wrap(("PyCapsule_New", ctypes.pythonapi))(ctypes.addressof(cell), name, None)


class FakeSdk:
    """pyk4a and its one device. get_capture meets `script` in turn: frame numbers, wait and unplug."""

    class K4AException(Exception):
        pass

    class K4ATimeoutException(K4AException):
        pass

    Config = dict
    ColorResolution = DepthMode = FPS = SimpleNamespace(OFF=0, NFOV_UNBINNED=2, FPS_15=1)
    calibration_raw = json.dumps({"CalibrationInformation": CALIBRATION})

    def __init__(self, image):
        self.image, self.script, self.counts, self.refuses = image, iter([]), iter([]), ""
        self.opened = self.is_running = False
        self._cell = ctypes.c_void_p(1234)
        self.calibration = SimpleNamespace(
            _calibration_handle=capsule(self._cell, b"pyk4a calibration handle")
        )

    def connected_device_count(self):
        return next(self.counts, 1)

    def PyK4A(self, config, device_id):
        return self

    def open(self):
        if self.opened or self.refuses == "open":
            raise self.K4AException
        self.opened = True

    def start(self):
        if self.refuses == "start":
            raise self.K4AException
        self.is_running = True

    def close(self):
        self.opened = self.is_running = False

    stop = close

    def get_capture(self, timeout):
        event = next(self.script, "wait")
        if isinstance(event, str):
            raise self.K4ATimeoutException if event == "wait" else self.K4AException
        handle = capsule(self._cell, b"pyk4a capture handle")
        return SimpleNamespace(depth=self.image, depth_timestamp_usec=event * 66_667, _capture_handle=handle)

    def get_imu_sample(self, timeout):
        raise self.K4ATimeoutException


@pytest.fixture
def sdk(monkeypatch, image):
    monkeypatch.setitem(sys.modules, "pyk4a", fake := FakeSdk(image))
    monkeypatch.setattr(live, "REOPEN_S", 0.01)
    monkeypatch.setattr(kinect, "SILENCE_S", 0.05)
    monkeypatch.setattr(bodytracker, "LIBRARY", "libk4abt-absent.so")
    return fake


def test_an_unplugged_camera_is_reported_once_and_reopened_with_new_ids(sdk, caplog):
    sdk.script, sdk.counts = iter([7, "wait", "unplug", 0, "wait"]), iter([1, 0, 0])
    frames = watch()
    seen = [[(person.id, person.withdrawn) for person in people] for people in itertools.islice(frames, 5)]
    assert seen == [[("1", False)], [("1", True)], [], [], [("2", False)]]
    assert caplog.text.count("Trying again") == caplog.text.count("without gestures") == 1
    frames.close()
    assert not sdk.opened


def test_a_stream_that_dies_without_an_error_is_noticed(sdk, caplog):
    sdk.script = iter([0])
    _, (gone,) = itertools.islice(watch(), 2)
    assert gone.withdrawn
    assert "gone silent" in caplog.text


def test_frames_that_queued_up_in_the_sdk_are_dropped(sdk):
    sdk.script = iter([0, 1, 2, "wait", 3, "wait"])
    assert [round(shot.t * 15) for shot in itertools.islice(kinect.Kinect(0).shots(), 2)] == [2, 3]


@pytest.mark.parametrize(
    ("fault", "advice"), [("absent", "USB 3 port"), ("open", "udev"), ("start", "OpenGL")]
)
def test_a_camera_that_never_worked_says_what_to_change(sdk, fault, advice):
    sdk.refuses, sdk.counts = fault, iter([int(fault != "absent")])
    with pytest.raises(OspaceError, match=advice):
        next(watch())
    assert not sdk.opened


def test_a_missing_sdk_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyk4a", None)
    with pytest.raises(OspaceError, match=r"ospace\[camera\]"):
        next(watch())


BODY_TRACKER = """
#include <stdint.h>
typedef struct { int orientation, mode; int32_t gpu; const char *model; } configuration;
typedef struct { float position[3], orientation[4]; int confidence; } joint;
int queued, unreleased, destroyed, broken;
int k4abt_tracker_create(void **calibration, configuration c, void **tracker) {
    *tracker = &queued;
    return *calibration != (void *)1234 || c.orientation || c.mode || c.gpu || c.model;
}
int k4abt_tracker_enqueue_capture(int *tracker, void *capture, int32_t ms) {
    ++*tracker;
    return capture != (void *)1234;
}
int k4abt_tracker_pop_result(int *tracker, void **frame, int32_t ms) {
    if (broken) return 1;
    if (!*tracker) return 2;
    --*tracker, ++unreleased, *frame = &unreleased;
    return 0;
}
uint32_t k4abt_frame_get_num_bodies(void *frame) { return 1; }
int k4abt_frame_get_body_skeleton(void *frame, uint32_t index, joint *joints) {
    for (int j = 0; j < 32; j++) joints[j] = (joint){{j, -700, 2600}, {1, 0, 0, 0}, j == 9 ? 0 : 2};
    return 0;
}
void k4abt_frame_release(int *frame) { --*frame; }
void k4abt_tracker_shutdown(void *tracker) {}
void k4abt_tracker_destroy(void *tracker) { destroyed++; }
"""


def test_skeletons_come_from_a_library_with_the_body_trackers_interface(
    sdk, program, tmp_path, monkeypatch, caplog
):
    path = tmp_path / "libk4abt.so"
    subprocess.run(
        [program("cc"), "-shared", "-fPIC", "-xc", "-", "-o", path], input=BODY_TRACKER, text=True, check=True
    )
    monkeypatch.setattr(bodytracker, "LIBRARY", str(path))
    library = ctypes.CDLL(str(path))
    sdk.script = iter([0, "wait", 1, "wait", 2, "wait"])
    frames = watch()
    (first,), (second,) = next(frames), next(frames)
    assert (first.joints, second.id, second.joints[9]) == (None, first.id, None)
    assert np.linalg.norm(second.joints[31]) == pytest.approx(np.linalg.norm([0.031, 0.7, 2.6]))
    assert second.joints[31][0] == pytest.approx(0.031, abs=0.02)

    ctypes.c_int.in_dll(library, "broken").value = 1
    (third,) = next(frames)
    assert (third.id, third.joints) == (first.id, None)
    assert "without gestures" in caplog.text
    frames.close()
    assert [ctypes.c_int.in_dll(library, name).value for name in ("unreleased", "destroyed")] == [0, 1]
