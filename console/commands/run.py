import asyncio
import json
import logging
import sys
import time
from pathlib import Path
from typing import Any

import click

from ...agent.agent import Agent
from ...agent.person import PersonNode
from ...records.feed import Feed
from ...records.layout import Layout
from ...records.views import view_line
from ..live_options import network_options
from ..options import layout_options
from ..running import until_stopped

log = logging.getLogger(__name__)


@click.command()
@click.argument("identity")
@click.option("--source", help="- (the feed on standard input), mqtt://host/topic, kinect, or a recording.")
@click.option(
    "--tag", metavar="ID", help="Which id in the source, or which provider's track, is this person."
)
@click.option("--testbed", is_flag=True, hidden=True)
@layout_options
@network_options
def command(
    identity: str,
    source: str | None,
    tag: str | None,
    testbed: bool,
    layout: Layout,
    settings: dict[str, Any],
) -> None:
    """Run a person's agent or a provider, as IDENTITY says.

    A person's agent prints a line of JSON whenever its situation changes. When the source ends it says
    goodbye. With no source it relies on providers.
    """
    agent = Agent.from_file(identity, tag=tag, **settings)
    if testbed:
        _wait_for_cue(agent, layout)
    started, cpu = time.monotonic(), time.process_time()
    until_stopped(_run(agent, source, layout))
    if testbed:
        cost = {
            "seconds": time.monotonic() - started,
            "cpu": time.process_time() - cpu,
            "rss_mib": _peak_rss_mib(),
        }
        print(json.dumps({"cost": cost | agent.sent}), flush=True)


async def _run(agent: Agent, source: str | None, layout: Layout) -> None:
    async with agent:
        jobs = [_print_views(agent) if isinstance(agent.node, PersonNode) else agent.wait()]
        if source is not None:
            jobs.append(agent.follow(source, layout))
        elif not isinstance(agent.node, PersonNode):
            log.warning("%r is a provider, and without --source it has nothing to report.", agent.name)
        tasks = list(map(asyncio.create_task, jobs))
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()


async def _print_views(agent: Agent) -> None:
    async for view in agent.situations():
        print(view_line(view), flush=True)


def _wait_for_cue(agent: Agent, layout: Layout) -> None:
    """A testbed starts its processes early. Say that this one is ready, and wait in silence for its turn.

    The cue is the first pose. A crowd that started without places would greet each other all at once.
    """
    logging.getLogger("ospace").setLevel(logging.WARNING)
    print(flush=True)
    with open(0, "rb", buffering=0, closefd=False) as feed:
        cue = feed.readline()
    if not cue:
        sys.exit(0)
    for seen in Feed(layout).parse(cue) if cue.strip() else ():
        agent.observe(seen)


def _peak_rss_mib() -> float | None:
    # getrusage would count the parent's memory from before the exec.
    status = Path("/proc/self/status")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024 if status.exists() else None
