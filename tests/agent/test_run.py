"""Agents as users start them: separate processes that talk by multicast on loopback."""

import os
import signal
import time

import pytest
from devices import Device, eventually, free_port
from scripted import circle

NAMES = ["Zoë", "ana", "bo"]
POSES = circle(NAMES)


@pytest.fixture
def site(tmp_path, ospace):
    ospace("site", "init", tmp_path / "site")
    ospace("site", "enroll", tmp_path / "site", *NAMES)
    return tmp_path / "site"


@pytest.fixture
def start(site):
    port, devices = free_port(), []

    def start(name, *options):
        devices.append(Device("run", site / f"{name}.identity", port, "--source", "-", *options))
        return devices[-1]

    yield start
    for device in devices:
        device.close()


def agree(agents, members, poses=POSES):
    def feed():
        for name, agent in agents.items():
            agent.feed(**poses[name])

    def agreed():
        lines = [agents[name].lines[-1] for name in members if agents[name].members == sorted(members)]
        return (
            len(lines) == len(members) and len({(v["head"], v["situation"]) for v in lines}) == 1 and lines[0]
        )

    return eventually(agreed, meanwhile=feed)


def test_three_agents_form_a_group_that_shrinks_when_one_walks_off_or_its_source_ends(start):
    agents = {name: start(name) for name in NAMES}
    view = agree(agents, NAMES)
    assert all(agent.lines[0]["members"] == [name] for name, agent in agents.items())
    assert view["since"] == pytest.approx(time.time(), abs=60)
    assert view["centre"] == pytest.approx([0, 0], abs=0.05)

    away = POSES | {"bo": {"x": 7.0, "y": 0.0, "heading": 0.0}}
    assert agree(agents, ["Zoë", "ana"], away)["situation"] == view["situation"]
    agree(agents, ["bo"], away)
    agree(agents, NAMES)

    leaver = agents.pop("ana")
    leaver.process.stdin.close()
    assert leaver.process.wait() == 0
    agree(agents, ["Zoë", "bo"])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_situation_outlives_its_head_and_takes_it_back(start, how):
    agents = {name: start(name) for name in NAMES}
    view = agree(agents, NAMES)
    head = agents.pop(view["head"])
    head.process.send_signal(how)
    assert head.process.wait() == (0 if how == signal.SIGTERM else -how)
    after = agree(agents, list(agents))
    assert after["situation"] == view["situation"]
    assert after["since"] == pytest.approx(view["since"], abs=1)
    agents[view["head"]] = start(view["head"])
    assert agree(agents, NAMES)["situation"] == view["situation"]


def test_bad_lines_are_reported_and_skipped(start):
    ana = start("ana")
    for line in ["not json", '{"x": 1}', '{"x": NaN, "y": 0}', '{"id": "ana", "belief": 1}', "x" * 70_000]:
        ana.feed(line)
    ana.feed(id="cy", belief=0.9)
    eventually(lambda: ana.members == ["ana", "cy"] and len(ana.log) >= 5)
    assert all(f"line {number} " in line for number, line in enumerate(ana.log[:5], 1))


def test_ranges_alone_make_a_group(start):
    ana, bo = start("ana"), start("bo")

    def feed():
        ana.feed(id="bo", distance=0.7)
        bo.feed(id="ana", distance=0.7)
        ana.feed(id="Zoë", distance=6.0)

    eventually(lambda: ana.members == bo.members == ["ana", "bo"], meanwhile=feed)


@pytest.mark.parametrize(
    ("identity", "options", "cause"),
    [
        ("nobody.identity", [], "No such file"),
        ("site.secret", [], "not an ospace identity"),
        ("ana.identity", ["--set", "heartbeet=2"], "Did you mean heartbeat"),
        ("ana.identity", ["--set", "heartbeat=-1"], "Cannot set heartbeat"),
        ("ana.identity", ["--set", "range.x=3"], "Write range=VALUE"),
        ("ana.identity", ["--set", "trust=0.5"], "Write trust.NAME=VALUE"),
        ("ana.identity", ["--source", "missing.csv"], "missing.csv"),
        ("ana.identity", ["--source", ""], "source is empty"),
        ("ana.identity", ["--set", "gestures_model=gone.npz"], "gone.npz"),
        ("ana.identity", ["--set", "relations_model=gone.npz", "--set", "share_relations=true"], "gone.npz"),
    ],
)
def test_a_wrong_file_or_setting_is_named(site, ospace, identity, options, cause):
    network = ["--interface", "127.0.0.1", "--set", f"port={free_port()}"]
    assert cause in ospace("run", site / identity, *network, *options, status=2).stderr


def test_a_feed_that_can_give_nothing_is_refused(site, ospace, tmp_path):
    run = "run", site / "ana.identity", "--interface", "127.0.0.1", "--set", f"port={free_port()}", "--source"
    (tmp_path / "feed.jsonl").write_text("t,x,y\n0,1,2\n")
    assert "holds no observation" in ospace(*run, tmp_path / "feed.jsonl", status=2).stderr
    assert "is closed" in ospace(*run, "-", status=2, preexec_fn=lambda: os.close(0)).stderr
