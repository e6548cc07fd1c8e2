"""A provider process replays rendered (synthetic) depth. OSPACE_ROUNDS=15 makes it ten minutes."""

import os
from math import atan2, dist, pi

import numpy as np
import pytest
from depth_renderer import pinhole, write_folder
from devices import Device
from live import LiveSite, until
from scripted import circle

from ospace.identity.certificate import Role

ROUNDS = int(os.environ.get("OSPACE_ROUNDS", 1))
SPEED, FPS, ROUND = 3, 5, 40
SPOTS = circle(["guest", "ana", "bo"], 2.6, 0)
TRIPS = {"bo": (8, (1.4, -3.5)), "guest": (24, (3.4, 4.5))}
"""When each walks out of view, and where to. They are back 11 s later."""


def poses(t):
    found = {}
    for name, spot in SPOTS.items():
        leaves, door = TRIPS.get(name, (np.inf, (0, 0)))
        gone = t % ROUND - leaves
        share = np.interp(gone, [0, 3.5, 7.5, 11], [0, 1, 1, 0])
        dx, dy = door[0] - spot["x"], door[1] - spot["y"]
        heading = spot["heading"] if share == 0 else atan2(dy, dx) + pi * (gone > 5)
        if share < 1:
            found[name] = spot["x"] + share * dx, spot["y"] + share * dy, heading
    return found


@pytest.mark.timeout(120 * ROUNDS)
async def test_agents_without_poses_claim_their_tracks_and_agree_through_exits_and_returns(tmp_path):
    frames = [(step / FPS, poses(step / FPS)) for step in range((ROUNDS * ROUND + 8) * FPS)]
    write_folder(tmp_path / "wall", frames, pinhole(192, 144))
    async with LiveSite(speed=SPEED) as site:
        site.site.certify("wall", Role.PROVIDER).save(tmp_path / "wall.identity")
        desk = await site.observer()
        options = "--source", tmp_path / "wall", "--set", f"speed={SPEED}"
        site.callback(Device("run", tmp_path / "wall.identity", site.port, *options).close)

        def unnamed_at(name):
            spot = SPOTS[name]["x"], SPOTS[name]["y"]
            near = [p.id for p in desk.picture().people if p.x is not None and dist((p.x, p.y), spot) < 0.3]
            return next((track for track in near if track.startswith("wall/")), None)

        def groups():
            return [(len(each.members), each.agreed) for each in desk.picture().situations]

        def agreed(count, *names):
            members = {agents[name].situation.members for name in names}
            return len(members) == 1 and len(shown := members.pop()) == count and {*shown} >= {*names}

        await until(lambda: groups() == [(3, False)])  # a provider and an observer alone
        agents = {
            name: await site.agent(name, tag=await until(lambda n=name: unnamed_at(n)))
            for name in ("ana", "bo")
        }
        for _ in range(ROUNDS):
            await until(lambda: agreed(3, "ana", "bo"))
            await until(lambda: agreed(2, "ana") and agreed(1, "bo"))
            agents["bo"].observe(claim=await until(lambda: unnamed_at("bo")))
            await until(lambda: agreed(3, "ana", "bo") and groups() == [(3, True)])
            await until(lambda: agreed(2, "ana", "bo"))
        await until(lambda: agreed(3, "ana", "bo"))
        assert agents["ana"].situation.members[2].startswith("wall/")
