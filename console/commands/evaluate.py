import json

import click

from ...records.score import MEANINGS, evaluate


@click.command()
@click.argument("labels")
@click.argument("result")
@click.option("--delay", default=0.0, metavar="S", help="Compare each label with the result S seconds later.")
@click.option("--settling", is_flag=True, help="Also time how quickly views follow the labels.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(labels: str, result: str, delay: float, settling: bool, as_json: bool) -> None:
    """Score RESULT against LABELS, a groups file. RESULT is a groups file, a log of views or a run folder."""
    figures = evaluate(labels, result, delay, settling)
    if as_json:
        click.echo(json.dumps(figures))
        return
    width = max(map(len, figures))
    for name, value in figures.items():
        click.echo(f"{name:{width}} {value:8.4f}  {MEANINGS[name]}")
