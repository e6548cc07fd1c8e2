import click

from ...records.layout import Layout
from ...records.publishers import source_files
from ...records.results import read_result
from ..options import check_distinct, layout_options
from ..web.report import report


@click.command()
@click.argument("result")
@click.option("-o", "--output", required=True, metavar="HTML", help="The page to write.")
@click.option("--tracks", metavar="TRACKS", help="Positions for the replay. A run or a history has its own.")
@click.option("--labels", metavar="GROUPS", help="The true groups, to draw and to score against.")
@layout_options
def command(result: str, output: str, tracks: str | None, labels: str | None, layout: Layout) -> None:
    """Make one self-contained page of plots. RESULT is a history, a run folder or a groups file.

    The options that describe a file apply to --tracks and --labels, or if there are neither, to RESULT.
    """
    found = read_result(result, None if tracks or labels else layout)
    check_distinct([*found.files, *source_files(tracks, labels)], [output])
    report(found, output, tracks=tracks, labels=labels, layout=layout)
