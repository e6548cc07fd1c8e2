"""The site's situations as a live table in the terminal."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..agent.agent import Observer
from ..records.picture import Picture


def table_of(picture: Picture, title: str = "") -> Table:
    together = {name for situation in picture.situations for name in situation.members}
    alone = sorted(person.id for person in picture.people if person.id not in together)
    table = Table(
        "members", "head", "for", "sure", title=Text(title), caption=Text("Alone: " + ", ".join(alone))
    )
    for each in picture.situations:
        cells = ", ".join(each.members), each.head or "(not agreed)", f"{picture.t - each.since:.0f} s"
        table.add_row(*map(Text, cells), f"{each.confidence:.0%}")
    return table


@asynccontextmanager
async def live_table(observer: Observer, title: Callable[[], str]) -> AsyncGenerator[None]:
    async def refresh(live: Live) -> None:
        async for picture in observer.pictures(0.5):
            live.update(table_of(picture, title()), refresh=True)

    with Live(console=Console(stderr=True), auto_refresh=False) as live:
        task = asyncio.create_task(refresh(live))
        try:
            yield
        finally:
            task.cancel()
