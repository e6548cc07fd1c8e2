import json

import click

from ...records.groups import read_groups
from ...records.layout import Layout
from ...records.score import MEANINGS, evaluate
from ..options import layout_options
from ..progress import working


@click.command()
@click.argument("labels")
@click.argument("result")
@click.option("--delay", default=0.0, metavar="S", help="Compare each label with the result S seconds later.")
@click.option("--settling", is_flag=True, help="Also time how quickly views follow the labels.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@layout_options
def command(labels: str, result: str, delay: float, settling: bool, as_json: bool, layout: Layout) -> None:
    """Score RESULT against LABELS, a groups file. RESULT is a groups file, a log of views or a run folder.

    The options that describe a file apply to LABELS.
    """
    with working("Scoring"):
        figures = evaluate(read_groups(labels, layout), result, delay, settling)
    if as_json:
        click.echo(json.dumps(figures))
        return
    width = max(map(len, figures))
    for name, value in figures.items():
        click.echo(f"{name:{width}} {value:8.4f}  {MEANINGS[name]}")
