from contextlib import AsyncExitStack
from typing import Any

import click
from rich.console import Console

from ...agent.agent import Observer
from ...records.changes import Changes
from ..live_options import network_options
from ..running import until_stopped
from ..table import live_table


@click.command()
@click.argument("identity")
@click.option("--json", "as_json", is_flag=True, help="Print a line for each change, in place of the table.")
@network_options
def command(identity: str, as_json: bool, settings: dict[str, Any]) -> None:
    """Show the whole site's situations. IDENTITY is an observer's."""
    until_stopped(_watch(Observer.from_file(identity, **settings), as_json))


async def _watch(observer: Observer, as_json: bool) -> None:
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(observer)
        changes = Changes()
        show = None if as_json else stack.enter_context(live_table(Console()))
        async for picture in observer.pictures():
            if show:
                show(picture)
            else:
                for change in changes.see(picture):
                    print(change.line(), flush=True)
