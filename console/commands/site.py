from typing import Any

import click

from ...agent.settings import Settings
from ...identity.certificate import Role
from ...identity.site import enroll, init_site
from ..live_options import set_option


@click.group()
def command() -> None:
    """Make a site, and enroll, list or revoke its devices."""


@command.command("init")
@click.argument("folder", metavar="DIR")
@set_option
def init(folder: str, settings: dict[str, Any]) -> None:
    """Make a site: its authority, keys and settings."""
    Settings().changed(settings)
    init_site(folder, settings)
    click.echo(
        f"Made a site in {folder}. Keep it private. Next: ospace site enroll {folder} NAME...", err=True
    )


@command.command("enroll")
@click.argument("folder", metavar="DIR")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--role", type=click.Choice([role.value for role in Role]), default=Role.PERSON.value)
def enroll_command(folder: str, names: tuple[str, ...], role: str) -> None:
    """Write DIR/NAME.identity, the only file that a device needs."""
    for path in enroll(folder, names, Role(role)):
        click.echo(path)
