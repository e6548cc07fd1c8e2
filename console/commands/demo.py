import click

from ...records.score import evaluate
from ...testbed.experiment import Cast, Experiment
from ...testbed.processes import Testbed
from ...testbed.scene import generate
from ..live_options import Seconds
from ..staging import stage

PEOPLE = 12
SIZE = 12.0
SEED = 1


@click.command()
@click.option("--duration", type=Seconds(1, 3_600), default=40.0, metavar="S")
@click.option("--no-view", is_flag=True, help="Show neither the live table nor the page.")
def command(duration: float, no_view: bool) -> None:
    """Watch real agent processes agree on a generated scene. Needs no file, server or network."""
    click.echo(f"Starting {PEOPLE} agents on loopback. Each is told only its own pose.", err=True)
    scene = generate(people=PEOPLE, minutes=duration / 60, size=SIZE, seed=SEED)
    experiment = Experiment(settings={"share_relations": True})
    run = stage(Testbed(Cast(scene.tracks, scene.groups, experiment)), view=not no_view)
    if not run.labels:
        return
    scores, summary = evaluate(run.labels, run.views, delay=0.3), run.summary
    click.echo(
        f"{summary['agents']} agents ran for {summary['duration_s']:.0f} s on a synthetic scene.\n"
        f"  groups exactly right (f1_exact)     {scores['f1_exact']:.2f}\n"
        f"  pairs right (pair_f1)               {scores['pair_f1']:.2f}\n"
        f"  groups of one mind (one_view)       {scores['one_view']:.2f}\n"
        f"  messages per agent per second       {summary['messages_per_agent_s']:.1f}\n"
        f"  memory of the largest agent         {summary['peak_rss_mib']:.0f} MiB"
    )
