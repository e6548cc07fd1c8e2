"""Relations and gestures between real agents."""

import asyncio
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from live import LiveSite, until
from scripted import circle

from ospace.consensus.pairs import PairOpinions
from ospace.identity.certificate import Role
from ospace.records.skeletons import read_skeletons
from ospace.testbed.simulator import simulate


async def walk(site, until_done):
    ana, bo = await site.agent("ana"), await site.agent("bo")

    def step():
        x = 1.1 * ana.now()
        ana.observe(x=x, y=0.0, heading=0.0, height=1.65)
        bo.observe(x=x, y=0.65, heading=0.0, height=1.8)

    await until(lambda: until_done(ana, bo), meanwhile=step)
    return ana, bo


async def test_a_walking_pair_ends_with_the_same_relation_on_both_devices():
    async with LiveSite(share_relations=True, speed=2) as site:
        ana, bo = await walk(
            site, lambda a, b: a.now() > 6 and a.situation.relations and b.situation.relations
        )
        [relation] = await until(
            lambda: ana.situation.relations == bo.situation.relations and ana.situation.relations
        )
    assert (relation.a, relation.b) == ("ana", "bo")
    assert sum(relation.probabilities.values()) == pytest.approx(1, abs=0.001)
    assert 0 < relation.uncertainty < 1


def test_a_relation_that_only_wavers_makes_no_lines():
    random = np.random.default_rng(0)
    rows = [
        {"t": t, "id": name, "x": 1.1 * t + random.normal(0, 0.03), "y": y + random.normal(0, 0.03)}
        for t in np.arange(0, 60, 0.2)
        for name, y in (("ana", 0.0), ("bo", 0.75))
    ]
    run = simulate(pd.DataFrame(rows), settings={"share_relations": True})
    lines = [view for view in run.views if view.id == "ana" and view.relations]
    assert lines[-1].relations[0].uncertainty < lines[0].relations[0].uncertainty - 0.2
    assert sum(view.t > 20 for view in lines) <= 4


async def test_a_site_shares_no_relation_by_default():
    async with LiveSite(speed=2) as site:
        ana, bo = await walk(site, lambda a, _: len(a.situation.members) == 2 and a.now() > 6)
        assert not ana.situation.relations
        assert not ana.node.protocol.evidence.peers[bo.node.me].message.cues


class Doubtful:
    """Geometry that leaves room for more evidence."""

    def judge(self, frame):
        a, b = np.triu_indices(len(frame.ids), 1)
        return PairOpinions(frame.ids, a, b, np.full(len(a), 0.5), np.full(len(a), 0.2))


async def replay(clip, agents):
    frames = read_skeletons(clip, "sbu")
    for frame, following in pairwise([*frames, frames[-1]]):
        for agent in agents:
            for name, joints in zip(("ana", "bo"), frame.bodies.values(), strict=True):
                agent.observe(id=name, joints=joints.tolist())
        await asyncio.sleep(following.t - frame.t)


@pytest.mark.parametrize("seen_by", ["agents", "provider"])
async def test_a_handshake_appears_once_for_both_and_strengthens_their_belief(data, seen_by):
    async with LiveSite() as site:
        ana, bo = [await site.agent(name, classifier=Doubtful()) for name in ("ana", "bo")]
        desk, sensors = await site.observer(), [ana, bo]
        if seen_by == "provider":
            sensors = [await site.agent("wall", Role.PROVIDER, classifier=Doubtful())]
        history = {"ana": [], "bo": []}

        async def keep(agent):
            async for view in agent.situations():
                history[agent.name].append(view)

        def stand():
            for sensor in sensors:
                for name, pose in circle(["ana", "bo"]).items():
                    sensor.observe(id=name, **pose)

        def beliefs():
            return [each.belief for each in desk.explain("ana", "bo")]

        readers = [asyncio.create_task(keep(agent)) for agent in (ana, bo)]
        await until(
            lambda: len(beliefs()) == len(sensors) and desk.now() > 4 and ana.situation.members[1:],
            meanwhile=stand,
        )
        before = beliefs()
        await replay(data / "skeletons/sbu/s01s02/05/001/skeleton_pos.txt", sensors)
        await until(lambda: ana.situation.gestures and bo.situation.gestures, meanwhile=stand)
        await until(
            lambda: all(new > old + 0.02 for old, new in zip(before, beliefs(), strict=True)), timeout=8
        )
        await until(lambda: not (ana.situation.gestures or bo.situation.gestures), meanwhile=stand)
    await asyncio.gather(*readers)
    for views in history.values():
        [gesture] = {gesture for view in views for gesture in view.gestures}
        assert (gesture.gesture, {gesture.a, gesture.b}) == ("shaking_hands", {"ana", "bo"})


@pytest.mark.parametrize("allowed", [False, True])
async def test_a_punch_is_shared_only_where_the_site_allows_it(data, allowed):
    async with LiveSite(share_accusations=allowed) as site:
        ana = await site.agent("ana")
        ana.observe(id="bo", belief=1.0)
        await replay(data / "skeletons/sbu/s01s02/08/001/skeleton_pos.txt", [ana])
        end = ana.now() + 3.5
        await until(lambda: ana.now() > end)
        assert ana.situation.members == ("ana", "bo")
        assert [each.gesture for each in ana.situation.gestures] == ["punching"] * allowed
