import json
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any, get_args

import click

from ...records.files import text_output
from ...records.groups import read_groups
from ...records.layout import Layout
from ...records.tracks import read_tracks
from ...testbed.experiment import Cast, Experiment, Lie
from ...testbed.run import run_folder
from ...testbed.simulator import Simulation
from ..experiment_options import experiment_options, headlines, print_summary
from ..options import layout_options
from ..progress import progress, working


@click.command()
@experiment_options
@click.option("--seeds", type=click.IntRange(1, 10_000), default=1, metavar="N", help="Repeat, and tabulate.")
@click.option(
    "--protocol", type=click.Choice(["ospace", "paper"]), default="ospace", help="`paper` is the baseline."
)
@click.option(
    "--liars", default=0.0, metavar="SHARE", help="The share of agents that lie. They are not scored."
)
@click.option("--lie", type=click.Choice(get_args(Lie)), default="mix", help="How they lie.")
@click.option("--delay", default=0.0, metavar="S", help="Added to every packet's 2 to 10 ms.")
@click.option("--jitter", default=0.0, metavar="S", help="Up to this much more, at random, which reorders.")
@click.option("--duplicates", default=0.0, metavar="P", help="The chance that a packet arrives twice.")
@click.option(
    "--one-way", default=0.0, metavar="SHARE", help="The share of links that work in one direction."
)
@click.option("--partitions", default=0.0, metavar="RATE", help="Splits of the network in two, per minute.")
@click.option("--crashes", default=0.0, metavar="RATE", help="Crashes per agent per minute.")
@click.option("--outage", default=10.0, metavar="S", help="The mean length of a partition or a crash.")
@click.option("--restart/--no-restart", default=True, help="Whether a crashed agent comes back.")
@click.option("--drift", default=0.0, metavar="SHARE", help="Each clock runs up to this much fast or slow.")
@layout_options
def command(
    tracks: str, out: str, labels: str | None, seeds: int, seed: int, layout: Layout, **options: Any
) -> None:
    """Run one real agent for each person in TRACKS, in one process, on virtual time.

    The same seed gives the same views. With --seeds, DIR holds the first run, a folder for each run,
    and their table in seeds.json.
    """
    Experiment.of(**options)
    with working("Reading"):
        recording = read_tracks(tracks, layout)
        truth = None if labels is None else read_groups(labels, layout, recording)
    rows: dict[int, dict[str, float]] = {}
    for each in range(seed, seed + seeds):
        cast = Cast(recording, truth, Experiment.of(seed=each, **options))
        folder = run_folder(out)
        run = Simulation(cast).run(partial(progress, description=f"Seed {each}", total=len(cast.tracks)))
        if not len(run.tracks):
            raise click.Abort
        for place in [folder] * (each == seed) + [folder / f"seed-{each}"] * (seeds > 1):
            run.write(place)
        if seeds == 1:
            print_summary(run.summary)
        if len(run.tracks) < len(cast.tracks):
            raise click.Abort
        rows[each] = headlines(run.summary)
    if seeds > 1:
        _tabulate(rows, Path(out, "seeds.json"))


def _tabulate(rows: dict[int, dict[str, float]], path: Path) -> None:
    names = list(next(iter(rows.values())))
    columns = {name: [row[name] for row in rows.values()] for name in names}
    table = {str(seed): row for seed, row in rows.items()}
    table |= {how.__name__: {name: round(how(columns[name]), 4) for name in names} for how in (mean, stdev)}
    with text_output(path) as file:
        file.write(json.dumps(table, indent=2) + "\n")
    click.echo("  ".join(["seed ", *names]))
    for label, row in table.items():
        click.echo("  ".join([f"{label:<5}", *(f"{row[name]:>{len(name)}g}" for name in names)]))
