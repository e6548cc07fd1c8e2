"""A testbed's own Mosquitto, on loopback, set up as a real site's is."""

import socket
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from ..agent.broker import write_broker
from ..identity.site import Site
from ..transport import mosquitto
from ..transport.interfaces import LOOPBACK


def local_broker(site: Site, folder: Path, port: int) -> AbstractAsyncContextManager[object]:
    write_broker(site, folder, port)
    return mosquitto.running(folder, LOOPBACK, port)


def free_port(kind: socket.SocketKind = socket.SOCK_STREAM) -> int:
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]
