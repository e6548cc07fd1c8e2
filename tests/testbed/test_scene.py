import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from ospace.records.errors import InputError
from ospace.records.tracks import read_tracks
from ospace.testbed.scene import generate


def table(scene):
    """Each row's group, place and speed, and its group's centre."""
    rows = scene.tracks.to_frame().assign(group=scene.groups.to_frame().group)
    steps = rows.groupby("id")[["t", "x", "y"]].diff()
    centres = rows.groupby(["t", "group"])[["x", "y"]].transform("mean")
    return rows.assign(
        speed=np.hypot(steps.x, steps.y) / steps.t,
        course=np.arctan2(steps.y, steps.x),
        radius=np.hypot(centres.x - rows.x, centres.y - rows.y),
        inward=np.arctan2(centres.y - rows.y, centres.x - rows.x),
    )


def test_a_seed_gives_one_scene_and_another_seed_another():
    first, again, other = (table(generate(8, 0.2, seed=seed)) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


@pytest.mark.parametrize(("people", "size"), [(1, 3), (30, 50), (40, 8)])
def test_people_stay_on_the_floor_and_never_walk_through_each_other(people, size):
    scene = generate(people, 1, size, seed=3, moving_share=0.5)
    assert len(read_tracks(scene.tracks.to_frame())) == 300
    assert 0 <= scene.tracks.xy.min() <= scene.tracks.xy.max() <= size
    assert min(pdist(frame.xy).min(initial=1) for frame in scene.tracks.frames()) > 0.4
    assert table(scene).speed.max() < 3.5


def test_standing_groups_ring_an_o_space_and_face_it_loosely():
    rows = table(generate(30, 2, seed=4, moving_share=0)).query("group != ''")
    assert rows.speed.median() < 0.15
    assert 0.3 < rows.radius.quantile(0.05) < rows.radius.quantile(0.95) < 1.3
    assert 0.7 < np.cos(rows.heading - rows.inward).mean() < 0.97


def test_moving_groups_walk_abreast_and_face_their_way():
    rows = table(generate(30, 2, 50, seed=5, moving_share=1)).query("group != ''")
    walking = rows.query("speed > 0.5")
    assert len(walking) > 0.8 * len(rows)
    assert np.cos(walking.heading - walking.course).median() > 0.95
    pairs = walking[walking.groupby(["t", "group"]).id.transform("size") == 2]
    assert np.abs(np.sin(pairs.inward - pairs.course)).median() > math.sin(math.radians(65))


def test_those_who_wait_for_the_rest_are_already_a_group():
    rows = table(generate(30, 3, 50, seed=6, moving_share=1)).query("group != ''")
    sizes = rows.groupby(["group", "t"]).size()
    assert sizes.min() == 2
    assert (sizes.groupby("group").first() < sizes.groupby("group").max()).any()


@pytest.mark.parametrize("seed", range(4))
def test_half_a_minute_starts_with_groups_and_sees_them_change(seed):
    frames = [frame for _, frame in generate(12, 0.5, seed=seed).groups.frames()]
    assert len(set(frames[0].values()) - {""}) >= 2
    assert frames[0] != frames[-1]


@pytest.mark.parametrize(
    "options",
    [{"people": 0}, {"people": 10_001}, {"minutes": math.nan}, {"minutes": 1e9}, {"size": 2}, {"seed": -1}],
    ids=str,
)
def test_an_impossible_scene_is_refused_at_once(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        generate(**options)
