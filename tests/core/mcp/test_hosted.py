import asyncio
import base64

import pytest
from aiohttp import web

from core.mcp import connection, server
from tests.core.mcp.hosted import Hosted, text
from tests.emulators.base import Server, until


async def test_every_page_of_tools_is_listed_and_a_new_tool_appears(caller, any_shop):
    listing = await caller.servers.listing()
    assert [tool.name for tool in listing.tools] == ["shop_echo", "shop_wait", "shop_prepared", "shop_grow"]
    assert (listing.tools[0].server, listing.tools[0].description, listing.problems) == ("shop", "Say it back.", [])

    await caller.call("shop_grow")

    await caller.lists("shop_grown")
    assert await caller.call("shop_grown") == "new"


async def test_a_change_that_is_not_announced_is_found_in_time(caller, monkeypatch):
    monkeypatch.setattr(connection, "CHECK_SECONDS", 0.1)
    async with Hosted("sse") as shop:
        caller.configure(shop=shop.entry)
        await caller.lists("shop_echo")
        shop.mcp.add_tool(lambda: "new", name="quiet")

        await caller.lists("shop_quiet")
        assert await caller.call("shop_quiet") == "new"


async def test_a_dozen_calls_run_at_once_and_cancelling_one_tells_the_server(caller, any_shop):
    calls = [asyncio.create_task(caller.call("shop_wait", label=f"n{number}")) for number in range(13)]
    await until(lambda: len(any_shop.waiting) == 13)

    calls.pop().cancel()
    await until(lambda: any_shop.cancelled == ["n12"])
    any_shop.gate.set()

    assert await asyncio.gather(*calls) == [f"n{number}" for number in range(12)]
    assert await caller.call("shop_echo", text="still here") == "still here"


async def test_a_hung_call_times_out_and_is_cancelled(caller, shop):
    caller.configure(shop=shop.entry | {"tool_call_timeout": 1})
    await caller.lists("shop_wait")

    assert "no answer within 1 second" in await caller.failure("shop_wait", label="slow")
    await until(lambda: shop.cancelled == ["slow"])


async def test_the_first_call_after_a_restart_works_and_is_made_once(caller, any_shop):
    await caller.call("shop_echo", text="before")

    await any_shop.restart()

    assert await caller.call("shop_echo", text="after") == "after"
    assert any_shop.echoed == ["before", "after"]


async def test_a_call_that_breaks_off_is_not_repeated(caller, any_shop):
    call = asyncio.create_task(caller.failure("shop_wait", label="pay"))
    await until(lambda: any_shop.waiting)

    await any_shop.restart()

    assert "outcome is unknown" in await call
    assert await caller.call("shop_echo", text="after") == "after"
    assert any_shop.waiting == ["pay"]


async def test_a_server_that_is_down_is_named_and_comes_back(caller, any_shop):
    await caller.lists("shop_echo")
    await any_shop.__aexit__()

    assert "was not called. The MCP server shop is unavailable" in await caller.failure("shop_echo", text="lost")
    assert "cannot be reached" in await caller.problems()
    assert await caller.names() == []

    await any_shop.__aenter__()
    await caller.lists("shop_echo")
    assert (await caller.problems(), any_shop.echoed) == ("", [])


async def test_a_failing_server_is_left_alone_between_attempts_unless_it_is_called(caller, old, monkeypatch):
    monkeypatch.setattr(server, "RETRY_WAITS", (0, 0, 300))
    async with Hosted("sse") as shop:
        shop.refuse = lambda headers: 503
        caller.configure(shop=shop.entry)
        await until(lambda: len(shop.headers) == 3)
        caller.configure(shop=shop.entry, old=old.entry())
        await caller.lists("old_echo")
        assert len(shop.headers) == 3

        shop.refuse = lambda headers: None
        assert await caller.call("shop_echo", text="now") == "now"


@pytest.mark.parametrize(("status", "told"), [(429, "was refused: it answered HTTP 429"), (504, "outcome is unknown")])
async def test_a_proxys_error_says_whether_the_call_may_have_been_made(caller, shop, status, told):
    await caller.lists("shop_echo")
    shop.refuse = lambda headers: headers.get("mcp-method") == "tools/call" and status

    assert told in await caller.failure("shop_echo", text="once")
    assert [headers.get("mcp-method") for headers in shop.headers].count("tools/call") == 1


async def test_a_call_in_flight_finishes_when_its_server_is_removed(caller, shop):
    call = asyncio.create_task(caller.call("shop_wait", label="last"))
    await until(lambda: shop.waiting)

    caller.configure()
    assert "no tool named" in await caller.failure("shop_echo", text="late")
    shop.gate.set()

    assert await call == "last"


async def test_headers_are_sent_and_no_secret_reaches_the_model(caller, any_shop):
    any_shop.refuse = lambda headers: headers.get("authorization") != "Bearer right-token" and 401
    url = any_shop.entry["url"] + "?api_key=query-secret"

    caller.configure(shop={"url": url, "headers": {"Authorization": "Bearer wrong-token"}})
    assert await caller.problems() == (
        "The MCP server shop is unavailable: it answered HTTP 401 Unauthorized (check its credentials)."
    )

    caller.configure(shop={"url": url, "headers": {"Authorization": "Bearer right-token"}})
    any_shop.result = {"content": [text(f"right-token may not use {url}")], "isError": True}
    assert await caller.failure("shop_prepared") == f"*** may not use {any_shop.entry['url']}?api_key=***"


async def test_names_are_plain_short_and_distinct_and_each_reaches_its_own_tool(caller, shop):
    own = ["a.b", "a/b", "a_b", "größe", "x" * 80, "x" * 81, "two_echo"]
    for name in own:
        shop.mcp.add_tool((lambda own: lambda: own)(name), name=name)
    caller.configure(**dict.fromkeys(["shop", "shop_two", "shop two", "店"], shop.entry))

    tools = (await caller.servers.listing()).tools
    names = [tool.name for tool in tools]

    assert len(set(names)) == 4 * 11
    assert all(len(name) <= 64 and name.isascii() and name.replace("-", "_").isidentifier() for name in names)
    assert [await caller.call(name) for name in names[4:11]] == own
    assert await caller.call("shop_a_b") == "a_b"
    assert await caller.call("shop_two_echo", text="second") == "second"
    assert "Did you mean shop_echo?" in await caller.failure("shop_ecko")


async def test_an_endless_list_of_tools_is_refused(caller, shop, monkeypatch):
    monkeypatch.setattr(connection, "MOST_TOOLS", 2)

    assert "longer than 2 tools" in await caller.problems()


class Issuer(Server):
    def __init__(self):
        self.forms = []

    def routes(self):
        return [web.post("/oauth/token", self._token)]

    async def _token(self, request):
        if request.headers.get("Authorization") != f"Basic {base64.b64encode(b'bot:open-sesame').decode()}":
            return web.json_response({"error": "invalid_client"}, status=401)
        self.forms.append(dict(await request.post()))
        return web.json_response({"access_token": f"t{len(self.forms)}", "token_type": "Bearer", "expires_in": 3600})


@pytest.mark.parametrize("wire", ["http", "sse"])
async def test_client_credentials_get_a_token_and_a_new_one_when_it_is_refused(caller, wire):
    async with Issuer() as issuer, Hosted(wire) as shop:
        oauth = {"token_url": f"{issuer.url}/oauth/token", "client_id": "bot", "scope": "a b", "audience": "shop"}
        shop.refuse = lambda headers: headers.get("authorization") != "Bearer t1" and 401
        caller.configure(shop=shop.entry | {"oauth": oauth | {"client_secret": "wrong-secret"}})
        assert "check its oauth" in await caller.problems()

        caller.configure(shop=shop.entry | {"oauth": oauth | {"client_secret": "open-sesame"}})
        assert await caller.call("shop_echo", text="in") == "in"
        assert issuer.forms == [{"grant_type": "client_credentials", "scope": "a b", "audience": "shop"}]

        shop.refuse = lambda headers: headers.get("authorization") != "Bearer t2" and 401
        assert await caller.call("shop_echo", text="again") == "again"
