"""Follows docs/first-site.md, command by command, on a host of its own."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

from site_hosts import OSPACE, lan, together, until  # noqa: F401

ROOT = Path(__file__).parents[2]
GATEWAY = "192.0.2.2"
QORVO = {"position": {"x": 40.0, "y": 2.0, "z": 1.1, "quality": 62}, "superFrameNumber": 417}
POZYX = [
    {"version": "2.0", "tagId": "24576", "timestamp": 1.7e9, "success": False, "data": {"metrics": {}}},
    {
        "version": "2.0",
        "tagId": "24577",
        "timestamp": 1.7e9,
        "success": True,
        "data": {"coordinates": {"x": 40_600, "y": 2_000, "z": 1_000}, "metrics": {"latency": 21}},
    },
]
PUBLISH = f"""
import sys, time
from paho.mqtt.publish import multiple
for _ in range(240):
    multiple([("dwm/node/4d2a/uplink/location", sys.argv[1]), ("tags", sys.argv[2])], hostname="{GATEWAY}")
    time.sleep(0.5)
"""


def test_every_command_of_the_first_site_does_what_the_page_says(lan, program, tmp_path):  # noqa: F811
    switch = lan.switch()
    host, gateway = lan.host(switch, "192.0.2.1"), lan.host(switch, GATEWAY)
    (tmp_path / "gateway.conf").write_text("listener 1883\nallow_anonymous true\n")
    mosquitto = gateway.start([program("mosquitto"), "-c", tmp_path / "gateway.conf"])
    until(lambda: mosquitto.said("running"), 20)
    gateway.start([sys.executable, "-c", PUBLISH, json.dumps(QORVO, indent=1), json.dumps(POZYX)])

    page, started, printed = (ROOT / "docs" / "first-site.md").read_text(), {}, {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        if "# needs hardware" in line:
            continue
        first, *words = shlex.split(line.replace("//gateway/", f"//{GATEWAY}/"), comments=True)
        command = [*OSPACE, *words] if first == "ospace" else [ROOT / words[0], *words[1:]]
        typed = [json.loads(each) for each in re.findall(r"# type (.*)", line)]
        each = host.start(command, typed, cwd=tmp_path, env=os.environ | {"DESTDIR": str(tmp_path / "root")})
        if words[0] in ("run", "watch") or words[1] == "serve":
            started[Path(words[1]).stem] = each
            until(lambda each=each: each.lines or each.log, 30, line)
            if words[1] == "serve":
                until(lambda: all(started[n].said("Found the site's broker") for n in ("ana", "di")), 20)
            elif words[1] == "lab/di.identity":
                together({name: started[name] for name in ("cy", "di")}, 30)
        else:
            assert each.child.wait(60) == 0, (line, each.lines, each.log)
            each.stop()
            printed[" ".join(words[:2])] = "".join(each.lines + each.log)

    assert re.search(r"door +provider", printed["site list"])
    assert "Heard bo." in printed["doctor lab/ana.identity"]
    assert "24577 at (40.6, 2.0)" in printed["doctor --source"]
    assert "ana, bo, cy, di." in printed["site set"] and "ana, bo, cy." in printed["site revoke"]
    assert any('["ana","bo"]' in line.replace(" ", "") for line in started["desk"].lines)
    assert started["di"].child.wait(20) == 2 and started["serve"].said("access rules changed")
    together({"cy": started["cy"]})
    # Neither the doctor, the move to the broker nor two new keys broke the pair up.
    assert [json.loads(line)["members"] for line in started["ana"].lines] == [["ana"], ["ana", "bo"]]
    assert not any(each.said("twice") for each in started.values())
