from pathlib import Path

import click

from ...perception.gestures.datasets import clip_files
from ...perception.gestures.recordings import find_gestures
from ...perception.gestures.training import train_gestures
from ...perception.gestures.vocabulary import METHODS
from ...records.errors import InputError
from ...records.skeletons import FORMATS
from ..options import check_distinct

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
    check_distinct([model, *(clip_files(path, format) if Path(path).is_dir() else [path])], [output])
    find_gestures(path, format=format, model=model, fps=fps).write(output)


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="M", required=True, help="The model file to write.")
@click.option("--method", type=click.Choice(METHODS), default="default", help="Ours, or a paper's network.")
@format_option
@fps_option
@click.option("--effort", default=1.0, help="Scales the training steps, and the time that they take.")
def train(
    data: tuple[str, ...], output: str, method: str, format: str | None, fps: float | None, effort: float
) -> None:
    """Learn gestures from SBU, from DUET, or from folders laid out as GESTURE/PERSON/FILE."""
    if Path(output).is_dir() or not Path(output).parent.is_dir():
        raise InputError(f"Cannot write {output}. Name a file in a folder that exists.")
    for source in data:
        packed = Path(source, "clips.npz")
        loose = clip_files(source, format) if Path(source).is_dir() and not packed.is_file() else []
        check_distinct([source, packed, *loose], [output])
    trained = train_gestures(*data, method=method, format=format, fps=fps, effort=effort)
    trained.model.save(output)
    for source, clips, accuracy, balanced in trained.scores():
        click.echo(
            f"{source!r}: {clips} held-out clips, accuracy {accuracy:.3f}, balanced accuracy {balanced:.3f}"
        )
