"""Every command and its Python call, on a small and a ten times larger input. All inputs are synthetic.

Each job runs in a process of its own. The command's time includes its start; the call's does not.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import DATA, table
from depth_renderer import pinhole, write_folder

from ospace.identity.site import init_site
from ospace.testbed.scene import generate

PEAK = """
peak = open('/proc/self/status').read().split('VmHWM:')[1].split()[0]
with open('cost', 'w') as file: print(peak, time.process_time() - start, file=file)
"""
JOBS = {
    "scene --out made --people 30 --minutes {minutes}": (
        "testbed.scene import generate",
        "generate(30, {minutes}).write('made')",
    ),
    "convert tracks.csv -o copy.csv": (
        "records.tracks import read_tracks",
        "read_tracks('tracks.csv').write('copy.csv')",
    ),
    "detect tracks.csv -o found.csv": (
        "perception.groups.detect import detect",
        "detect('tracks.csv').write('found.csv')",
    ),
    "evaluate groups.csv found.csv": ("records.score import evaluate", "evaluate('groups.csv', 'found.csv')"),
    "relations tracks.csv --groups groups.csv -o pairs.csv": (
        "perception.relations.recording import relations",
        "relations('tracks.csv', 'groups.csv').write('pairs.csv')",
    ),
    "gestures clips -o spotted.csv": (
        "perception.gestures.recordings import find_gestures",
        "find_gestures('clips')",
    ),
    "convert wall -o seen.csv": (
        "perception.depth.recording import track_recording",
        "list(track_recording('wall'))",
    ),
    "simulate tracks.csv --out run --duration {seconds}": (
        "testbed.simulator import simulate",
        "simulate('tracks.csv', duration={seconds}).write('run')",
    ),
    "report groups.csv --tracks tracks.csv -o report.html": (
        "console.web.report import report",
        "report('groups.csv', 'report.html', tracks='tracks.csv')",
    ),
    "export contacts groups.csv -o contacts.csv": (
        "records.results import read_result",
        "read_result('groups.csv').contacts().write('contacts.csv')",
    ),
    "site enroll site {names}": (
        "identity.site import enroll",
        "enroll('site', '{names}'.replace('p', 'q').split())",
    ),
}


def prepare(folder, scale):

    generate(30, minutes=2 * scale, seed=904).write(folder)
    init_site(folder / "site")
    poses = [(n / 10, {"a": (2 + n % 20 / 20, 0.5, 0.0), "b": (2.5, -0.6, 2.0)}) for n in range(15 * scale)]
    write_folder(folder / "wall", poses, pinhole())
    clips = sorted((DATA / "skeletons/sbu").glob("*/*/*/*.txt"))[: 20 * scale]
    for number, clip in enumerate(clips):  # real clips, but only their number matters here
        (folder / "clips" / str(number)).mkdir(parents=True)
        (folder / "clips" / str(number) / clip.name).symlink_to(clip.resolve())
    return {
        "minutes": 2 * scale,
        "seconds": 10 * scale,
        "names": " ".join(f"p{n}" for n in range(10 * scale)),
    }


def cost(folder, setup, work):
    code = f"import sys, time\n{setup}\n{work}\n{PEAK}"
    subprocess.run(
        [sys.executable, "-P", "-c", code], cwd=folder, check=True, stdout=subprocess.DEVNULL, env=os.environ
    )
    peak, seconds = (folder / "cost").read_text().split()
    return float(seconds), int(peak) / 1024


def rows(folders):
    sizes = [prepare(folder, scale) for folder, scale in zip(folders, (1, 10), strict=True)]
    for command, (source, call) in JOBS.items():
        if command.startswith("gestures") and not (folders[0] / "clips").exists():
            continue
        lines, calls = [], []
        for folder, size in zip(folders, sizes, strict=True):
            words = command.format(**size).split()
            setup = f"from ospace.console.main import main; sys.argv[1:] = {words}; start = 0"
            lines.append(cost(folder, setup, "main()"))
            calls.append(
                cost(folder, f"from ospace.{source}; start = time.process_time()", call.format(**size))[0]
            )
        (small, _), (large, peak) = lines
        yield (
            f"`{' '.join(command.split()[:2])}`",
            small,
            large,
            f"{large / small:.1f}",
            f"{peak:.0f}",
            *calls,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        header = [
            "command",
            "small (s)",
            "large (s)",
            "ratio",
            "peak, large (MiB)",
            "Python, small (s)",
            "Python, large (s)",
        ]
        table(header, rows([Path(small), Path(large)]), digits=2)
