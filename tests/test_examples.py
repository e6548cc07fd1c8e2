import ast
import subprocess
import sys
from pathlib import Path

import pytest
from devices import Device, eventually, free_port
from live import LiveSite, until
from scripted import circle, scripted

from ospace.identity.certificate import Role
from ospace.identity.site import enroll, init_site

EXAMPLES = Path(__file__).parent.parent / "examples"


def example(name, *arguments, **options):
    command = [sys.executable, "-P", EXAMPLES / name, *map(str, arguments)]
    return subprocess.Popen(command, **{"stdout": subprocess.PIPE, "text": True} | options)


def test_an_app_reacts_to_its_situation(tmp_path):
    init_site(tmp_path, {"port": free_port()})
    poses = circle(["ana", "bo"]).values()
    apps = [
        example("react.py", path, *pose.values(), "127.0.0.1")
        for path, pose in zip(enroll(tmp_path, ["ana", "bo"]), poses, strict=True)
    ]
    try:
        assert [apps[0].stdout.readline() for _ in range(2)] == ["Ringer on.\n", "Silent: with bo.\n"]
    finally:
        for app in apps:
            app.kill()
            app.communicate()


def test_a_piped_tracker_becomes_a_provider_and_watch_shows_its_group(tmp_path):
    init_site(tmp_path)
    [wall], [desk], port = (
        enroll(tmp_path, ["wall"], Role.PROVIDER),
        enroll(tmp_path, ["desk"], Role.OBSERVER),
        free_port(),
    )
    devices = Device("run", wall, port, "--source", "-"), Device("watch", desk, port, "--json")
    tracker = example("tracker.py", stdout=devices[0].process.stdin)
    try:
        eventually(lambda: devices[1].members == ["0", "1", "2"])
    finally:
        tracker.kill()
        tracker.wait()
        for device in devices:
            device.close()


def test_a_users_classifier_runs_in_detect(tmp_path):
    for table, name in zip(scripted("abc de f"), ("tracks.csv", "groups.csv"), strict=True):
        table.to_csv(tmp_path / name, index=False)
    assert (
        ast.literal_eval(example("classifier.py", "tracks.csv", "groups.csv", cwd=tmp_path).communicate()[0])
        == 1
    )


def test_a_study_prints_its_tables():
    study = example("study.py")
    printed = study.communicate()[0]
    assert study.returncode == 0
    assert "one_view" in printed and "duration" in printed


async def test_a_users_transport_plugs_in():
    class Pipe:
        ends = []

        async def run(self, deliver):
            self.ends.append(deliver)
            await until(lambda: False)

        def send(self, datagram, places):
            for deliver in self.ends:
                deliver(datagram)

        def listen(self, places):
            pass

    async with LiveSite() as site:
        agents = [await site.agent(name, transport=Pipe()) for name in ("ana", "bo")]
        for agent, pose in zip(agents, circle("ab").values(), strict=True):
            agent.observe(**pose)
        await until(lambda: all(agent.situation.members == ("ana", "bo") for agent in agents))


async def test_a_classifier_that_fails_stops_its_agent_with_that_error():
    class Broken:
        def judge(self, frame):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        async with LiveSite() as site:
            ana = await site.agent("ana", classifier=Broken())
            ana.observe(x=0.0, y=0.0)
            ana.observe(id="bo", x=1.0, y=0.0)
            async for _ in ana.situations():
                pass
