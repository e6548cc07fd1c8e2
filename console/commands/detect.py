import sys
from functools import partial

import click

from ...perception.groups.classifier import make_classifier
from ...perception.groups.detect import detect
from ...perception.groups.settings import METHODS, GroupSettings, Method
from ...perception.groups.stream import detect_feed
from ...records.layout import Layout
from ...records.publishers import source_files
from ...records.tracks import read_tracks
from ..options import layout_options
from ..outputs import check_outputs
from ..progress import progress, working


@click.command()
@click.argument("tracks")
@click.option(
    "-o", "--output", metavar="GROUPS", help="The groups file to write, in place of standard output."
)
@click.option("--method", type=click.Choice(METHODS), default="learned", help="How pairs are judged.")
@click.option("--model", metavar="M", help="A model from `ospace train groups`, in place of the shipped one.")
@click.option("--hindsight", is_flag=True, help="Use the future as well as the past.")
@layout_options
def command(
    tracks: str, output: str | None, method: Method, model: str | None, hindsight: bool, layout: Layout
) -> None:
    """Find who is with whom in a tracks file. With `-`, read the feed on standard input."""
    # Where the shell has opened a file as standard input, /dev/stdin leads to it.
    check_outputs([*source_files("/dev/stdin" if tracks == "-" else tracks), model], [output])
    if tracks == "-" and hindsight:
        raise click.UsageError("--hindsight needs a recording, because a stream's future is unknown.")
    classifier = make_classifier(GroupSettings(method=method, model=model))
    if tracks == "-":
        detect_feed(sys.stdin.buffer, output, classifier, layout)
        return
    with working("Reading"):
        recording = read_tracks(tracks, layout)
    bar = partial(progress, description="Detecting")
    detect(recording, hindsight=hindsight, classifier=classifier, progress=bar).write(output)
