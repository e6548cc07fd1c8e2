import click

from . import detect, gestures, relations


@click.group(commands={"groups": detect.train, "relations": relations.train, "gestures": gestures.train})
def command() -> None:
    """Fit a model to your own labelled data, and print its cross-validated score."""
