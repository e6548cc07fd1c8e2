"""The `ospace` command: finds the subcommand, and turns failures into a message and an exit status."""

import io
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Any, cast

import click

from ..records.errors import InputError, OspaceError
from .passwords import private_arguments

Sections = dict[str, dict[str, str]]

COMMANDS: Sections = {
    "On recordings": {
        "detect": "Find who is with whom in a tracks file or a stream.",
        "relations": "Judge each walking pair: colleagues, family, couple or friends.",
        "gestures": "Spot gestures in skeleton recordings.",
        "convert": "Turn any supported recording into a tracks file.",
        "train": "Fit a model to your own labelled data.",
        "evaluate": "Score groups or views against labels.",
        "report": "Make one self-contained page of plots.",
        "export": "Write situations, contacts or the network for other tools.",
    },
    "Experiments": {
        "demo": "Watch real agents agree on a generated scene.",
        "scene": "Generate tracks and labels.",
        "simulate": "Run an agent for each person on virtual time.",
        "testbed": "Run an agent process for each person on this machine.",
    },
    "Live": {
        "site": "Make a site, and enroll, list or revoke its devices.",
        "run": "Run a person's agent or a provider.",
        "watch": "Show, serve or record the whole site's situations.",
        "forget": "Erase one person from a history.",
        "doctor": "Find out why agents do not hear each other.",
    },
}


class LazyGroup(click.Group):
    """Imports a command's module only when that command runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f".commands.{cmd_name}", __package__).command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl(list(section.items()))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="ospace")
def ospace() -> None:
    """Devices agree on who is with whom, with no server that watches everyone."""


def main() -> None:
    # Our matrices are tiny: more threads only cost memory and wake-ups.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    cast("io.TextIOWrapper[Any]", sys.stdout).reconfigure(encoding="utf-8")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ospace").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # not under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        ospace.main(private_arguments(), prog_name="ospace", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "ospace"
        _fail(f"{error.format_message()} See `{command} --help`.", 2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("Interrupted.", 1)
    except InputError as error:
        _fail(str(error), 2)
    except OspaceError as error:
        _fail(str(error), 1)
    except OSError as error:
        _fail(f"{error.filename}: " * bool(error.filename) + f"{error.strerror or error}.", 1)


def _fail(message: str, status: int) -> None:
    click.echo(f"ospace: {message}", err=True)
    sys.exit(status)
