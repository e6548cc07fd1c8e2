"""Reading .mkv files, folders of PNGs and the body tracker's JSON."""

import json
import math
import os
import subprocess
import sys
import threading
from pathlib import Path

import depth_renderer as render
import numpy as np
import pytest

from ospace.perception.depth.calibration import Calibration
from ospace.perception.depth.images import read_folder, read_mkv
from ospace.perception.depth.live import watch_depth
from ospace.perception.depth.recording import is_depth_source, track_recording
from ospace.perception.depth.settings import DepthSettings
from ospace.records.errors import InputError


@pytest.fixture
def folder(tmp_path):
    frames = [(n / 10, {"ana": (2.5, n / 10, math.pi / 2)}) for n in range(3)]
    return render.write_folder(tmp_path / "walk", frames, render.pinhole(160, 120))


@pytest.fixture
def mkv(data):
    return data / "kinect" / "recording.mkv"


def describe(folder, **changes):
    path = folder / "camera.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_real_recording_matches_its_published_values_and_holds_nobody(mkv):
    (shot,) = (decode() for _, decode in read_mkv(mkv))
    lens = shot.lens
    assert shot.depth.shape == (576, 640)
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((504.6, 504.7, 332.8, 348.8), abs=0.05)
    down = np.array([-0.22, 9.69, -1.85])
    np.testing.assert_allclose(-shot.up, down / np.linalg.norm(down), atol=0.002)
    assert [frame.ids for frame in track_recording(mkv)] == [[]]


def test_a_person_put_into_the_real_recording_is_found_through_its_lens(mkv, tmp_path):
    (shot,) = (decode() for _, decode in read_mkv(mkv))
    k1, k2, p1, p2, k3, k4, k5, k6 = shot.lens.distortion
    lens = {"width": 640, "height": 576, "fx": 504.6, "fy": 504.7, "cx": 332.8, "cy": 348.8}
    camera = render.Camera(lens | {"distortion": [k1, k2, p1, p2, k3, k4, k5, k6]}, z=0.9, tilt=-0.188)
    ((_, image, _, _),) = render.film([(0, {"ana": (2.8, 1.2, 3)})], camera)
    path = tmp_path / "ana.mkv"
    path.write_bytes(mkv.read_bytes().replace(shot.depth.tobytes(), image.astype(">u2").tobytes()))
    (frame,) = track_recording(path)
    np.testing.assert_allclose(frame.xy, [[2.8, 1.2]], atol=0.1)


def test_a_recording_cut_after_its_depth_frame_gives_that_frame(mkv, tmp_path):
    path = tmp_path / "cut.mkv"
    path.write_bytes(mkv.read_bytes()[:-400_000])
    ((_, whole),), ((_, cut),) = read_mkv(mkv), read_mkv(path)
    np.testing.assert_array_equal(cut().depth, whole().depth)


@pytest.mark.parametrize("size", [0, 100, 6000, 500_000])
def test_a_recording_cut_before_any_depth_is_refused(mkv, tmp_path, size):
    path = tmp_path / "cut.mkv"
    path.write_bytes(mkv.read_bytes()[:size])
    with pytest.raises(InputError, match=r"cut\.mkv"):
        list(track_recording(path))


def test_an_accelerometer_that_is_being_shaken_is_not_believed(data):
    calibration = Calibration((data / "kinect" / "calibration.json").read_bytes(), 640, 576)
    assert calibration.up([0, 0, -9.8]) is not None
    assert calibration.up([8, 0, -9.8]) is None


def test_our_calls_agree_with_the_real_sdk(mkv):
    python = os.environ.get("OSPACE_K4A_PYTHON")
    if not python:
        pytest.skip("needs the camera's SDK: set OSPACE_K4A_PYTHON (see docs/kinect.md)")
    script = Path(render.__file__).with_name("depth_sdk_check.py")
    done = subprocess.run([python, script, mkv], capture_output=True, text=True)
    assert done.stdout == "Our calls agree with the SDK.\n", done.stderr


def test_a_folder_becomes_frames_with_times_places_and_heights(folder):
    frames = list(track_recording(folder))
    assert [frame.t for frame in frames] == pytest.approx([0, 0.1, 0.2])
    np.testing.assert_allclose(
        [frame.xy[0] for frame in frames], [(2.5, 0), (2.5, 0.1), (2.5, 0.2)], atol=0.08
    )
    assert all(1.4 < frame.height[0] < 2.05 for frame in frames)


def test_images_are_taken_in_the_order_of_their_numbers_in_the_stated_unit(folder):
    for image in (folder / "depth").iterdir():
        image.unlink()
    (folder / "depth").rmdir()
    for name, value in [("f10.PNG", 3), ("f9.png", 2), ("f1.png", 1), ("._f1.png", 0)]:
        render.write_png(folder / name, np.full((120, 160), 5000 * value, "u2"))
    describe(folder, depth_unit=0.0002)
    shots = [decode() for _, decode in read_folder(folder)]
    assert [shot.depth[0, 0] * shot.unit for shot in shots] == pytest.approx([1, 2, 3])


def test_a_last_image_that_was_cut_short_is_left_out_but_an_earlier_one_is_an_error(folder, caplog):
    last, middle = folder / "depth" / "000002.png", folder / "depth" / "000001.png"
    last.write_bytes(last.read_bytes()[:3000])
    assert len(list(track_recording(folder))) == 2
    assert "000002.png was cut short" in caplog.text
    middle.write_bytes(b"")
    with pytest.raises(InputError, match=r"000001\.png"):
        list(track_recording(folder))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"fps": None}, "frame rate"),
        ({"fx": 0}, "fx"),
        ({"cx": 0.5}, "in pixels"),
        ({"width": 320}, "160 by 120"),
        ({"depth_unit": "feet"}, "depth_unit"),
        ({"version": 2}, "newer ospace"),
    ],
)
def test_a_wrong_camera_file_is_refused_with_the_cause(folder, change, cause):
    describe(folder, **change)
    with pytest.raises(InputError, match=cause):
        list(track_recording(folder))


def test_a_colour_image_is_not_taken_for_depth(folder):
    render.write_png(folder / "depth" / "000000.png", np.zeros((120, 160, 3), "u1"), "rgb24")
    with pytest.raises(InputError, match="16-bit"):
        list(track_recording(folder))


def skeleton(x, y, heading, camera):
    """In the camera's millimetres. Joints that we do not read sit at the navel."""
    joints = np.tile([0, 0, 1.1], (32, 1))
    joints[[0, 2, 3, 26], 2] = 0.95, 1.3, 1.5, 1.6
    joints[[5, 18, 20]] = (0, 0.2, 1.45), (0, 0.1, 0.95), (0, 0.1, 0.08)
    joints[[12, 22, 24]] = joints[[5, 18, 20]] * [1, -1, 1]
    room = joints @ render.rotation(2, heading).T + [x, y, 0]
    return ((room - camera.origin) @ camera.to_room * 1000).tolist()


def test_skeletons_become_tracks_whatever_the_body_tracker_does_with_its_ids(tmp_path):
    camera, frames = render.pinhole(16, 12), []
    for n in range(20):
        poses = [(2, 1, -1.0), (2 + n / 20, -1, 0.0)][:: 1 if n < 10 else -1]
        bodies = [{"body_id": i, "joint_positions": skeleton(*pose, camera)} for i, pose in enumerate(poses)]
        frames.append({"timestamp_usec": n * 100_000, "bodies": bodies})
    path = tmp_path / "bodies.json"
    path.write_text(json.dumps({"frames": frames}))
    assert is_depth_source(str(path))
    *_, last = track_recording(path)
    assert last.ids == ["1", "2"]
    np.testing.assert_allclose(np.c_[last.xy, last.heading], [(2, 1, -1), (2.95, -1, 0)], atol=0.05)
    np.testing.assert_allclose(last.height, 1.76, atol=0.02)
    head = next(watch_depth(str(path), DepthSettings(), threading.Event()))[0].joints[26]
    assert head == pytest.approx([-1, 2.21 - 1.6, 2], abs=0.02)


@pytest.mark.parametrize(("beside", "ids"), [(0, ["1", "2"]), (1.5, ["1", "3"])])
def test_a_skeleton_keeps_its_id_while_another_stands_in_front_of_it(tmp_path, beside, ids):
    camera, frames = render.pinhole(16, 12), []
    for n in range(50):
        poses = [(2, beside, 0), (3, 0, 0)][: 1 if 10 < n < 40 else 2]
        bodies = [{"body_id": i, "joint_positions": skeleton(*pose, camera)} for i, pose in enumerate(poses)]
        frames.append({"timestamp_usec": n * 100_000, "bodies": bodies})
    (tmp_path / "bodies.json").write_text(json.dumps({"frames": frames}))
    assert list(track_recording(tmp_path / "bodies.json"))[-1].ids == ids


def test_depth_sources_are_told_from_feeds_and_tracks(folder, tmp_path):
    (tmp_path / "feed.json").write_text('{"x": 1, "y": 2}\n')
    assert all(map(is_depth_source, ["kinect", "party.MKV", str(folder), str(folder / "camera.json")]))
    others = [
        "-",
        "mqtt://broker/a.json",
        "tracks.csv",
        str(tmp_path),
        str(tmp_path / "feed.json"),
        "x" * 5000,
    ]
    assert not any(map(is_depth_source, others))


def test_asking_what_a_source_is_loads_no_heavy_library():
    code = "import sys, ospace.perception.depth.recording; print({'av', 'scipy'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True).stdout == "set()\n"
    )
