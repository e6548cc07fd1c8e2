"""Checks our camera code against the real Azure Kinect SDK, with a recording standing in for the camera.

It runs in an environment of its own, which needs neither a camera nor ospace:

    python -m venv /tmp/k4a && /tmp/k4a/bin/pip install "numpy<2" pyk4a-bundle msgspec av
    /tmp/k4a/bin/python tests/support/depth_sdk_check.py RECORDING.mkv
"""

import ctypes
import sys
import tempfile
import types
from pathlib import Path

import numpy as np

sys.modules["ospace"] = types.ModuleType("ospace")
sys.modules["ospace"].__path__ = [str(Path(__file__).resolve().parents[2])]

from ospace.perception.depth import bodytracker, images, kinect  # noqa: E402

pyk4a = kinect.Kinect(0)._sdk  # imported our way, which must keep the SDK's log off standard output
DEPTH = pyk4a.CalibrationType.DEPTH


def loaded(name):
    """The very copy of a library that pyk4a has loaded."""
    mapped = (line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    return ctypes.CDLL(next(path for path in mapped if Path(path).name.startswith((f"{name}-", f"{name}."))))


def libk4a():
    sdk = loaded("libk4a")
    sdk.k4a_capture_get_depth_image.restype = ctypes.c_void_p
    return sdk


def check_reader(playback, capture, shot):
    np.testing.assert_array_equal(shot.depth, capture.depth)
    assert (
        round(shot.t * 1e6) + playback.configuration["start_timestamp_offset_usec"]
        == capture.depth_timestamp_usec
    )
    for pixel in [(320, 288), (20, 280), (620, 300), (200, 10), (450, 565)]:
        x, y, z = playback.calibration.convert_2d_to_3d(pixel, 1000, DEPTH)
        found = shot.lens.project(np.array([x / z]), np.array([y / z]))
        np.testing.assert_allclose(np.ravel(found), pixel, atol=0.01)
    rotation, _ = playback.calibration.get_extrinsic_parameters(pyk4a.CalibrationType.ACCEL, DEPTH)
    push = rotation @ playback.get_next_imu_sample()["acc_sample"]
    np.testing.assert_allclose(shot.up, push / np.linalg.norm(push), atol=1e-4)


def check_handles(playback, capture):
    """The body tracker is handed these two. libk4a takes the same types, and must accept them."""
    sdk = libk4a()
    image = ctypes.c_void_p(sdk.k4a_capture_get_depth_image(bodytracker.capture_handle(capture)))
    assert sdk.k4a_image_get_width_pixels(image) == 640
    sdk.k4a_image_release(image)
    point, valid = (ctypes.c_float * 3)(), ctypes.c_int()
    calibration = ctypes.c_void_p(bodytracker.calibration_pointer(playback.calibration))
    pixel = (ctypes.c_float * 2)(100, 200)
    sdk.k4a_calibration_2d_to_3d(calibration, pixel, ctypes.c_float(1000), 0, 0, point, ctypes.byref(valid))
    assert tuple(point) == playback.calibration.convert_2d_to_3d((100, 200), 1000, DEPTH)


def check_long_recording(playback, capture):
    """The SDK's own recorder writes 30 frames. Half of the file must still give the first of them."""
    sdk = libk4a()
    image = ctypes.c_void_p(sdk.k4a_capture_get_depth_image(bodytracker.capture_handle(capture)))
    config = pyk4a.Config(color_resolution=pyk4a.ColorResolution.OFF, synchronized_images_only=False)
    sdk.k4a_capture_set_color_image(bodytracker.capture_handle(capture), None)
    sdk.k4a_capture_set_ir_image(bodytracker.capture_handle(capture), None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.mkv"
        record = pyk4a.PyK4ARecord(path, config)
        record.create()
        # Without a device the recorder attaches no calibration, and pyk4a has no call for it.
        recorder = loaded("libk4arecord")
        handle = ctypes.c_void_p.from_address(bodytracker._pointer(record._handle, b"pyk4a record handle"))
        text = playback.calibration_raw.encode()
        assert not recorder.k4a_record_add_attachment(
            handle, b"calibration.json", text, ctypes.c_size_t(len(text))
        )
        for number in range(30):
            sdk.k4a_image_set_device_timestamp_usec(image, ctypes.c_uint64(100_000 * number))
            record.write_capture(capture)
        record.close()
        np.testing.assert_allclose([t for t, _ in images.read_mkv(path)], np.arange(30) / 10)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        kept = [decode() for _, decode in images.read_mkv(path)]
        assert 13 <= len(kept) <= 15
        np.testing.assert_array_equal(kept[-1].depth, capture.depth)


def check_live_calls(path, shot):
    try:
        next(kinect.Kinect(pyk4a.connected_device_count()).shots())
        raise AssertionError("a camera that is not there was opened")
    except kinect.CameraError as error:
        assert "Plug it" in str(error)

    # pyk4a's Python layer runs as it is. Only its calls into the device are answered, from the recording.
    module, calls, succeeded, failed, timed_out = pyk4a.k4a_module, [], 0, 1, 2
    with pyk4a.PyK4APlayback(path) as playback:
        captures = [
            (failed, None),
            (timed_out, None),
            (succeeded, playback.get_next_capture()._capture_handle),
        ]
        samples = [(timed_out, None), (succeeded, playback.get_next_imu_sample())]
        answers = {
            "get_installed_count": lambda: 1,
            "open": lambda: (succeeded, object()),
            "get_raw_calibration": lambda: playback.calibration_raw,
            "get_calibration": lambda: (succeeded, playback.calibration._calibration_handle),
            "get_capture": captures.pop,
            "get_imu_sample": samples.pop,
        }
        for name in [name for name in dir(module) if name.startswith("device_")]:
            short = name.removeprefix("device_")
            answer = answers.get(short, lambda: succeeded)
            setattr(module, name, lambda *_, short=short, answer=answer: calls.append(short) or answer())
        shots = kinect.Kinect(0).shots()
        live = next(shots)
        np.testing.assert_array_equal(live.depth, shot.depth)
        np.testing.assert_allclose(live.up, shot.up)
        assert live.lens == shot.lens
        try:
            next(shots)
            raise AssertionError("a failed capture went unnoticed")
        except kinect.CameraError:
            assert calls[-3:] == ["stop_imu", "stop_cameras", "close"]


if __name__ == "__main__":
    recording = Path(sys.argv[1])
    ours = next(decode() for _, decode in images.read_mkv(recording))
    with pyk4a.PyK4APlayback(recording) as theirs:
        first = theirs.get_next_capture()
        check_reader(theirs, first, ours)
        check_handles(theirs, first)
        check_long_recording(theirs, first)
    check_live_calls(recording, ours)
    print("Our calls agree with the SDK.")
