from pathlib import Path

import click

from ...perception.gestures.datasets import clip_files
from ...perception.gestures.recordings import find_gestures
from ...records.skeletons import FORMATS
from ..outputs import check_outputs
from ..progress import working

format_option = click.option(
    "--format",
    type=click.Choice(list(FORMATS.values())),
    help="The files' layout. By default .txt is sbu, .csv is duet and .json is k4abt.",
)
fps_option = click.option("--fps", type=float, help="The frame rate of sbu (15) or duet (30) files.")


@click.command()
@click.argument("path")
@format_option
@fps_option
@click.option("-o", "--output", metavar="CSV", help="Write here, and not to standard output.")
@click.option("--model", metavar="M", help="A model from `ospace train gestures`.")
def command(path: str, format: str | None, fps: float | None, output: str | None, model: str | None) -> None:
    """Spot the gestures in a skeleton recording, or name the one in each clip of a folder."""
    check_outputs([model, *(clip_files(path, format) if Path(path).is_dir() else [path])], [output])
    with working("Spotting"):
        found = find_gestures(path, format=format, model=model, fps=fps)
    found.write(output)
