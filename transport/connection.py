"""One connection to a broker, through aiomqtt, and the words for why it failed."""

# aiomqtt leaves its socket open when a connection fails half way, and has no public way to close it.
# pyright: reportPrivateUsage=false

import asyncio
import logging
import os
import socket
import ssl
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar, cast

import aiomqtt

from ..records.errors import InputError, OspaceError
from .address import PASSWORD_VARIABLE, Address

Result = TypeVar("Result")

KEEPALIVE = 4
PATIENCE = 3.0
"""Seconds without an answer after which a connection counts as dead. TCP by itself would wait for minutes."""

_SILENT = logging.Logger("mqtt", logging.CRITICAL)
_OPTIONS = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
if sys.platform == "linux":
    _OPTIONS.append((socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(1000 * PATIENCE)))


class BrokerError(OspaceError):
    def __init__(self, text: str, *, untrusted: bool = False) -> None:
        super().__init__(text)
        self.untrusted = untrusted
        """It was the broker's certificate that failed."""


class _Client(aiomqtt.Client):
    async def _wait_for(self, fut: Awaitable[Result], timeout: float | None) -> Result:  # noqa: ASYNC109
        """Python 3.11's `wait_for` can swallow a cancellation, and then an agent would never stop."""
        try:
            async with asyncio.timeout(PATIENCE):
                return await fut
        except TimeoutError:
            raise aiomqtt.MqttError("it does not answer") from None


def site_context(authority: str, chain: str) -> ssl.SSLContext:
    """Trusts the site's own broker at any address, since the authority certifies no other server."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    try:
        context.load_verify_locations(cadata=authority)
        if chain:
            with TemporaryDirectory() as private:  # ssl takes a key from a file only
                Path(private, "chain").write_text(chain)
                context.load_cert_chain(Path(private, "chain"))
    except (ssl.SSLError, ValueError, TypeError):
        raise InputError("The site's TLS certificates are damaged. Copy their file again.") from None
    return context


@asynccontextmanager
async def connected(
    address: Address,
    context: ssl.SSLContext | None,
    interface: str | None,
    on_message: Callable[[str, bytes], None],
    password_variable: str = PASSWORD_VARIABLE,
) -> AsyncGenerator[aiomqtt.Client]:
    """Any failure, also within the block, is raised as a `BrokerError`."""

    class Unqueued(asyncio.Queue[aiomqtt.Message]):
        """Each message is handled as it is read, so nothing piles up. A retained one is old, and left out."""

        def put_nowait(self, item: aiomqtt.Message) -> None:
            if not item.retain:
                on_message(item.topic.value, item.payload)

    client = _Client(
        address.host,
        address.port,
        username=address.user,
        password=address.password,
        identifier=os.urandom(11).hex(),
        logger=_SILENT,
        queue_type=Unqueued,
        keepalive=KEEPALIVE,
        bind_address=interface or "",
        tls_context=context,
        socket_options=_OPTIONS,
    )
    paho = client._client
    paho.connect_timeout = PATIENCE
    opening = asyncio.ensure_future(client.__aenter__())  # it connects in a thread, which nothing can cancel
    try:
        await asyncio.shield(opening)
        # aiomqtt's own hook waits a turn of the loop, by which time the socket may be closed.
        watch = asyncio.get_running_loop().add_writer
        paho.on_socket_register_write = lambda _paho, _data, sock: watch(sock.fileno(), paho.loop_write)
        yield client
    except (aiomqtt.MqttError, ExceptionGroup) as error:
        cause = cast(Exception, error.exceptions[0] if isinstance(error, ExceptionGroup) else error)
        if not isinstance(cause, aiomqtt.MqttError):
            raise
        raise _explained(cause, address, password_variable) from None
    finally:
        if opening.done():
            _close(client, opening)
        else:
            opening.add_done_callback(lambda _: _close(client, opening))


async def subscribe(client: aiomqtt.Client, topics: Iterable[str]) -> None:
    codes = await client.subscribe([(topic, 0) for topic in topics])
    if any(getattr(code, "is_failure", False) for code in codes):
        raise aiomqtt.MqttError("its access rules refuse the subscription")


async def until_lost(client: aiomqtt.Client) -> None:
    async for _ in client.messages:
        pass


def _close(client: aiomqtt.Client, opening: "asyncio.Future[_Client]") -> None:
    client._client.on_socket_register_write = None  # then paho writes at once
    with suppress(OSError):
        client._client.disconnect()
    client._client._sock_close()
    for future in (opening, client._connected, client._disconnected):
        if future.done() and not future.cancelled():
            future.exception()  # seen, so that asyncio does not log it


def _explained(error: BaseException, address: Address, password_variable: str) -> BrokerError:
    text = str(error)
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return BrokerError(
            f"The certificate of {address} is neither this site's nor one that this machine trusts for that "
            "name. Check the name and the clock, or put your own authority's file in SSL_CERT_FILE.",
            untrusted=True,
        )
    if "authorized" in text or "password" in text:
        remedy = f"Give the user as user@host, and the password in {password_variable}."
    elif "subscription" in text:
        remedy = "Allow this user the topics, which for a site's traffic are ospace/#."
    else:
        remedy = "Check that it runs, that no firewall is in the way, and whether it is mqtt:// or mqtts://."
    cause = "the connection was lost" if "iteration" in text else text.rpartition("] ")[2].rstrip(".")
    return BrokerError(f"No connection to {address}: {cause}. {remedy}")
