import csv
import sys

import click

from ...perception.groups.classifier import CLASSIFIERS, make_classifier
from ...perception.groups.detect import detect, detect_stream
from ...perception.groups.settings import METHODS, GroupSettings, Method
from ...records.layout import Layout
from ..options import layout_options, progress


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
    groups = detect(
        tracks, method, model, hindsight, layout, progress=lambda frames: progress(frames, "Detecting")
    )
    groups.write(output)


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="M", required=True, help="The model file to write.")
@click.option(
    "--method", type=click.Choice(list(CLASSIFIERS)), default="learned", help="Which kind of model."
)
@click.option("--adapt/--from-scratch", default=True, help="Whether `learned` starts from the shipped model.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same model.")
@layout_options
def train(data: tuple[str, ...], output: str, method: str, adapt: bool, seed: int, layout: Layout) -> None:
    """Fit a group model to folders that each hold tracks.csv and groups.csv."""
    from ...perception.groups import training

    trained = training.train(data, method, adapt, layout, seed, lambda steps: progress(steps, "Training"))
    trained.save(output)
    click.echo(f"Cross-validated in {training.FOLDS} blocks of time:")
    for name, scores in trained.scores.items():
        figures = ", ".join(
            f"{key} {scores[key]:.3f}" for key in ("f1_exact", "f1_exact_pooled", "f1_loose", "pair_f1")
        )
        click.echo(f"{name}: {figures}")
