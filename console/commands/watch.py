from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import AsyncExitStack
from hashlib import blake2b
from typing import Any

import click
from rich.console import Console

from ...agent.agent import Observer, load
from ...identity.credentials import Identity
from ...records.changes import Changes
from ...records.picture import Picture
from ...records.recorder import Recorder
from ..live_options import network_options
from ..running import until_stopped
from ..table import live_table
from ..web.server import LOOPBACK, LivePage, is_loopback


@click.command()
@click.argument("identity")
@click.option("--json", "as_json", is_flag=True, help="Print a line for each change, in place of the table.")
@click.option(
    "--web", type=click.IntRange(0, 65_535), metavar="PORT", help="Serve a live page. 0 picks a port."
)
@click.option("--web-host", metavar="ADDRESS", help="Serve it here and not on loopback, behind a token.")
@click.option("--token", envvar="OSPACE_TOKEN", show_envvar=True, help="A token of your own for the page.")
@click.option("--record", metavar="DB", help="Add to this history, which is made if it is new.")
@network_options
def command(
    identity: str,
    as_json: bool,
    web: int | None,
    web_host: str | None,
    token: str | None,
    record: str | None,
    settings: dict[str, Any],
) -> None:
    """Show, serve or record the whole site's situations. IDENTITY is an observer's."""
    if web_host and web is None:
        raise click.UsageError("--web-host needs --web PORT.")
    credentials, chosen = load(identity, settings)
    observer, host = Observer(credentials, chosen), web_host or LOOPBACK
    if token is None and not is_loopback(host):
        token = _token_of(credentials)
    page = None if web is None else LivePage(observer.explain, web, host, token)
    until_stopped(_watch(observer, as_json, page, None if record is None else Recorder(record)))


async def _watch(observer: Observer, as_json: bool, page: LivePage | None, recorder: Recorder | None) -> None:
    async with AsyncExitStack() as stack:
        outlets: list[Callable[[Picture], None]] = []
        if recorder:
            outlets.append(stack.enter_context(recorder).add)
        if page:
            outlets.append((await stack.enter_async_context(page)).show)
            click.echo(f"Live page: {page.url}", err=True)
        await stack.enter_async_context(observer)
        outlets.append(_json_lines() if as_json else stack.enter_context(live_table(Console())))
        async for picture in observer.pictures():
            for outlet in outlets:
                outlet(picture)


def _json_lines() -> Callable[[Picture], None]:
    changes = Changes()

    def show(picture: Picture) -> None:
        for change in changes.see(picture):
            print(change.line(), flush=True)

    return show


def _token_of(identity: Identity) -> str:
    """The same at every start, so that an open page outlives a restart. It tells nothing of the key."""
    digest = blake2b(b"ospace live page", key=identity.signing_secret, digest_size=18).digest()
    return urlsafe_b64encode(digest).decode()
