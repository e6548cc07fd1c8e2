from pathlib import Path

import click

from ...perception.depth.recording import is_depth_source, recording_files, track_recording
from ...perception.depth.settings import DepthSettings
from ...records.groups import read_groups
from ...records.layout import Layout
from ...records.publishers import source_files
from ...records.tracks import Tracks, read_tracks
from ..live_options import assignments
from ..options import layout_options
from ..outputs import check_outputs
from ..progress import progress, working


@click.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.option("-o", "--output", metavar="TRACKS", help="The tracks file to write. Else standard output.")
@click.option("--labels", metavar="PATH", help="The recording's group labels, in the same format.")
@click.option("--labels-out", metavar="GROUPS", help="The groups file to write them to.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=assignments,
    metavar="NAME=VALUE",
    help="A depth camera's setting, such as camera_height=2.2. May be given more than once.",
)
@layout_options
def command(
    source: Path,
    output: str | None,
    labels: str | None,
    labels_out: str | None,
    settings: dict[str, str],
    layout: Layout,
) -> None:
    """Turn any supported recording into a tracks file, and its labels into a groups file.

    SOURCE is a table, a publisher's file or folder, a Kinect .mkv, the body tracker's .json, or a folder of
    depth images with a camera.json.
    """
    if (labels is None) != (labels_out is None):
        raise click.UsageError("--labels and --labels-out go together.")
    if is_depth_source(source):
        if layout != Layout() and labels is None:
            raise click.UsageError(
                "A depth recording gives its own rate and units: a folder does so in camera.json. "
                "Leave out --format, --columns, --unit, --angles and --fps."
            )
        check_outputs([*recording_files(source), *source_files(labels)], [output, labels_out])
        tracks = Tracks.from_frames(progress(track_recording(source, _camera(settings)), "Tracking"))
    elif settings:
        raise click.UsageError(f"--set is for depth recordings, and {source} is not one.")
    else:
        check_outputs(source_files(source, labels), [output, labels_out])
        with working("Reading"):
            tracks = read_tracks(source, layout)
    groups = None if labels is None else read_groups(labels, layout, tracks)
    tracks.write(output)
    if groups is not None:
        groups.write(labels_out)


def _camera(settings: dict[str, str]) -> DepthSettings:
    from ...agent.settings import Settings

    if others := [name for name in settings if name not in DepthSettings.__struct_fields__]:
        known = ", ".join(DepthSettings.__struct_fields__)
        raise click.UsageError(f"{others[0]!r} is no setting of a camera. Choose from {known}.")
    return Settings().changed(settings).depth
