import asyncio
from math import cos, pi, sin

import pytest
from live import LiveSite, until
from scripted import circle

from ospace.agent import Agent
from ospace.identity.certificate import Role
from ospace.records.errors import InputError

POSES = circle(["ana", "bo", "guest"], 3, 2)


async def test_two_trackers_that_see_the_same_people_make_them_once():
    async with LiveSite(speed=2) as site:
        ana, bo, desk = await site.agent("ana"), await site.agent("bo", tag="east/2"), await site.observer()
        east, west = await site.agent("east", Role.PROVIDER), await site.agent("west", Role.PROVIDER)

        def sense():
            ana.observe(**POSES["ana"])
            for number, pose in enumerate(POSES.values(), 1):
                east.observe(id=str(number), **pose)
                west.observe(id=f"w{number}", **pose | {"x": pose["x"] + 0.1})

        def settled():
            members = ana.situation.members
            named = len(members) == 3 and {"ana", "bo"} < set(members) and bo.situation.members == members
            return named and len(desk.picture().people) == 3 and len(desk.explain("ana", "bo")) == 2

        await until(settled, meanwhile=sense)


async def test_a_camera_places_itself_from_an_agents_walk_and_then_names_it():
    async with LiveSite(speed=3) as site:
        ana, wall = await site.agent("ana"), await site.agent("wall", Role.PROVIDER)
        wall.node.use_camera()

        def walk():
            x, y = 3 + 1.5 * cos(ana.now() / 2), 4 + 1.5 * sin(ana.now() / 2)
            ana.observe(x=x, y=y)
            wall.observe(id="1", x=y - 1, y=4 - x)

        await until(lambda: "ana" in wall.node.people, meanwhile=walk)
        placement = wall.node.placement
        assert (placement.x, placement.y, placement.heading) == pytest.approx((4, 1, pi / 2), abs=0.3)


async def test_a_large_crowd_travels_in_parts_that_fit():
    async with LiveSite(speed=2) as site:
        desk, wall = await site.observer(), await site.agent("wall", Role.PROVIDER)
        groups = [[f"{'x' * 50}{cell}{n}" for n in "abc"] for cell in range(50)]

        def sense():
            for cell, group in enumerate(groups):
                for name, pose in circle(group, 5 * (cell % 8), 5 * (cell // 8)).items():
                    wall.observe(id=name, **pose)

        def complete():
            picture = desk.picture()
            shown = sorted(list(each.members) for each in picture.situations)
            everyone = {each.id for each in picture.people}.union(*shown)
            assert everyone <= set().union(*groups), "someone is shown before their name has arrived"
            return shown == sorted(groups)

        await until(complete, meanwhile=sense)
        assert not desk.dropped["junk"]


async def test_a_provider_has_no_pose_of_its_own():
    async with LiveSite() as site:
        with pytest.raises(InputError, match="provider"):
            (await site.agent("wall", Role.PROVIDER)).observe(x=1.0, y=1.0)


async def test_a_person_whom_their_own_camera_does_not_know_is_told_so(data, monkeypatch, caplog):
    monkeypatch.setattr("ospace.agent.sources.TAG_PATIENCE", 0.1)
    async with LiveSite() as site:
        ana = await site.agent("ana")
        site.callback(asyncio.create_task(ana.follow(str(data / "depth" / "classroom_queue"))).cancel)
        await until(lambda: "no position for 'ana'" in caplog.text, timeout=10)


async def test_a_claim_in_the_feed_takes_a_track_and_lapses_when_the_camera_restarts():
    async with LiveSite(speed=2) as site:
        ana = await site.agent("ana")

        async def camera_shows(names):
            async with Agent(site.site.certify("wall", Role.PROVIDER), site.settings) as wall:
                wall.node.use_camera()

                def sense():
                    assert "ana" in names or "ana" not in wall.node.people
                    for track, pose in circle(["1", "2"]).items():
                        wall.observe(id=track, **pose)

                await until(
                    lambda: wall.now() > 4 and sorted(wall.node.people) == names, meanwhile=sense, timeout=15
                )

        ana.observe(claim="wall/1")
        await camera_shows(["ana", "wall/2"])
        await camera_shows(["wall/1", "wall/2"])
