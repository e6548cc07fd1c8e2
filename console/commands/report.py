import click

from ...records.layout import Layout
from ...records.publishers import source_files
from ...records.results import result_files
from ..options import layout_options
from ..outputs import check_outputs
from ..progress import working
from ..web.report import report


@click.command()
@click.argument("result")
@click.option("-o", "--output", required=True, metavar="HTML", help="The page to write.")
@click.option("--tracks", metavar="TRACKS", help="Positions for the replay. A run or a history has its own.")
@click.option("--labels", metavar="GROUPS", help="The true groups, to draw and to score against.")
@layout_options
def command(result: str, output: str, tracks: str | None, labels: str | None, layout: Layout) -> None:
    """Make one self-contained page of plots. RESULT is a history, a run folder or a groups file.

    The options that describe a file apply to all of them, but with --labels and no --tracks, not to RESULT.
    """
    check_outputs([*result_files(result), *source_files(tracks, labels)], [output])
    with working("Reporting"):
        report(result, output, tracks=tracks, labels=labels, layout=layout)
