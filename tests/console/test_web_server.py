"""Who may read the live page."""

import json

import pytest
from aiohttp import ClientSession
from staged_site import plain

from ospace.console.web.server import LivePage
from ospace.records import picture
from ospace.records.errors import InputError

PATHS = ("", "events", "pair?a=ana&b=bo")
TOKEN = "a token that is long enough"


def explain(a, b):
    return [picture.Testimony(a, "person", 0.8, 0.1, 1.0)]


async def statuses(page, params=None, **headers):
    async with ClientSession() as client:
        responses = [
            await client.get(page.url.split("?")[0] + to, params=params, headers=headers) for to in PATHS
        ]
        for response in responses:
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]
            assert "Access-Control-Allow-Origin" not in response.headers
            response.close()
    return [response.status for response in responses]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:80", "127.0.0.1", "[::1]:9")),
        *((host, 403) for host in ("rebound.test", "127.0.0.1.rebound.test:80", "localhost.test", "[")),
    ],
)
async def test_without_a_token_only_loopbacks_own_names_are_answered(host, status):
    async with LivePage(explain) as page:
        assert page.url.startswith("http://127.0.0.1:")
        assert await statuses(page, Host=host) == [status] * 3


async def test_another_site_may_link_to_the_page_but_not_read_its_data():
    async with LivePage(explain) as page:
        for site in ("cross-site", "same-site"):
            assert await statuses(page, **{"Sec-Fetch-Site": site}) == [200, 403, 403]


async def test_with_a_token_every_path_needs_it_under_any_name():
    async with LivePage(explain, token=TOKEN) as page:
        for wrong in (None, {"token": ""}, {"token": TOKEN[:-1]}, {"token": "ü" * 20}):
            assert await statuses(page, wrong) == [403] * 3
        assert await statuses(page, {"token": TOKEN}, Host="desk.test") == [200] * 3


def test_an_address_that_others_can_reach_is_refused_without_a_token_or_with_a_short_one():
    for host in ("0.0.0.0", "::", "", "192.0.2.1", "desk.test"):
        with pytest.raises(InputError, match="needs a token"):
            LivePage(explain, host=host)
    with pytest.raises(InputError, match="could be guessed"):
        LivePage(explain, host="0.0.0.0", token="secret")


async def test_a_port_in_use_is_named():
    async with LivePage(explain) as first:
        port = int(first.url.rstrip("/").rpartition(":")[2])
        with pytest.raises(InputError, match=f"port {port} .*in use"):
            await LivePage(explain, port).__aenter__()


async def test_a_late_reader_gets_the_past_and_then_the_latest_picture():
    async with LivePage(explain) as page, ClientSession() as client:
        page.show(plain(1.0, s="ana bo"))
        page.show(plain(2.0, "ana bo"))
        async with client.get(page.url + "events") as events:

            async def data():
                return json.loads((await events.content.readuntil(b"\n\n")).split(b"data: ")[1])

            assert await data() == [[1.0, "s", ["ana", "bo"], True], [2.0, "s", [], True]]
            page.show(plain(3.0))
            page.show(plain(4.0))
            assert (await data())["t"] == 4.0
        assert (await client.get(page.url + "pair?a=ana")).status == 400
