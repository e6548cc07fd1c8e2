import click

from ...testbed.scene import generate
from ..options import progress


@click.command()
@click.option("--out", required=True, metavar="DIR", help="The folder for tracks.csv and groups.csv.")
@click.option("--people", default=20, metavar="N", help="How many people.")
@click.option("--minutes", default=5.0, metavar="M", help="How long.")
@click.option("--size", type=float, metavar="METRES", help="The side of the square floor. Else 12 m² each.")
@click.option("--seed", default=0, metavar="N", help="The same seed gives the same scene.")
@click.option("--moving-share", default=0.3, metavar="SHARE", help="The share of groups that walk together.")
@click.option("--rate", default=5.0, metavar="HZ", help="Frames in a second.")
def command(
    out: str, people: int, minutes: float, size: float | None, seed: int, moving_share: float, rate: float
) -> None:
    """Generate a scene in which people meet, stand or walk together, and part, with exact labels."""
    scene = generate(people, minutes, size, seed, moving_share, rate, progress)
    scene.write(out)
    click.echo(f"Wrote {people} people in {len(scene.tracks):,} frames to {out}.", err=True)
