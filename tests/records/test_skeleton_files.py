import json

import numpy as np
import pytest
from mime import act, write_k4abt

from ospace.records.errors import InputError
from ospace.records.skeletons import as_joints, read_k4abt, read_skeletons

HEAD, REST = ["0.5", "0.25", "2"], ["0.75", "1", "2.5"]
LINE = ",".join(["30", *(HEAD + REST * 14) * 2])
BODY = [[10, -800, 2000], *[[10, 800, 2000]] * 31]


def saved(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def tracked(*frames):
    listed = [
        {"timestamp_usec": t, "bodies": [{"body_id": name, "joint_positions": body} for name, body in bodies]}
        for t, bodies in frames
    ]
    return json.dumps({"frames": listed})


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"\ufeff{LINE}\r\n\r\n",
        f"{LINE},\n,,,\n",
        LINE.replace(",", ", "),
        LINE.replace(",", "\t"),
        LINE.replace(",", ";").replace(".", ","),
    ],
)
def test_an_sbu_line_becomes_metres_with_y_down_however_it_was_saved(tmp_path, text):
    (frame,) = read_skeletons(saved(tmp_path, "a.txt", text))
    assert frame.t == 2.0
    assert frame.bodies["2"][:2] == pytest.approx(np.array([[0, -0.48, 2.56], [0.64, 0.96, 3.2]]))


def test_sbu_thighs_are_as_long_as_its_notes_say(data):
    frames = read_skeletons(data / "skeletons/sbu/s01s02/05/001/skeleton_pos.txt")
    thighs = [np.linalg.norm(body[9] - body[10]) for frame in frames for body in frame.bodies.values()]
    assert np.median(thighs) == pytest.approx(0.43, abs=0.06)


def test_a_duet_person_of_zeros_is_out_of_sight(tmp_path):
    body = [str(value) for joint in BODY for value in joint]
    lines = [",".join(["7", *body, *other, ""]) for other in (body, ["0"] * 96)]
    first, second = read_skeletons(saved(tmp_path, "a.csv", "\n".join(lines)))
    assert (list(first.bodies), list(second.bodies), second.t) == (["1", "2"], ["1"], 1 / 30)
    assert first.bodies["1"][0] == pytest.approx([0.01, -0.8, 2])


@pytest.mark.parametrize("hidden", [None, float("nan"), 0])
def test_the_body_trackers_json_keeps_its_ids_times_and_all_32_joints(tmp_path, hidden):
    text = tracked((500_000, []), (533_333, [(7, [*BODY[:31], [hidden] * 3])]))
    empty, frame = read_k4abt(saved(tmp_path, "a.json", text))
    assert (empty.t, empty.bodies, frame.t) == (0.5, {}, 0.533333)
    assert frame.bodies["7"][0] == pytest.approx([0.01, -0.8, 2])
    assert np.isnan(frame.bodies["7"]).any(1).tolist() == [False] * 31 + [True]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "", "no frames"),
        ("a.txt", f"{LINE}\n{LINE[:40]}", "line 2: sbu has 91"),
        ("a.txt", f"Take 1\n{LINE}", "no title"),
        ("a.txt", LINE.replace("30", "frame"), "line 1: 'frame' is not a number"),
        ("a.txt", f"{LINE}\n{LINE}", "frame 2: its time"),
        ("a.txt", LINE.encode("utf-16"), "UTF-8"),
        ("a.dat", LINE, "--format"),
        ("a.json", tracked((0, [(1, BODY)]))[:-9], "truncated"),
        ("a.json", tracked((0, [(1, BODY[:26])])), "26 joints"),
        ("a.json", tracked((0, [(1, BODY), (1, BODY)])), "twice"),
        ("a.json", tracked((0, [("x" * 65, BODY)])), "64 characters"),
        ("a.json", tracked((0, [(1, (np.array(BODY) / 1000).tolist())])), "unit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_skeletons(saved(tmp_path, name, text))


def test_a_fed_joint_is_hidden_when_null_or_without_confidence():
    joints = as_joints([None, [1, None, 2], [1, 1, 2, 0], [1, 1, 2, 1], *[[1, 0, 2]] * 11])
    assert np.isnan(joints).all(1).tolist() == [True] * 3 + [False] * 12


@pytest.mark.parametrize(
    ("joints", "cause"),
    [([[1, 1, 2]] * 17, "not 17"), ([[1, 2]] * 15, "x, y, z"), ([], "x, y, z"), (BODY, "in metres")],
)
def test_a_fed_skeleton_of_another_shape_or_unit_is_refused(joints, cause):
    with pytest.raises(InputError, match=cause):
        as_joints(joints)


def test_a_body_id_that_would_drive_a_terminal_is_refused(tmp_path):
    path = write_k4abt(tmp_path / "a.json", *act("none"), name=lambda t, person: f"\x1b[2J{person}")
    with pytest.raises(InputError, match=r"frame 1: .*control character"):
        read_k4abt(path)
