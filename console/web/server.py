"""Serves the live page, and streams pictures to it as server-sent events."""

import asyncio
import os
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from hmac import compare_digest
from ipaddress import ip_address
from socket import gethostname
from typing import Self

import msgspec
from aiohttp import web
from yarl import URL

from ...records.changes import Changes
from ...records.errors import InputError
from ...records.feed import check_id
from ...records.picture import Picture, Testimony
from .page import page

LOOPBACK = "127.0.0.1"
MIN_TOKEN_CHARACTERS = 16
BACKLOG = 5_000
"""How many past changes a newly opened page gets for its timeline."""

Explain = Callable[[str, str], Sequence[Testimony]]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class LivePage:
    """Inside `async with`, `show` each picture, and open `url`. Port 0 takes any free port."""

    def __init__(
        self, explain: Explain, port: int = 0, host: str = LOOPBACK, token: str | None = None
    ) -> None:
        if token is None and not is_loopback(host):
            raise InputError(f"Others can reach {host}, so the page needs a token there.")
        if token is not None and len(token) < MIN_TOKEN_CHARACTERS:
            raise InputError(f"That token could be guessed. Give {MIN_TOKEN_CHARACTERS} characters or more.")
        self._explain, self._host, self._port, self._token = explain, host, port, token
        self._page = page("live", "Live")
        self._changes = Changes()
        self._past: deque[tuple[float, str, tuple[str, ...], bool]] = deque(maxlen=BACKLOG)
        self._readers: set[asyncio.Event] = set()
        self._latest = b""
        application = web.Application(middlewares=[self._guard])
        application.on_response_prepare.append(self._seal)
        routes = {"/": self._index, "/events": self._events, "/pair": self._pair}
        application.add_routes(web.get(path, handler, allow_head=False) for path, handler in routes.items())
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)

    @property
    def url(self) -> str:
        host = gethostname() if self._host in ("0.0.0.0", "::") else self._host
        query = {"token": self._token} if self._token else None
        return str(URL.build(scheme="http", host=host, port=self._port, path="/", query=query))

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, self._host, self._port).start()
        except OSError as error:
            await self._runner.cleanup()
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(
                f"Cannot serve on port {self._port} of {self._host}: {cause}. Choose another port or address."
            ) from error
        self._port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self._runner.cleanup()

    def show(self, picture: Picture) -> None:
        self._past.extend((c.t, c.situation, c.members, c.agreed) for c in self._changes.see(picture))
        if self._readers:
            self._latest = _event("picture", picture)
        for news in self._readers:
            news.set()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._token:
            if not compare_digest(_bytes(request.query.get("token", "")), _bytes(self._token)):
                raise web.HTTPForbidden(text="Open the whole address that ospace printed, with its token.\n")
        elif not _names_loopback(request.host):
            # Another site's name that resolves to loopback would make its scripts ours (DNS rebinding).
            raise web.HTTPForbidden(text="Open this page as localhost, or give ospace a --token.\n")
        if request.path != "/" and request.headers.get("Sec-Fetch-Site", "none") not in (
            "same-origin",
            "none",
        ):
            raise web.HTTPForbidden(text="Other sites may not read this.\n")
        return await handler(request)

    async def _seal(self, _request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(
            {
                "Content-Security-Policy": f"{self._page.policy}; frame-ancestors 'none'",
                "Cross-Origin-Resource-Policy": "same-origin",
                "X-Content-Type-Options": "nosniff",
                "Referrer-Policy": "no-referrer",
                "Cache-Control": "no-store",
            }
        )

    async def _index(self, _request: web.Request) -> web.Response:
        return web.Response(text=self._page.html, content_type="text/html")

    async def _events(self, request: web.Request) -> web.StreamResponse:
        """A slow reader skips pictures, so nothing piles up for it."""
        response, news = web.StreamResponse(headers={"Content-Type": "text/event-stream"}), asyncio.Event()
        self._readers.add(news)
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                await response.write(_event("past", list(self._past)))
                while await news.wait():
                    news.clear()
                    await response.write(self._latest)
        finally:
            self._readers.remove(news)
        return response

    async def _pair(self, request: web.Request) -> web.Response:
        try:
            a, b = (check_id(request.query.get(side, "")) for side in "ab")
        except InputError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        return web.Response(body=msgspec.json.encode(self._explain(a, b)), content_type="application/json")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _names_loopback(header: str) -> bool:
    try:
        return is_loopback(URL.build(authority=header).host or "")
    except ValueError:
        return False


def _bytes(token: str) -> bytes:
    return token.encode(errors="replace")


def _event(name: str, value: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(value, enc_hook=float))
