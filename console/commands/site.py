from typing import Any

import click

from ...agent.broker import make_broker, serve_broker
from ...agent.courier import Delivery, checked_settings, revoke_identity, set_site
from ...identity.certificate import Role
from ...identity.site import Site, enroll, init_site
from ...records.errors import OspaceError
from ...transport.address import PORTS, without_password
from ..live_options import assignments, interface_option, network_options, set_option
from ..running import until_stopped

MAX_NAMED = 12


@click.group()
def command() -> None:
    """Make a site, and enroll, list or revoke its devices."""


@command.command("init")
@click.argument("folder", metavar="DIR")
@set_option
def init(folder: str, settings: dict[str, Any]) -> None:
    """Make a site: its authority, keys and settings."""
    checked_settings(settings)
    init_site(folder, settings)
    _say(f"Made a site in {folder}. Keep it private. Next: ospace site enroll {folder} NAME...")


@command.command("enroll")
@click.argument("folder", metavar="DIR")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--role", type=click.Choice([role.value for role in Role]), default=Role.PERSON.value)
def enroll_command(folder: str, names: tuple[str, ...], role: str) -> None:
    """Write DIR/NAME.identity, the only file that a device needs."""
    for path in enroll(folder, names, Role(role)):
        click.echo(path)


@command.command("list")
@click.argument("folder", metavar="DIR")
def list_command(folder: str) -> None:
    """Say who is enrolled, and what the site's settings are."""
    site = Site.load(folder)
    width, revoked = max((len(each.name) for each in site.enrolled), default=0), set(site.revoked)
    for each in site.enrolled:
        click.echo(f"{each.name:{width}}  {each.role:8}  {'revoked' * (each.serial in revoked)}".rstrip())
    settings = ", ".join(f"{name}={without_password(str(value))}" for name, value in site.settings.items())
    _say(f"{len(site.members)} enrolled, key epoch {site.epoch}. Settings: {settings or 'the defaults'}.")


@command.command("revoke")
@click.argument("folder", metavar="DIR")
@click.argument("name")
@network_options
def revoke_command(folder: str, name: str, settings: dict[str, Any]) -> None:
    """Shut NAME's identity out of the running site, under a new site key."""
    _report(f"Revoked {name}.", until_stopped(revoke_identity(folder, name, **settings)))


@command.command("set")
@click.argument("folder", metavar="DIR")
@click.argument("changes", metavar="NAME=VALUE...", nargs=-1, required=True, callback=assignments)
@network_options
def set_command(folder: str, changes: dict[str, Any], settings: dict[str, Any]) -> None:
    """Change the settings of every device, from its next start. NAME= goes back to the default."""
    delivery = until_stopped(set_site(folder, changes, **settings))
    _report("Set. Each device uses the new settings from its next start.", delivery)


@command.command("broker")
@click.argument("folder", metavar="DIR")
@click.option("--port", type=click.IntRange(1, 65_535), default=PORTS["mqtts"])
def broker_command(folder: str, port: int) -> None:
    """Write DIR/broker: the certificate, settings and access rules for the site's Mosquitto."""
    home = make_broker(folder, port)
    click.echo(home)
    _say(f"Next, here or on the machine that you copy it to: ospace site serve {home}")


@command.command("serve")
@click.argument("folder", metavar="BROKER_DIR")
@interface_option
@click.option(
    "--announce-only", is_flag=True, help="Mosquitto already runs on this machine, from this folder."
)
def serve_command(folder: str, interface: str | None, announce_only: bool) -> None:
    """Run the site's Mosquitto, and announce it so that agents find it."""
    until_stopped(serve_broker(folder, interface, announce_only=announce_only))


def _report(done: str, delivery: Delivery | None) -> None:
    if delivery is None:
        raise OspaceError("Interrupted, perhaps before any device was told. Run the same command again.")
    if not delivery.heard:
        _say(
            f"{done} No running device answered, so none knows yet. Run this again when one is on, "
            "or start one with its renewed file from this folder."
        )
        return
    _say(f"{done} Heard with the new key: {_some(delivery.heard)}.")
    if delivery.silent:
        _say(f"Not heard: {_some(delivery.silent)}. Each catches up when it meets one of the others.")


def _some(names: tuple[str, ...]) -> str:
    return ", ".join(names[:MAX_NAMED]) + f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED)


def _say(text: str) -> None:
    click.echo(text, err=True)
