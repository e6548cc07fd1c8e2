import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from ...perception.groups.classifier import CLASSIFIERS, make_classifier
from ...perception.groups.detect import detect
from ...perception.groups.settings import METHODS, GroupSettings, Method
from ...perception.groups.stream import detect_feed
from ...records.files import text_output
from ...records.layout import Layout
from ...records.publishers import source_files
from ..options import check_distinct, layout_options, progress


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
    check_distinct([*source_files("/dev/stdin" if tracks == "-" else tracks), model], [output])
    if tracks != "-":
        detect(
            tracks, method, model, hindsight, layout, progress=partial(progress, description="Detecting")
        ).write(output)
        return
    if hindsight:
        raise click.UsageError("--hindsight needs a recording, because a stream's future is unknown.")
    classifier = make_classifier(GroupSettings(method=method, model=model))
    # Ctrl-C is how a stream ends, so what was found by then is kept.
    with text_output(output) as file, suppress(KeyboardInterrupt):
        detect_feed(sys.stdin.buffer, file, classifier, layout)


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

    check_distinct([Path(folder, name) for folder in data for name in ("tracks.csv", "groups.csv")], [output])
    trained = training.train(data, method, adapt, layout, seed, partial(progress, description="Training"))
    trained.save(output)
    click.echo(f"Cross-validated in {training.FOLDS} blocks of time:")
    for name, scores in trained.scores.items():
        figures = ", ".join(
            f"{key} {scores[key]:.3f}" for key in ("f1_exact", "f1_exact_pooled", "f1_loose", "pair_f1")
        )
        click.echo(f"{name}: {figures}")
