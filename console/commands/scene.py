import hashlib
from pathlib import Path

import click

from ...records.errors import InputError
from ...records.files import check_writable, text_output
from ...testbed.scene import generate
from ..progress import progress

FILES = ("tracks.csv", "groups.csv")
CHECKSUMS = ".scene.sha256"
"""In the form of sha256sum. It tells an earlier scene, which may be replaced, from someone's recording."""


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
    record = Path(out, CHECKSUMS)
    generated = record.read_text(errors="replace") if record.is_file() else ""
    for path in (Path(out, name) for name in FILES):
        if path.is_file() and _checksum(path) not in generated:
            raise InputError(
                f"{path} is not as a scene left it, and would be replaced. Choose another --out."
            )
    check_writable(_first_new(Path(out, FILES[0])))
    scene = generate(people, minutes, size, seed, moving_share, rate, progress)
    scene.write(out)
    with text_output(record) as file:
        file.writelines(_checksum(Path(out, name)) for name in FILES)
    click.echo(f"Wrote {people} people in {len(scene.tracks):,} frames to {out}.", err=True)


def _first_new(file: Path) -> Path:
    """What writing the file would make first. Its folder is not made until there is a scene to put in it."""
    return next((folder for folder in reversed(file.parents) if not folder.exists()), file)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n"
