from pathlib import Path

import click

from ...perception.depth.recording import is_depth_source, track_recording
from ...records.groups import read_groups
from ...records.layout import Layout
from ...records.tracks import Tracks, read_tracks
from ..options import check_distinct, layout_options, progress


@click.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.option("-o", "--output", metavar="TRACKS", help="The tracks file to write. Else standard output.")
@click.option("--labels", metavar="PATH", help="The recording's group labels, in the same format.")
@click.option("--labels-out", metavar="GROUPS", help="The groups file to write them to.")
@layout_options
def command(
    source: Path, output: str | None, labels: str | None, labels_out: str | None, layout: Layout
) -> None:
    """Turn any supported recording into a tracks file, and its labels into a groups file.

    SOURCE is a table, a publisher's file or folder, a Kinect .mkv, the body tracker's .json, or a folder of
    depth images with a camera.json.
    """
    if (labels is None) != (labels_out is None):
        raise click.UsageError("--labels and --labels-out go together.")
    check_distinct([source, labels], [output, labels_out])
    if is_depth_source(source):
        tracks = Tracks.from_frames(progress(track_recording(source), "Tracking"))
    else:
        tracks = read_tracks(source, layout)
    groups = None if labels is None else read_groups(labels, layout, tracks)
    tracks.write(output)
    if groups is not None:
        groups.write(labels_out)
