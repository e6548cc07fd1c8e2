import click

from ...perception.relations.recording import relations
from ...records.layout import Layout
from ...records.publishers import source_files
from ..options import layout_options
from ..outputs import check_outputs
from ..progress import working


@click.command()
@click.argument("tracks")
@click.option("--groups", metavar="GROUPS", help="Who is with whom. Without it, groups are detected.")
@click.option("-o", "--output", metavar="CSV", help="The file to write, in place of standard output.")
@click.option("--model", metavar="FILE", help="A model from `ospace train relations`.")
@layout_options
def command(tracks: str, groups: str | None, output: str | None, model: str | None, layout: Layout) -> None:
    """Judge each walking pair: colleagues, family, couple or friends.

    These are guesses from distance, speed and height. Expect the likeliest to be wrong about half the time.
    """
    check_outputs([*source_files(tracks, groups), model], [output])
    with working("Judging"):
        found = relations(tracks, groups, model=model, layout=layout)
    found.write(output)
