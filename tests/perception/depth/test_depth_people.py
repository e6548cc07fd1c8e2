"""From images to tracks: on the real recordings, and on rendered ones whose truth is known."""

import csv
import json
import math
import tracemalloc

import depth_renderer as render
import depth_shapes as shapes
import numpy as np
import pytest

from ospace.perception.depth.background import Background
from ospace.perception.depth.floor import Surfaces, find_floor
from ospace.perception.depth.follower import Follower
from ospace.perception.depth.images import read_folder
from ospace.perception.depth.lens import Lens, Pinhole, Shot
from ospace.perception.depth.recording import track_recording
from ospace.perception.depth.settings import DepthSettings
from ospace.records.errors import InputError

CAMERA = render.pinhole(160, 120)


def shots(frames, camera=CAMERA, **options):
    return [Shot(t, image, Lens(**camera.lens)) for t, image, _, _ in render.film(frames, camera, **options)]


def follow(shots, **settings):
    follower = Follower(DepthSettings(**settings))
    return [follower.see(shot) for shot in shots]


def nearest(people, x, y):
    return min((p for p in people if not p.withdrawn), key=lambda p: math.hypot(p.x - x, p.y - y))


def floor_in(camera, furniture=None, up=None):
    (shot,) = shots([(0, {})], camera, furniture=furniture)
    pinhole = Pinhole(shot.lens)
    return find_floor(Surfaces(pinhole.resample(shot), pinhole), up)


def test_five_real_people_side_by_side_are_found_in_one_frame(data):
    folder = data / "depth" / "five_people"
    (frame,) = track_recording(folder)
    with (folder / "people.csv").open() as file:
        backs = [(float(row["z"]), -float(row["x"])) for row in csv.DictReader(file)]
    order = np.argsort(-frame.xy[:, 1])
    np.testing.assert_allclose(frame.xy[order], backs, atol=0.25)
    np.testing.assert_allclose(frame.height[order], [1.77, 1.70, 1.76, 1.72, 1.78], atol=0.07)


def test_a_real_queue_is_counted_and_each_of_its_six_people_has_one_id(data):
    folder = data / "depth" / "classroom_queue"
    frames = list(track_recording(folder))
    with (folder / "counts.csv").open() as file:
        counts = [(int(row["count"]), len(frames[int(row["frame"])].ids)) for row in csv.DictReader(file)]
    assert np.mean([true == found for true, found in counts]) >= 0.9
    assert not any(found for true, found in counts if true == 0)
    assert len({name for frame in frames for name in frame.ids}) == 6


@pytest.mark.parametrize("name", ["five_people", "classroom_queue"])
def test_the_floor_of_a_real_room_matches_the_published_plane(data, name):
    *up, height = json.loads((data / "depth" / name / "camera.json").read_text())["floor_plane"]
    shot = next(read_folder(data / "depth" / name))[1]()
    pinhole = Pinhole(shot.lens)
    floor = find_floor(Surfaces(pinhole.resample(shot), pinhole))
    assert floor.height == pytest.approx(height, abs=0.07)
    assert floor.axes[2] @ up > math.cos(math.radians(2))


@pytest.mark.parametrize(("z", "tilt", "roll"), [(1.1, 0, 0), (2.2, 0.6, 0.3), (3.0, 1.1, -0.1)])
def test_the_floor_is_found_from_any_usual_mount(z, tilt, roll):
    camera = render.pinhole(160, 120, z=z, tilt=tilt, roll=roll)
    floor = floor_in(camera)
    assert floor.height == pytest.approx(z, abs=0.03)
    np.testing.assert_allclose(floor.axes[2], camera.to_room[2], atol=0.02)


def test_a_table_that_fills_most_of_the_view_is_not_the_floor():
    assert floor_in(CAMERA, [[shapes.box((1.5, 0, 0.75), (2.6, 3, 0.05))]]).height == pytest.approx(
        2.21, abs=0.04
    )


def test_the_accelerometer_finds_the_floor_for_a_camera_on_its_head():
    camera = render.pinhole(160, 120, roll=math.pi)
    assert floor_in(camera, up=camera.to_room[2]).height == pytest.approx(2.21, abs=0.03)


def test_a_camera_that_cannot_see_the_floor_says_so_and_can_be_told(caplog):
    camera = render.pinhole(160, 120, z=1.5, tilt=-0.1, reach=3.5)
    film = shots([(0, {"ana": (2.2, 0, 3)}), (1, {"ana": (2.2, 0, 3)})], camera)
    assert follow(film) == [[], []]
    assert caplog.text.count("sees no floor") == 1
    (ana,) = follow(film, camera_height=1.5, camera_tilt=-0.1)[-1]
    assert (ana.x, ana.y) == pytest.approx((2.2, 0), abs=0.1)


def test_a_given_height_overrides_that_of_the_floor_in_view(caplog):
    caplog.set_level("INFO")
    follow(shots([(0, {})]), camera_height=2.71)
    assert "2.71 m above the floor" in caplog.text


def test_a_close_group_is_placed_in_the_sites_frame_with_headings_and_heights():
    camera, bodies = render.pinhole(200, 150, x=10, y=5, heading=2.0), {}
    centre = complex(10, 5) + 2.6 * np.exp(2j)
    places = {name: centre + 0.4 * np.exp(1j * (2.7 + 2.1 * name)) for name in range(3)}
    poses = {name: (at.real, at.imag, np.angle(centre - at)) for name, at in places.items()}
    film = shots([(n / 10, poses) for n in range(20)], camera, bodies=bodies)
    people = follow(film, camera_x=10, camera_y=5, camera_heading=2.0)[-1]
    assert len(people) == 3
    for name, (x, y, heading) in poses.items():
        person = nearest(people, x, y)
        assert (person.x, person.y, person.height) == pytest.approx((x, y, bodies[name].height), abs=0.08)
        assert math.cos(person.heading - heading) > math.cos(math.radians(25))


@pytest.mark.parametrize("seed", range(6))
def test_a_room_full_of_furniture_holds_nobody(seed):
    rng = np.random.default_rng(seed)
    furniture = [shapes.furniture(rng, x, y) for x in (2.2, 3.8) for y in (-1.3, 0, 1.3)]
    assert not any(follow(shots([(n / 5, {}) for n in range(10)], furniture=furniture, seed=seed)))


@pytest.mark.parametrize("arrives", [0, 2])
def test_someone_who_stands_still_for_ten_minutes_keeps_one_id(arrives):
    empty, *still = shots([(0, {})] + [(0, {"ana": (2.5, 0.3, 2.0)})] * 7)
    film = (Shot(t, (still[t % 7] if t >= arrives else empty).depth, empty.lens) for t in range(0, 604, 2))
    assert {tuple((p.id, p.withdrawn) for p in people) for people in follow(film)[arrives // 2 :]} == {
        (("1", False),)
    }


def test_moved_furniture_joins_the_background_and_a_person_does_not():
    wall = np.full((12, 24), 4, "f4")
    room, background = wall.copy(), Background(wall)
    room[2:10, 2:10] = room[2:10, 14:22] = 2
    assert background.changed(room)[5, [5, 18]].all()
    for _ in range(200):
        background.learn(room, 0.5, on_people=lambda pixels: pixels % 24 >= 12)
    assert background.changed(room)[5, [5, 18]].tolist() == [False, True]


def test_a_walker_keeps_their_id_behind_a_board_and_is_withdrawn_on_leaving():
    board = [[shapes.box((2.2, 0, 1.1), (0.05, 0.7, 2.2))]]
    walk = [(t, {"ana": (3.0, t - 3.5, math.pi / 2)}) for t in np.arange(0, 8.5, 0.1)]
    frames = follow(shots(walk, furniture=board))
    assert not frames[35], "the board was meant to hide her"
    seen = [(person.id, person.withdrawn) for people in frames for person in people]
    assert set(seen[:-1]) == {("1", False)}
    assert seen[-1] == ("1", True)


def test_a_knocked_camera_finds_its_new_floor_and_starts_new_ids(caplog):
    frames, bodies = [(n / 4, {"ana": (2.5, 0, 3)}) for n in range(32)], {}
    knocked = render.pinhole(160, 120, tilt=0.4)
    people = follow(shots(frames[:4], bodies=bodies) + shots(frames[4:], knocked, bodies=bodies))
    (ana,) = people[-1]
    assert (ana.x, ana.height) == pytest.approx((2.5, bodies["ana"].height), abs=0.08)
    assert ana.id != people[0][0].id
    assert "has moved" in caplog.text


def test_blank_and_random_images_hold_nobody():
    (room,) = shots([(0, {})])
    noise = np.random.default_rng(0).integers(0, 2**16, (5, 120, 160), dtype="u2")
    images = [room.depth * 0, room.depth, room.depth, room.depth * 0, *noise]
    assert not any(follow(Shot(t, image, room.lens) for t, image in enumerate(images)))


def test_memory_does_not_grow_as_people_come_and_go():
    loop = shots([(n / 2, {"ana": (2.5, 0, 3)} if n > 3 else {}) for n in range(6)])
    follower, sizes, ids = Follower(DepthSettings()), [], 0
    tracemalloc.start()
    for number in range(240):
        ids += sum(p.withdrawn for p in follower.see(Shot(number / 2, loop[number % 6].depth, loop[0].lens)))
        if number % 120 == 119:
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert ids > 30
    assert sizes[1] - sizes[0] < 20_000


@pytest.mark.parametrize(
    "wrong", [{"camera_x": math.nan}, {"camera_height": 221}, {"camera_height": 2, "camera_tilt": 37}]
)
def test_a_setting_in_the_wrong_unit_is_refused(wrong):
    with pytest.raises(InputError, match=list(wrong)[-1]):
        DepthSettings(**wrong)
