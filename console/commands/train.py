from functools import partial
from pathlib import Path

import click

from ...perception.gestures.datasets import clip_files
from ...perception.gestures.training import train_gestures
from ...perception.gestures.vocabulary import METHODS as GESTURE_METHODS
from ...perception.groups import training as group_training
from ...perception.groups.classifier import CLASSIFIERS
from ...perception.groups.examples import Recording
from ...perception.relations import training as relation_training
from ...perception.relations.datasets import FAMILIES
from ...perception.relations.evaluation import REPEATS
from ...perception.relations.model import METHODS as RELATION_METHODS
from ...records.layout import Layout
from ..options import layout_options
from ..outputs import check_outputs
from ..progress import progress, working
from .gestures import format_option, fps_option

data_argument = click.argument("data", nargs=-1, required=True)
output_option = click.option("-o", "--output", metavar="M", required=True, help="The model file to write.")


@click.group()
def command() -> None:
    """Fit a model to your own labelled data, and print its cross-validated score."""


@command.command()
@data_argument
@output_option
@click.option(
    "--method", type=click.Choice(list(CLASSIFIERS)), default="learned", help="Which kind of model."
)
@click.option("--adapt/--from-scratch", default=True, help="Whether `learned` starts from the shipped model.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same model.")
@layout_options
def groups(data: tuple[str, ...], output: str, method: str, adapt: bool, seed: int, layout: Layout) -> None:
    """Fit a group model to folders that each hold tracks.csv and groups.csv."""
    check_outputs([Path(folder, name) for folder in data for name in ("tracks.csv", "groups.csv")], [output])
    with working("Reading"):
        recordings = [Recording.read(folder, layout) for folder in data]
    trained = group_training.train(
        recordings, method, adapt, layout, seed, partial(progress, description="Training")
    )
    trained.save(output)
    click.echo(f"Cross-validated in {group_training.FOLDS} blocks of time:")
    for name, scores in trained.scores.items():
        figures = ", ".join(
            f"{key} {scores[key]:.3f}" for key in ("f1_exact", "f1_exact_pooled", "f1_loose", "pair_f1")
        )
        click.echo(f"{name}: {figures}")


@command.command()
@data_argument
@output_option
@click.option(
    "--method",
    type=click.Choice(list(RELATION_METHODS)),
    default="habits",
    help="All but habits are the paper's.",
)
@click.option("--alpha", type=float, help="For bayes: the posterior's share in the next prior.  [default: 1]")
@click.option("--two-stage", is_flag=True, help="Decide between work and leisure first.")
@click.option(
    "--families", type=click.Choice(list(FAMILIES)), default="all", help="Which families to learn from."
)
@click.option("--repeats", type=click.IntRange(1), default=REPEATS, help="Random splits to score on.")
@layout_options
def relations(
    data: tuple[str, ...],
    output: str,
    method: str,
    alpha: float | None,
    two_stage: bool,
    families: str,
    repeats: int,
    layout: Layout,
) -> None:
    """Fit a relation model.

    Each DATA is a folder with tracks.csv and relations.csv (a,b,relation). One folder with histograms.csv and
    published_means.csv will also do, and is scored on synthetic pairs.
    """
    if alpha is not None and method != "bayes":
        raise click.UsageError("--alpha needs --method bayes.")
    check_outputs(relation_training.data_files(*data), [output])
    with working("Training"):
        result = relation_training.train(
            *data,
            method=method,
            alpha=1.0 if alpha is None else alpha,
            two_stage=two_stage,
            families=families,
            repeats=repeats,
            layout=layout,
        )
    result.model.save(output)
    click.echo(result)


@command.command()
@data_argument
@output_option
@click.option(
    "--method", type=click.Choice(GESTURE_METHODS), default="default", help="Ours, or a paper's network."
)
@format_option
@fps_option
@click.option("--effort", default=1.0, help="Scales the training steps, and the time that they take.")
def gestures(
    data: tuple[str, ...], output: str, method: str, format: str | None, fps: float | None, effort: float
) -> None:
    """Learn gestures from SBU, from DUET, or from folders laid out as GESTURE/PERSON/FILE."""
    for source in data:
        packed = Path(source, "clips.npz")
        loose = clip_files(source, format) if Path(source).is_dir() and not packed.is_file() else []
        check_outputs([source, packed, *loose], [output])
    with working("Training"):
        trained = train_gestures(*data, method=method, format=format, fps=fps, effort=effort)
    trained.model.save(output)
    for source, clips, accuracy, balanced in trained.scores():
        click.echo(
            f"{source!r}: {clips} held-out clips, accuracy {accuracy:.3f}, balanced accuracy {balanced:.3f}"
        )
