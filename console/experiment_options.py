"""What `simulate`, `testbed` and `demo` share: their options, and the summary that they print."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from .live_options import set_option

_OPTIONS = (
    click.argument("tracks"),
    click.option("--out", required=True, metavar="DIR", help="The run folder to write."),
    click.option("--duration", type=float, metavar="S", help="Only the first S seconds of the recording."),
    click.option("--labels", metavar="GROUPS", help="Adds scores to the summary. Agents never see them."),
    click.option(
        "--perception",
        type=click.Choice(["learned", "fuzzy", "gmm", "labels"]),
        help="How agents form opinions (default: learned). `labels` feeds each the truth about its pairs.",
    ),
    click.option(
        "--noise", default=0.0, metavar="P", help="With labels: the chance that a reading is wrong."
    ),
    click.option(
        "--sensing",
        type=click.Choice(["own", "nearby"]),
        default="own",
        help="Feed an agent its own pose only, or those of everyone in range.",
    ),
    click.option(
        "--loss", default=0.0, metavar="P", help="The share of packets that each directed link drops."
    ),
    click.option("--burst", default=0.0, metavar="S", help="Drop them in outages of this mean length."),
    click.option("--carriers", default=1.0, metavar="SHARE", help="The share of people who have an agent."),
    click.option("--providers", default=0, metavar="N", help="Fixed sensors that see everyone."),
    click.option("--seed", default=0, metavar="N"),
    set_option,
)

HEADLINES = (
    *("f1_exact", "f1_exact_pooled", "pair_f1", "one_view"),
    *("settle_median_s", "settle_p90_s", "spurious_per_agent_min"),
    *("messages_per_agent_s", "bytes_per_agent_s", "peak_rss_mib", "cpu_share"),
)


def experiment_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        option(command)
    return command


def headlines(summary: Mapping[str, Any]) -> dict[str, float]:
    figures = {**summary, **summary.get("scores", summary.get("groups_scores", {}))}
    return {name: figures[name] for name in HEADLINES if name in figures}


def print_summary(summary: Mapping[str, Any]) -> None:
    click.echo(f"{summary['agents']} agents, {summary['duration_s']:g} s")
    for name, value in headlines(summary).items():
        click.echo(f"  {name:<24}{value:g}")
