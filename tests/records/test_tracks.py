import math

import numpy as np
import pandas as pd
import pytest

from ospace.records.errors import InputError
from ospace.records.groups import Groups, read_groups
from ospace.records.layout import Layout
from ospace.records.tracks import Tracks, read_tracks


def walk(people=3, frames=40, period=0.25):
    """People 0.8 m apart, walking north-east at 1.2 m/s."""
    rows = [
        (k * period, f"p{i}", 0.8 * i + 0.85 * k * period, 0.85 * k * period, math.pi / 4)
        for k in range(frames)
        for i in range(people)
    ]
    return pd.DataFrame(rows, columns=["t", "id", "x", "y", "heading"])


def rows(*values):
    return pd.DataFrame(values, columns=["t", "id", "x", "y"])


def test_rows_in_any_order_or_repeated_make_the_same_frames():
    clean = walk()
    tracks = read_tracks(pd.concat([clean, clean.head(5)]).sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(tracks.to_frame(), clean)
    frame = list(tracks.frames())[4]
    assert (len(tracks), frame.t, frame.ids) == (40, 1.0, ["p0", "p1", "p2"])
    assert frame.xy[1] == pytest.approx([1.65, 0.85])
    assert not frame.age.any() and np.isnan(frame.height).all()


def test_tracks_survive_frames_and_files(tmp_path):
    clean = walk()
    clean.loc[3, "heading"] = None
    Tracks.from_frames(read_tracks(clean).frames()).write(tmp_path / "tracks.csv")
    pd.testing.assert_frame_equal(read_tracks(tmp_path / "tracks.csv").to_frame(), clean)


def test_until_keeps_only_the_people_seen_by_then():
    tracks = read_tracks(rows((0, "b", 0, 0), (0.5, "b", 0, 0), (1, "a", 1, 0), (1, "b", 0, 0))).until(0.5)
    assert (tracks.ids, tracks.times.tolist()) == (["b"], [0, 0.5])
    assert list(tracks.until(-1).frames()) == []


UNDECLARED = {
    "mm": (lambda f: f.assign(x=f.x * 1000, y=f.y * 1000), Layout(unit="mm"), "--unit"),
    "cm": (lambda f: f.assign(x=f.x * 100, y=f.y * 100), Layout(unit="cm"), "--unit"),
    "degrees": (lambda f: f.assign(heading=45), Layout(angles="degrees"), "--angles"),
    "frame numbers": (lambda f: f.assign(t=f.t * 24), Layout(fps=24), "--fps"),
    "every frame": (lambda f: f.assign(t=f.t * 4), Layout(fps=4), "--fps"),
    "milliseconds": (lambda f: f.assign(t=f.t * 1000), Layout(fps=1000), "--fps"),
    "other names": (
        lambda f: f.rename(columns={"id": "tag"}),
        Layout(columns={"id": "tag"}),
        "--columns id=",
    ),
}


@pytest.mark.parametrize(("change", "layout", "option"), UNDECLARED.values(), ids=list(UNDECLARED))
def test_other_units_are_refused_until_declared_and_then_converted(change, layout, option):
    with pytest.raises(InputError, match=option):
        read_tracks(change(walk()))
    pd.testing.assert_frame_equal(read_tracks(change(walk()), layout).to_frame(), walk())


def test_a_compass_has_north_along_y_and_turns_clockwise():
    table = walk(4, 1).assign(heading=[0, 90, 135, 315])
    heading = read_tracks(table, Layout(angles="compass")).heading
    assert heading == pytest.approx([math.pi / 2, 0, -math.pi / 4, 3 * math.pi / 4])


@pytest.mark.parametrize(
    ("table", "layout", "message"),
    [
        (rows((0, "a", 0, 0), (0, "a", 3, 0)), None, "row 2: 'a' is in two places at t=0"),
        (rows((0, "a", 0, None)), None, "row 1: only one of x and y"),
        (rows((0, "a", 1e30, 0)), None, "row 1: this position"),
        (rows((0, "a", 0, 0), (0, "", 1, 0)), None, "row 2: An id has 1 to 64"),
        (rows((0, "a" * 65, 0, 0)), None, "row 1: An id has 1 to 64"),
        (rows((0, "a\x1b[2J", 0, 0)), None, "control character"),
        (rows((1.7e12, "a", 0, 0)), None, "--fps 1000"),
        (rows((0, "a", 48.13711, 11.5754), (0, "b", 48.13712, 11.5754)), None, "Latitude"),
        (walk(), Layout(unit="mm"), "Check --unit"),
        (walk(1).assign(x=lambda f: f.x * 100), None, "people move at"),
        (walk().assign(height=175), None, "height is not in metres"),
        (walk().assign(heading=lambda f: f.t % 6), Layout(angles="degrees"), "as radians do"),
        (walk(1, 5).assign(frame=range(5)), Layout(columns={"t": "frame"}), "t counts frames"),
        (walk(), Layout(columns={"z": "x"}), "no 'z' to set"),
        (walk(10_001, 1), None, "limit of 10,000"),
    ],
)
def test_what_cannot_be_is_refused_with_its_cause(table, layout, message):
    with pytest.raises(InputError, match=message):
        read_tracks(table, layout)


@pytest.mark.parametrize(
    "table",
    [
        walk(period=1),
        walk(period=5),
        walk(period=1).assign(x=lambda f: f.x - f.y, y=0),
        walk().assign(x=lambda f: f.x + 691_000, y=lambda f: f.y + 5_334_000),
        walk(2).assign(y=lambda f: f.y + 80 * (f.id == "p1")),
        walk(1, 400, 1 / 60).assign(x=np.random.default_rng(0).normal(0, 0.3, 400)),
        walk(10_000, 1),
    ],
    ids=["1 Hz", "one frame in 5 s", "standing still", "map grid", "far apart", "jitter", "at the limit"],
)
def test_unusual_but_true_tracks_are_taken_as_they_are(table):
    assert read_tracks(table).xy.tolist() == table[["x", "y"]].to_numpy().tolist()


def test_a_heading_under_another_name_is_pointed_out(caplog):
    assert np.isnan(read_tracks(walk().rename(columns={"heading": "Yaw"})).heading).all()
    assert "'Yaw'" in caplog.text


def test_a_row_with_no_position_is_left_out_and_reported(caplog):
    assert read_tracks(rows((0, "a", 0, 0), (0, "b", None, None))).ids == ["a"]
    assert "no position" in caplog.text


@pytest.mark.parametrize("name", ["standing/salsa_poster", "standing/cocktail_party", "walking/zara01"])
def test_real_tracks_in_other_units_are_noticed(data, name):
    table = read_tracks(data / name / "tracks.csv").until(600).to_frame()
    for change in ({"x": table.x * 100, "y": table.y * 100}, {"t": (table.t * 30).round()}):
        with pytest.raises(InputError, match=r"--unit|--fps"):
            read_tracks(table.assign(**change))


def test_every_real_recording_is_plausible_and_synchronous(data):
    paths = sorted(data.glob("*/*/tracks.csv"))
    assert paths
    for path in paths:
        assert len(read_tracks(path)) == pd.read_csv(path)["t"].nunique()


@pytest.mark.parametrize("offset", [0, 0.02])
def test_someone_missing_from_a_sweep_is_absent(offset):
    table = walk().drop(index=[31, 34, 61])
    frames = list(read_tracks(table.assign(t=table.t + table.index % 3 * offset)).frames())
    assert [frame.ids for frame in frames] == [list(part.id) for _, part in table.groupby("t")]


@pytest.mark.parametrize("spread", [0.01, 0.24])
@pytest.mark.parametrize("people", [2, 7, 300])
def test_people_on_their_own_clocks_make_the_frames_of_the_clean_file(people, spread):
    clean = walk(people)
    offsets = np.random.default_rng(0).permutation(np.linspace(0, spread * (1 - 1 / people), people))
    tracks = read_tracks(clean.assign(t=clean.t + np.tile(offsets, 40)))
    for frame, expected in zip(tracks.frames(), read_tracks(clean).frames(), strict=True):
        assert (frame.ids, frame.xy.tolist()) == (expected.ids, expected.xy.tolist())
        assert frame.age == pytest.approx(offsets.max() - offsets)


def test_a_slow_tag_is_held_between_its_own_rows_but_not_through_an_absence():
    fast = [(k / 10, "fast", 0, 0) for k in range(400)]
    slow = [(t + 0.05, "slow", 1, t / 100) for t in (2, 4, 6, 8, 30, 32, 34)]
    frames = list(read_tracks(rows(*fast, *slow)).frames())
    seen = {int(frame.t) for frame in frames if "slow" in frame.ids and frame.t % 1 > 0.5}
    assert seen == {*range(2, 12), *range(30, 34)}
    frame = next(frame for frame in frames if frame.t == 5.5)
    assert (frame.xy[1, 1], frame.age[1]) == pytest.approx((0.04, 1.45))


def test_rows_at_random_instants_cost_a_bounded_number_of_poses_each():
    random = np.random.default_rng(0)
    person = random.integers(2000, size=40_000)
    table = pd.DataFrame({"t": random.uniform(0, 20, len(person)), "id": person, "x": person, "y": 0})
    sizes = [len(frame.ids) for frame in read_tracks(table).frames()]
    assert sum(sizes) < 10 * len(table)
    assert np.median(sizes) > 1600  # about a tenth are before their first row or past their last


def test_groups_have_a_row_for_each_row_of_the_tracks_with_its_own_time(tmp_path):
    table = walk(frames=6).assign(t=lambda f: f.t + f.index % 3 / 16)
    tracks = read_tracks(table)
    Groups.of(tracks, [{}, *[{7: ["p0", "p2"]}] * 5]).write(tmp_path / "groups.csv")
    written = pd.read_csv(tmp_path / "groups.csv", dtype={"group": str}, keep_default_na=False)
    pd.testing.assert_frame_equal(written[["t", "id"]], table[["t", "id"]])
    assert written.group.tolist() == [""] * 3 + ["7", "", "7"] * 5
    assert list(read_groups(tmp_path / "groups.csv").frames())[1] == (0.375, {"p0": "7", "p1": "", "p2": "7"})


def test_the_ways_to_write_no_group_all_mean_alone(tmp_path):
    (path := tmp_path / "groups.csv").write_text("t,id,group\n1,NA,NA\n1,b,NA\n0,c,0\n1,d,nan\n1,e\n")
    frames = [(0, {"c": "0"}), (1, {"NA": "", "b": "", "d": "", "e": ""})]
    assert list(read_groups(path).frames()) == frames
    assert list(Groups.from_frames(frames).frames()) == frames


def test_one_person_in_two_groups_is_refused():
    with pytest.raises(InputError, match="row 2: 'a' is in two groups"):
        read_groups(pd.DataFrame({"t": 0, "id": "a", "group": [1, 2]}))
