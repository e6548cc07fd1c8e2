"""The options that the live commands and the experiments share."""

from collections.abc import Callable
from functools import wraps
from math import isnan
from typing import Any

import click

from ..transport.address import without_password


class Seconds(click.FloatRange):
    """click's own range lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds = super().convert(value, param, ctx)
        return self.fail(f"{value} is not a number.", param, ctx) if isnan(seconds) else seconds


def assignments(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"{without_password(value)!r} should be NAME=VALUE.")
    return {name.strip(): text for name, _, text in (value.partition("=") for value in values)}


set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    callback=assignments,
    metavar="NAME=VALUE",
    help="Any agent setting (docs/settings.md). May be given more than once.",
)
interface_option = click.option(
    "--interface", metavar="ADDRESS", help="Use only the interface with this IPv4 address."
)


def network_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --interface, --broker and --set, and pass them on as one dictionary, `settings`."""

    @interface_option
    @click.option(
        "--broker", metavar="URL", help="Use this MQTT broker: mqtt://host or mqtts://user@host:8883."
    )
    @set_option
    @wraps(command)
    def with_settings(*arguments: Any, settings: dict[str, Any], **options: Any) -> Any:
        given = {name: value for name in ("interface", "broker") if (value := options.pop(name)) is not None}
        return command(*arguments, settings=settings | given, **options)

    return with_settings
