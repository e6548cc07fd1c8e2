import logging
from typing import Any

import click

from ...agent.doctor import diagnose
from ...records.errors import OspaceError
from ...records.layout import Layout
from ..live_options import Seconds, network_options
from ..options import layout_options
from ..running import until_stopped

COLOURS = {"ok": "green", "note": "yellow", "failed": "red"}


@click.command()
@click.argument("identity", required=False)
@click.option("--source", help="Also try this source, and list the tracks in it.")
@click.option("--tag", metavar="ID", help="The id that should be in the source.")
@click.option("--wait", type=Seconds(0.5, 600), default=5.0, metavar="S", help="How long to listen.")
@layout_options
@network_options
def command(
    identity: str | None,
    source: str | None,
    tag: str | None,
    wait: float,
    layout: Layout,
    settings: dict[str, Any],
) -> None:
    """Find out why agents do not hear each other, or why the source gives nothing.

    IDENTITY may be that of an agent that is running: it is not disturbed.
    """
    logging.getLogger("ospace").setLevel(logging.ERROR)  # the findings say it all
    findings = until_stopped(diagnose(identity, source, layout, tag=tag, wait=wait, **settings))
    if findings is None:
        raise click.Abort
    for each in findings:
        click.echo(f"{click.style(f'{each.verdict:6}', COLOURS[each.verdict])}  {each.check:9}  {each.text}")
        if each.remedy:
            click.echo(f"{'':19}{each.remedy}")
    if not identity:
        click.echo("Give an identity file to look for its site's broker and peers too.", err=True)
    if failed := dict.fromkeys(each.check for each in findings if each.verdict == "failed"):
        raise OspaceError(f"Failed: {', '.join(failed)}.")
