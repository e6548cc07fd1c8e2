"""Mosquitto as a site's broker: its settings, its access rules, and its process."""

import asyncio
import ctypes
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import AsyncGenerator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..records.errors import InputError, OspaceError
from ..records.limits import MAX_DATAGRAM_BYTES
from .interfaces import LOOPBACK

SETTINGS_FILE, RULES_FILE, AUTHORITY_FILE, CHAIN_FILE = "mosquitto.conf", "acl", "authority.pem", "broker.pem"
LISTENER = re.compile(r"^listener (\d+).*", re.MULTILINE)
SITE_RULE = re.compile(r"^pattern readwrite ospace/(\w+)/#", re.MULTILINE)
_PR_SET_PDEATHSIG = 1


def settings(port: int) -> str:
    return f"""\
# Paths are relative: start Mosquitto in this folder, as `ospace site serve` does.
listener {port}
cafile {AUTHORITY_FILE}
certfile {CHAIN_FILE}
keyfile {CHAIN_FILE}
tls_version tlsv1.3
require_certificate true
use_identity_as_username true
allow_anonymous false
acl_file {RULES_FILE}

# A late opinion is worth nothing, so nothing is kept.
persistence false
retain_available false
max_qos 0
max_queued_messages 1000
max_packet_size {MAX_DATAGRAM_BYTES * 16}
set_tcp_nodelay true
connection_messages false
log_type error

# Stay the user who started it and owns these private files. That need not be root.
user root
"""


def rules(site_id: str, revoked: Iterable[str]) -> str:
    refusals = "".join(f"\nuser {pseudonym}\ntopic deny ospace/#\n" for pseudonym in revoked)
    return f"# All certified devices but the revoked.\npattern readwrite ospace/{site_id}/#\n{refusals}"


@asynccontextmanager
async def running(folder: Path, host: str | None, port: int) -> AsyncGenerator["subprocess.Popen[bytes]"]:
    """Mosquitto with a folder's settings, from the moment that it listens: on one address, or on all."""
    program = shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if program is None:
        raise OspaceError("Mosquitto is not installed. Install it: sudo apt install mosquitto")
    if _listens(host, port):
        raise OspaceError(f"TCP port {port} is taken. Stop what uses it, or choose another with --port.")
    with TemporaryDirectory() as scratch:
        chosen, text = Path(scratch, SETTINGS_FILE), read(folder / SETTINGS_FILE)
        chosen.write_text(LISTENER.sub(f"listener {port} {host}", text) if host else text)  # noqa: ASYNC240
        child = _start([program, "-c", str(chosen)], folder)
        try:
            while not _listens(host, port):
                if child.poll() is not None:
                    raise OspaceError("Mosquitto did not start. Its own message is above.")
                await asyncio.sleep(0.05)
            yield child
        finally:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(5)
            child.kill()


def read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give the folder that `ospace site broker DIR` wrote."
        ) from error


def _start(command: list[str], folder: Path) -> "subprocess.Popen[bytes]":
    # Linux ends it with this process, even if this one is killed outright.
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    return subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=prctl and (lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)),
    )


def _listens(host: str | None, port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((host or LOOPBACK, port)) == 0
