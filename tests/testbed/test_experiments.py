import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import click
import pandas as pd
import pytest
from devices import eventually
from live import until
from scripted import circle, scripted

from ospace.console.commands.testbed import command
from ospace.perception.groups.detect import detect
from ospace.records.errors import InputError
from ospace.records.score import evaluate
from ospace.testbed.experiment import Cast, Experiment
from ospace.testbed.liars import LIES
from ospace.testbed.processes import Testbed, run_testbed
from ospace.testbed.simulator import Simulation, simulate

ACTS = "ab cde f g", "abf cde g", "abfcde g", "abf cdeg"


@pytest.fixture
def files(tmp_path):
    tracks, labels = scripted(*ACTS, each=5)
    tracks.to_csv(tmp_path / "tracks.csv", index=False)
    labels.to_csv(tmp_path / "groups.csv", index=False)
    return tmp_path / "tracks.csv", "--labels", tmp_path / "groups.csv"


def test_the_same_seed_gives_the_same_views_in_another_process(files, tmp_path, ospace):
    def views(name, seed, hashing):
        options = "--loss", 0.3, "--carriers", 0.8, "--providers", 1, "--seed", seed
        ospace(
            "simulate",
            *files,
            "--out",
            tmp_path / name,
            *options,
            env=os.environ | {"PYTHONHASHSEED": hashing},
        )
        return (tmp_path / name / "views.jsonl").read_text()

    assert views("a", 1, "1") == views("b", 1, "2") != views("c", 2, "1")


def test_seeds_are_tabulated(files, tmp_path, ospace):
    out = tmp_path / "run"
    printed = ospace(
        "simulate", *files, "--out", out, "--perception", "labels", "--seeds", 2, "--set", "heartbeat=0.5"
    )
    assert [line.split()[0] for line in printed.stdout.splitlines()] == ["seed", "0", "1", "mean", "stdev"]
    summary = json.loads((out / "seed-1" / "summary.json").read_text())
    assert (summary["agents"], summary["duration_s"], summary["seed"]) == (7, 20, 1)
    assert 2 < summary["messages_per_agent_s"] < 3.5
    assert evaluate(files[2], out / "groups.csv")["f1_exact"] == 1
    simulate(files[0], duration=1).write(out)
    assert not (out / "seeds.json").exists()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("model=gone.npz", "gone.npz"),
        ("gestures_model=gone.npz", "gone.npz"),
        ("interface=127.0.0.2", "stays"),
    ],
)
def test_a_testbed_refuses_a_wrong_setting_once(files, tmp_path, ospace, setting, cause):
    done = ospace("testbed", *files, "--out", tmp_path / "run", "--set", setting, status=2)
    [line] = done.stderr.splitlines()
    assert cause in line


def test_a_fast_testbed_counts_the_processes_that_it_starts_ahead():
    passers_by = pd.DataFrame({"t": range(500), "id": [f"p{n}" for n in range(500)], "x": 0.0, "y": 0.0})
    cast = Cast.of(passers_by, None, None, Experiment())
    Testbed(cast, speed=1)
    with pytest.raises(InputError, match="500 processes"):
        Testbed(cast, speed=1000)


@pytest.mark.parametrize("words", [("demo", "--duration"), ("doctor", "--interface", "127.0.0.1", "--wait")])
def test_a_time_that_is_no_number_is_refused(ospace, words):
    assert words[-1] in ospace(*words, "nan", status=2).stderr


def test_a_testbed_stopped_before_its_first_frame_keeps_the_earlier_run(files, tmp_path, monkeypatch):
    async def interrupted(_):
        signal.raise_signal(signal.SIGINT)
        await asyncio.sleep(60)

    out = tmp_path / "run"
    simulate(files[0], duration=2).write(out)
    before = (out / "views.jsonl").read_text()
    monkeypatch.setattr(Testbed, "play", interrupted)
    with pytest.raises(click.Abort):
        command.main([str(files[0]), "--out", str(out), "--no-view"], standalone_mode=False)
    assert (out / "views.jsonl").read_text() == before != ""


async def test_a_late_arrival_has_no_view_before_their_first_row():
    run = await run_testbed(scripted("ab", "ab c", each=4)[0], speed=2)
    first = next(view for view in run.views if view.id == "c")
    assert first.t == first.since == 4


async def test_a_testbed_that_falls_behind_says_so(caplog):
    async with Testbed(Cast.of(scripted("ab", each=8)[0], None, None, Experiment()), speed=4) as testbed:
        playing = asyncio.create_task(testbed.play())
        await until(lambda: testbed.t > 0)
        time.sleep(1)  # noqa: ASYNC251
        await playing
    assert testbed.result().summary["late_s"] > 2
    assert caplog.text.count("not keeping up") == 1


def test_a_run_never_replaces_the_labels(files, tmp_path, ospace):
    before = files[2].read_text()
    assert "would be replaced" in ospace("simulate", *files, "--out", tmp_path, status=2).stderr
    assert files[2].read_text() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"loss": 1.5}, "--loss"),
        ({"perception": "labels"}, "--labels"),
        ({"noise": 0.1}, "--perception labels"),
        ({"duration": 1e-9}, "--duration"),
        ({"settings": {"loss": 0.9}}, "--loss"),
        ({"settings": {"speed": 2}}, "--speed"),
        ({"perception": "fuzzy", "settings": {"method": "gmm"}}, "different methods"),
    ],
)
def test_options_that_cannot_work_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(scripted("ab")[0], **options)


@pytest.mark.parametrize("lie", LIES)
def test_liars_do_not_come_between_honest_agents(lie):
    run = simulate(*scripted(*ACTS, each=14, step=2), perception="labels", liars=0.3, lie=lie)
    honest = set("abcdefg") - set(run.summary["liars"])
    assert len(honest) == 5
    settled = run.labels.take(run.labels.t % 14 == 12)
    assert evaluate(settled, run.views, only=honest)["pair_f1"] == 1


@pytest.mark.parametrize(
    "options", [{"sensing": "nearby", "carriers": 0.5}, {"providers": 2, "carriers": 0.3}]
)
def test_people_without_agents_are_in_the_groups(options):
    run = simulate(*scripted("abc de fg"), perception="fuzzy", **options)
    last = {view.id: "".join(view.members) for view in run.views}
    assert all(members in ("abc", "de", "fg") for members in last.values())
    if "providers" in options:
        assert evaluate(run.labels.take(run.labels.t > 3), run.groups)["f1_exact"] == 1


def test_in_a_crowd_of_300_the_limits_hold_and_the_nearest_group_is_right():
    """Only the middle three hear and sense everyone, to be quick. benchmarks/crowds.py runs all."""
    trios = {f"{x}{y}": (1.4 * x, 1.4 * y) for x in range(10) for y in range(10)}
    poses = {
        name: pose
        for cell, place in trios.items()
        for name, pose in circle([cell + n for n in "abc"], *place).items()
    }
    tracks = pd.DataFrame({"t": t, "id": name, **pose} for t in (0, 2, 4) for name, pose in poses.items())
    labels = tracks.assign(group=tracks["id"].str[:2])[["t", "id", "group"]]
    middle, most = ("55a", "55b", "55c"), []

    class Star(Simulation):
        def _broadcast(self, sender, datagram):
            assert len(datagram) <= 1400
            if sender in middle:
                super()._broadcast(sender, datagram)
            else:
                self.at(self.now + 0.005, self._deliver, datagram, middle)

        def feed(self, name, observations):
            super().feed(name, observations if name in middle else observations[:1])

    def measure(_, device):
        if device.node.name in middle:
            most.append(max(len(device.node.protocol.evidence.peers), len(device.node.wire.gate.proven)))

    simulation = Star(Cast.of(tracks, labels, None, Experiment(perception="labels")), measure)
    simulation.run()
    assert 200 < max(most) <= 256
    assert all(simulation.devices[name].node.view.members == middle for name in middle)


def test_agents_keep_the_accuracy_of_detect_on_a_real_recording(data):
    folder = data / "standing" / "salsa_poster"
    run = simulate(folder / "tracks.csv", folder / "groups.csv", perception="fuzzy", duration=120)
    central = evaluate(run.labels, detect(run.tracks, method="fuzzy"))
    assert run.summary["scores"]["f1_exact"] >= central["f1_exact"] - 0.05
    assert run.summary["scores"]["one_view"] >= 0.95


def test_a_testbed_of_real_processes_agrees(files, tmp_path, ospace):
    out = tmp_path / "run"
    ospace(
        "testbed", *files, "--out", out, "--speed", 2, "--perception", "labels", "--loss", 0.1, "--no-view"
    )
    summary = json.loads((out / "summary.json").read_text())
    assert summary["agents"] == 7
    assert 10 < summary["peak_rss_mib"] <= 55
    assert summary["scores"]["pair_f1"] > 0.7
    assert summary["groups_scores"]["pair_f1"] > 0.7


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_a_stopped_testbed_leaves_no_process_behind(tmp_path, how):
    scripted("ab c", *["ab cd"] * 200, each=3)[0].to_csv(tmp_path / "tracks.csv", index=False)
    command = [
        sys.executable,
        "-P",
        "-m",
        "ospace.console",
        "testbed",
        "tracks.csv",
        "--out",
        "run",
        "--no-view",
    ]
    testbed = subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})

    def agents():
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"{tmp_path}/ospace-" in (process / "cmdline").read_text():
                    found.append(len(list((process / "task").iterdir())))
            except OSError:
                continue
        return found

    try:
        eventually(lambda: len(threads := agents()) == 4 and min(threads) > 1)  # the latecomer is fed too
        testbed.send_signal(how)
        testbed.wait(60)
    finally:
        testbed.kill()
    eventually(lambda: not agents())
    assert (tmp_path / "run" / "views.jsonl").exists() == (how == signal.SIGINT)


def test_the_demo_ends_by_itself_and_says_how_the_agents_did(ospace, tmp_path):
    assert "f1_exact" in ospace("demo", "--duration", 4, "--no-view", cwd=tmp_path).stdout


@pytest.mark.parametrize("options", [{"delay": 1.5}, {"settings": {"heartbeat": 3}}])
def test_a_slow_link_or_a_slow_heartbeat_still_gives_steady_groups(options):
    run = simulate(*scripted("abc de", each=60, step=2), perception="labels", **options)
    assert max(view.t for view in run.views) < 30
    assert evaluate(run.labels.take(run.labels.t > 30), run.views)["f1_exact"] == 1
