"""`site`, `doctor` and `testbed` with a broker, on loopback."""

import asyncio
import json
import socket
import time
from pathlib import Path

import aiomqtt
import pytest
from site_brokers import own_broker  # noqa: F401
from site_hosts import OSPACE, background, lan, pose, together, until  # noqa: F401

from ospace.agent import Agent, positioning, sources
from ospace.agent.doctor import diagnose
from ospace.identity.certificate import Role
from ospace.identity.site import enroll, init_site
from ospace.records.feed import Observation
from ospace.records.layout import Layout
from ospace.testbed.broker import free_port
from ospace.testbed.processes import Process

QORVO = Layout(columns={"id": "topic.2", "x": "position.x", "y": "position.y"})


@pytest.fixture
def site(tmp_path):
    init_site(tmp_path / "site", {"interface": "127.0.0.1", "port": free_port(socket.SOCK_DGRAM)})
    enroll(tmp_path / "site", ["ana", "bo", "cy"])
    return tmp_path / "site"


def failures(findings):
    failed = [each for each in findings if each.verdict == "failed"]
    return {each.check: f"{each.text} {each.remedy}" for each in failed}


def test_revoking_through_a_users_broker_shows_its_password_nowhere(site, own_broker, background, ospace):  # noqa: F811
    url = own_broker.start(own_broker.password_settings("me", "hunter2")).replace("//", "//me:hunter2@")
    agents = {
        name: background(
            [*OSPACE, "run", site / f"{name}.identity", "--source", "-", "--broker", url], [pose(i)]
        )
        for i, name in enumerate(["ana", "bo", "cy"])
    }
    was_off = enroll(site, ["di"])[0].rename(site.parent / "di.identity")
    together(agents, 30)
    assert b"me:***@" in Path(f"/proc/{agents['ana'].child.pid}/cmdline").read_bytes()
    assert "ana, bo." in ospace("site", "revoke", site, "cy", "--broker", url).stderr
    revoked = agents.pop("cy")
    together(agents, 5)
    agents["di"] = background([*OSPACE, "run", was_off, "--source", "-", "--broker", url], [pose(3)])
    together(agents, 30)
    assert revoked.child.wait(20) == 2
    assert "was revoked" in ospace("run", site / "cy.identity", "--broker", url, status=2).stderr
    assert not any(agent.said("hunter2") for agent in agents.values())


def test_a_revocation_that_reached_nobody_is_kept_and_says_so(site, ospace):
    assert "No running device answered" in ospace("site", "revoke", site, "cy").stderr
    listed = ospace("site", "list", site).stdout.splitlines()
    assert [line.split() for line in listed] == [
        ["ana", "person"],
        ["bo", "person"],
        ["cy", "person", "revoked"],
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["set", "SITE", "rnage=3"], "Did you mean range"),
        (["set", "SITE", "broker=http://me:hunter2@127.0.0.1"], "not a broker's URL"),
        (["revoke", "SITE", "ana", "--interface", "wlan0"], "IPv4 address"),
        (["serve", "SITE", "--interface", "127.0.0.1"], "ospace site broker"),
    ],
)
def test_bad_input_to_a_site_command_changes_nothing(site, ospace, words, cause):
    before = (site / "site.secret").read_bytes()
    said = ospace("site", *(site if word == "SITE" else word for word in words), status=2).stderr
    assert cause in said and "hunter2" not in said
    assert (site / "site.secret").read_bytes() == before


async def test_the_doctor_names_each_fault_and_its_remedy(site, own_broker, tmp_path):  # noqa: F811
    (site / "bo.identity").chmod(0o644)
    url = own_broker.start()
    init_site(
        tmp_path / "other",
        {"interface": "127.0.0.1", "port": Agent.from_file(site / "cy.identity").node.settings.network.port},
    )
    (tmp_path / "feed.jsonl").write_text('{"t": 0, "id": "7", "x": 1, "y": 2}\n{"t": 0, "x": "far"}\n')
    async with Agent.from_file(*enroll(tmp_path / "other", ["stranger"])):
        alone, no_broker, no_address, no_tag, silent = map(
            failures,
            await asyncio.gather(
                diagnose(site / "bo.identity", wait=1.5),
                diagnose(site / "ana.identity", wait=1.5, broker=f"mqtt://127.0.0.1:{free_port()}"),
                diagnose(interface="127.0.0.9", wait=1.5),
                diagnose(site / "ana.identity", str(tmp_path / "feed.jsonl"), wait=1.5, broker=url),
                diagnose(source=f"{url}/tags", wait=1.5, interface="127.0.0.1"),
            ),
        )
    assert "chmod 600" in alone["identity"] and "another site" in alone["peers"]
    assert "refused" in no_broker["broker"] and "firewall" in no_broker["broker"]
    assert "Choose from" in no_address["interface"]
    assert "7 at (1.0, 2.0), but no ana" in no_tag["source"] and "broker" not in no_tag
    assert list(silent) == ["source"] and "Nothing came" in silent["source"]


async def test_the_doctor_lists_a_providers_tracks_and_an_identity_that_runs_twice(site):
    camera = Agent.from_file(*enroll(site, ["door"], Role.PROVIDER), speed=3, observation_life=60)
    async with (
        camera,
        Agent.from_file(site / "bo.identity", speed=3),
        Agent.from_file(site / "bo.identity", speed=3),
    ):
        camera.observe(id="tag-9", x=3.0, y=4.0)
        findings = await diagnose(site / "ana.identity", wait=2.8, speed=3)
    assert "Running twice: bo." in failures(findings)["peers"]
    assert findings[-1].text == "Providers see tag-9 at (3.0, 4.0)."


def test_the_doctor_finds_a_firewall_that_drops_multicast(lan):  # noqa: F811
    host = lan.host(lan.switch(), "192.0.2.1")
    assert "works on 192.0.2.1" in host.ospace("doctor").stdout
    host.filter("ip daddr 224.0.0.0/4 drop")
    assert "let the firewall pass UDP" in host.ospace("doctor", status=1).stdout


async def test_a_qorvo_tag_that_reports_once_stands_for_over_a_minute_and_then_is_gone(site, own_broker):  # noqa: F811
    url = own_broker.start()
    report = json.dumps({"position": {"x": 3.0, "y": 4.0, "z": 1.0, "quality": 60}, "superFrameNumber": 1})
    async with Agent.from_file(site / "ana.identity", tag="4d2a", speed=25) as agent, asyncio.timeout(30):
        following = asyncio.create_task(agent.follow(f"{url}/dwm/node/+/uplink/location", QORVO))
        async with aiomqtt.Client("127.0.0.1", own_broker.port) as gateway:
            while not agent.node.places:
                await gateway.publish("dwm/node/4d2a/uplink/location", report)
                reported = agent.now()
                await asyncio.sleep(0.1)
        assert agent.node.places == [(3.0, 4.0)]
        while agent.node.places:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        assert 65 < agent.now() - reported < positioning.QORVO_REST + 40
        following.cancel()
        await asyncio.wait([following])


async def test_an_agent_says_when_its_tag_is_not_in_the_source(site, own_broker, monkeypatch, caplog):  # noqa: F811
    monkeypatch.setattr(sources, "TAG_PATIENCE", 0.05)
    async with Agent.from_file(site / "ana.identity", tag="4d2b") as agent:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(agent.follow(f"{own_broker.start()}/tags"), 0.3)
    assert "no position for '4d2b'" in caplog.text


def test_a_testbed_runs_through_a_broker_that_it_starts(tmp_path, program, ospace):
    program("mosquitto")
    rows = "".join(f"{t},a,9.5,0,0\n{t},b,10.5,0,3.14\n{t},c,50,0,0\n" for t in range(5))
    (tmp_path / "tracks.csv").write_text(f"t,id,x,y,heading\n{rows}")
    command = "testbed", tmp_path / "tracks.csv", "--out", tmp_path / "run", "--no-view"
    ospace(*command, "--transport", "mqtt")
    views = map(json.loads, (tmp_path / "run" / "views.jsonl").read_text().splitlines())
    assert {view["id"]: view["members"] for view in views} == {"a": ["a", "b"], "b": ["a", "b"], "c": ["c"]}
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["transport"] == "mqtt"


async def test_a_frame_larger_than_a_pipe_reaches_its_process_whole(site, capfd):
    process = Process(site / "ana.identity", {})
    crowd = [Observation(id=f"{n:064}", distance=9.0) for n in range(2_000)]
    process.feed([*crowd, Observation(id="last", belief=0.9)])
    try:
        async with asyncio.timeout(30):
            while not any(view.members == ("ana", "last") for view in process.views):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    finally:
        process.stop()
        process.reap(time.monotonic() + 10)
    assert "skipped" not in capfd.readouterr().err
