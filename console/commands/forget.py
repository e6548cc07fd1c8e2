import click

from ...records.history import forget


@click.command()
@click.argument("history", metavar="DB")
@click.argument("name")
def command(history: str, name: str) -> None:
    """Erase NAME from the history DB, with their poses, situations, relations and gestures, for good."""
    forget(history, name)
    click.echo(
        f"Erased {name!r} from {history}. Earlier copies, reports and exports still hold them.", err=True
    )
