from typing import Any

import click

from ...records.layout import Layout
from ...testbed.experiment import Cast, Experiment
from ...testbed.processes import TRANSPORTS, Testbed
from ...testbed.run import run_folder
from ..experiment_options import experiment_options, print_summary
from ..options import layout_options
from ..progress import working
from ..staging import stage


@click.command()
@experiment_options
@click.option("--transport", type=click.Choice(TRANSPORTS), help="Multicast, or a Mosquitto that it starts.")
@click.option("--broker", metavar="URL", help="Use this broker on loopback, and start none.")
@click.option("--speed", default=1.0, metavar="X", help="Play this much faster. The agents' clocks follow.")
@click.option("--no-view", is_flag=True, help="Show neither the live table nor the page.")
@layout_options
def command(
    tracks: str,
    out: str,
    labels: str | None,
    transport: str | None,
    broker: str | None,
    speed: float,
    no_view: bool,
    layout: Layout,
    **options: Any,
) -> None:
    """Run one `ospace run` process for each person in TRACKS, on this machine's loopback only."""
    with working("Reading"):
        cast = Cast.of(tracks, labels, layout, Experiment.of(**options))
    testbed = Testbed(cast, speed, transport, broker)
    folder = run_folder(out)
    run = stage(testbed, view=not no_view)
    if not len(run.tracks):  # stopped before its first frame: an earlier run in the folder stays
        raise click.Abort
    run.write(folder)
    print_summary(run.summary)
