import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from site_hosts import OSPACE, lan, until  # noqa: F401

from ospace.agent.broker import make_broker
from ospace.identity.site import enroll, init_site

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture
def site(tmp_path):
    init_site(tmp_path / "site")
    enroll(tmp_path / "site", ["ana", "bo"])
    make_broker(tmp_path / "site")
    return tmp_path / "site"


def install(root, *words):
    command = [DEPLOY / "install.sh", *words]
    return subprocess.run(command, env=os.environ | {"DESTDIR": str(root)}, capture_output=True, text=True)


@pytest.mark.parametrize(("given", "unit"), [("ana.identity", "ospace"), ("broker", "ospace-broker")])
def test_systemd_finds_the_installed_units_sound_and_hardened(site, tmp_path, program, given, unit):
    assert install(tmp_path, site / given).returncode == 0
    units = tmp_path / "etc/systemd/system"
    for file in filter(Path.is_file, units.rglob("*")):
        file.write_text(file.read_text().replace("/opt/ospace/bin/ospace", sys.executable))
    for check in ["verify"], ["security", "--offline=true", "--threshold=20"]:  # an exposure of 2 in 10
        command = [program("systemd-analyze"), *check, units / f"{unit}.service"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_the_installed_files_start_an_agent_with_the_options_as_given(site, tmp_path, lan):  # noqa: F811
    options = ["--tag", "tag $7 #1", "--interface", "127.0.0.1"]
    install(tmp_path, site / "ana.identity", *options)
    install(tmp_path, site / "ana.identity")  # an upgrade keeps them
    settings, state = tmp_path / "etc/ospace/agent.env", tmp_path / "var/lib/ospace"
    # systemd unquotes the value, and then splits it into words.
    (assignment,) = shlex.split(settings.read_text(), comments=True)
    assert shlex.split(assignment.removeprefix("OSPACE_OPTIONS=")) == options
    assert [file.stat().st_mode & 0o777 for file in (settings, *state.iterdir())] == [0o600, 0o600]
    line = re.search(r"ExecStart=\S+ (.*) \$OSPACE_OPTIONS", (DEPLOY / "ospace.service").read_text())[1]
    agent = lan.namespace().start([*OSPACE, *line.replace("/var", f"{tmp_path}/var").split(), *options])
    until(lambda: agent.members == ["ana"], 30, agent.log)


def test_the_installer_loses_no_identity_and_refuses_the_authority(site, tmp_path):
    for name in ("ana", "bo"):
        install(tmp_path, site / f"{name}.identity")
    kept = {file.read_bytes() for file in (tmp_path / "var/lib/ospace").iterdir()}
    assert kept == {file.read_bytes() for file in site.glob("*.identity")}
    assert install(tmp_path, site / "site.secret").returncode == 2


def test_the_image_copies_every_package_and_nothing_else():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    copied = re.findall(r"^COPY (\w+) /source/\1$", (DEPLOY / "Containerfile").read_text(), re.MULTILINE)
    assert sorted(copied) == sorted(project["tool"]["setuptools"]["package-dir"].values())


def test_the_two_commands_of_the_compose_file_make_a_broker_that_is_found(site, lan, program):  # noqa: F811
    text, switch = (DEPLOY / "compose.yaml").read_text(), lan.switch()
    server, laptop = lan.host(switch, "192.0.2.1"), lan.host(switch, "192.0.2.2")
    mosquitto, announcer = (
        re.search(rf"{key}: \[(.*)\]", text)[1].split(", ") for key in ("entrypoint", "command")
    )
    server.start([program(mosquitto[0]), *mosquitto[1:]], cwd=site / "broker")
    server.start([*OSPACE, *(site / "broker" if word == "/broker" else word for word in announcer)])
    agent = laptop.agent(site / "ana.identity", 0)
    until(lambda: agent.said("Found the site's broker at mqtts://192.0.2.1:8883"), 30, agent.log)
