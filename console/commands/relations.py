import click

from ...perception.relations import training
from ...perception.relations.datasets import FAMILIES
from ...perception.relations.evaluation import REPEATS
from ...perception.relations.model import METHODS
from ...perception.relations.recording import relations
from ...records.layout import Layout
from ...records.publishers import source_files
from ..options import check_distinct, layout_options


@click.command()
@click.argument("tracks")
@click.option("--groups", metavar="GROUPS", help="Who is with whom. Without it, groups are detected.")
@click.option("-o", "--output", metavar="CSV", help="The file to write, in place of standard output.")
@click.option("--model", metavar="FILE", help="A model from `ospace train relations`.")
@layout_options
def command(tracks: str, groups: str | None, output: str | None, model: str | None, layout: Layout) -> None:
    """Judge each walking pair: colleagues, family, couple or friends.

    These are guesses from distance, speed and height. Expect the likeliest to be wrong about half the time.
    """
    check_distinct([*source_files(tracks, groups), model], [output])
    relations(tracks, groups, model=model, layout=layout).write(output)


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="The model to write.")
@click.option(
    "--method", type=click.Choice(list(METHODS)), default="habits", help="All but habits are the paper's."
)
@click.option("--alpha", type=float, help="For bayes: the posterior's share in the next prior.  [default: 1]")
@click.option("--two-stage", is_flag=True, help="Decide between work and leisure first.")
@click.option(
    "--families", type=click.Choice(list(FAMILIES)), default="all", help="Which families to learn from."
)
@click.option("--repeats", type=click.IntRange(1), default=REPEATS, help="Random splits to score on.")
@layout_options
def train(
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
    check_distinct(training.data_files(*data), [output])
    result = training.train(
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
