"""What passes between a browser and a server in a sandbox, and for how long."""

import asyncio
import json
import os
from urllib.parse import urlencode

import aiohttp
import pytest
from aiohttp import WSMsgType

from bots.http import door
from core.policy import erasure
from tests.core.editor.studio import Studio, needs_the_editor
from tests.emulators.base import until


async def seen(visitor, path="/", **headers):
    """What the server in the sandbox was sent."""
    return json.loads(await (await visitor.get(path, **headers)).text())


async def has_closed(socket):
    return (await socket.receive(timeout=30)).type in (WSMsgType.CLOSE, WSMsgType.CLOSED, WSMsgType.ERROR)


async def test_requests_bodies_streams_and_websockets_pass_whole(any_studio):
    async with any_studio.serving() as studio:
        link = await studio.link(await studio.thread_with_server(), "8000")
        async with studio.visitor(link) as visitor:
            sent = await seen(visitor, odd := "//a%2Fb/../c%20d?x=%26+y", X_Forwarded_Host="elsewhere")
            assert (sent["path"], sent["port"]) == (odd[1:], 8000)  # http.server joins the leading slashes.
            assert sent["Host"] == sent["X-Forwarded-Host"] == link.raw_authority
            async with visitor.request("POST", "/", body := os.urandom(900_000), Content_Encoding="gzip") as response:
                assert await response.read() == body
            async with visitor.request("GET", "/stream") as response:
                assert await response.content.readexactly(5) == b"first"
            async with visitor.websocket(["one", "two"], Origin=str(link.origin())) as socket:
                await socket.send_str("héllo")
                await socket.send_bytes(b"\x00\xff")
                assert (await socket.receive_str(), await socket.receive_bytes()) == ("héllo", b"\x00\xff")
                await socket.send_str("close")
                closing = await socket.receive()
                assert (socket.protocol, closing.data, closing.extra) == ("two", 4001, "bye")

            assert await (await visitor.get("/bytes")).text() == "fine"
            assert (await visitor.get("/garbage")).status == 502
            with pytest.raises(aiohttp.ClientError):
                await visitor.get("/half")
            async with visitor.websocket() as socket:
                await socket.send_str("flood")
                assert await has_closed(socket)
            assert (await visitor.get()).status == 200


async def test_hosts_share_no_pass_no_cookie_and_no_request(studio):
    async with studio.serving(HARTLINE_SANDBOX_URL="https://*.boxes.example:8443"):
        chat = await studio.thread_with_server()
        link, sibling = await studio.link(chat, "8000"), await studio.link(chat, "8001")
        foreign = await studio.link(await studio.open_thread(), "8000")
        assert len({link.host, sibling.host, foreign.host}) == 3
        assert (link.scheme, link.host.partition(".")[2], link.port) == ("https", "boxes.example", 8443)
        async with studio.visitor() as visitor:
            name, *attributes = (await visitor.open(link)).headers["Set-Cookie"].split("; ")
            assert name.startswith("__Host-")
            assert set(attributes) == {"HttpOnly", "Max-Age=28800", "Path=/", "SameSite=Lax", "Secure"}
            assert (await seen(visitor, Cookie=f"a=1; {visitor.cookie}; b=2"))["Cookie"] == "a=1; b=2"

            for host in (sibling.raw_authority, foreign.raw_authority):
                assert (await visitor.get(Host=host)).status == 401
                assert (await visitor.get(link.raw_path, Host=host)).status == 403
            for host in ("boxes.example", "127.0.0.1", f"a.{link.host}", link.host.replace("boxes", "other")):
                # Any other host is the console's.
                assert (await (await visitor.get(Host=host)).json())["detail"] == "You are not signed in."
            as_cookie = f"__Host-hartline-pass={link.name}"
            for cookie in (
                "",
                as_cookie,
                visitor.cookie[:-1],
                visitor.cookie.replace("=W", "=X"),
                "__Host-hartline-pass=é",
            ):
                assert (await visitor.get(Cookie=cookie)).status == 401
            assert (await visitor.get(f"/.hartline/{visitor.cookie.partition('=')[2]}")).status == 403

            assert (await visitor.get(Host=link.host, Origin=str(link.origin()))).status == 200
            for headers in ({"Sec_Fetch_Site": "same-site"}, {"Origin": str(sibling.origin())}, {"Origin": "null"}):
                assert (await visitor.get(**headers)).status == 403
                with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                    await visitor.websocket(**headers)
            assert (await visitor.get("/worker.js", Service_Worker="script")).status == 403
            assert (await visitor.get("/app/worker.js", Service_Worker="script")).status == 200

            cookies = ["a=1; Domain = boxes.example; Path=/", "__Host-hartline-pass=x", "=__Host-hartline-pass=x"]
            reaching = ["Clear-Site-Data", "Service-Worker-Allowed", "X-Accel-Redirect", "Access-Control-Allow-Origin"]
            wanted = [*(("Set-Cookie", each) for each in cookies), *((each, "/") for each in reaching)]
            got = (await visitor.get(f"/?{urlencode([*wanted, ('Cache-Control', 'public, max-age=9')])}")).headers
            assert got.getall("Set-Cookie") == ["a=1; Path=/"]
            assert not [each for each in reaching if each in got]
            assert got["Cache-Control"] == "private, max-age=9"

        async with studio.visitor(foreign) as visitor:
            assert "Nothing listens on port 8000" in await (await visitor.get()).text()
        assert len(studio.workspaces) == 1


@pytest.mark.parametrize(
    ("loss", "reason"),
    [
        ("revoked", "you no longer have access"),
        ("demoted", "the command code is not for the role guest"),
        ("ruled", "bash needs approval here"),
        ("expired", "it has expired"),
        ("erased", "its thread has been erased"),
    ],
)
async def test_losing_access_closes_what_is_open(studio, monkeypatch, loss, reason):
    monkeypatch.setattr(erasure, "STOPPING_SECONDS", 0)
    who = studio.principal(studio.chat.user)
    async with studio.serving():
        link = await studio.link(await studio.thread_with_server(), "8000")
        async with (
            studio.visitor(link) as visitor,
            visitor.websocket() as socket,
            visitor.request("GET", "/stream") as stream,
        ):
            await socket.send_str("hello")
            assert await socket.receive_str() == "hello"
            match loss:
                case "revoked":
                    await studio.operate("access", "revoke", who)
                case "demoted":
                    await studio.operate("access", "grant", who, "guest")
                case "ruled":
                    studio.set_up("approvals:\n  careful: {tools: [bash], verdict: ask}")
                case "expired":
                    studio.ahead = 8 * 3600 + 1
                case "erased":
                    await studio.operate("erase", who, "--yes")
            assert await has_closed(socket)
            with pytest.raises(aiohttp.ClientError):
                await stream.read()
            for response in (await visitor.get(), await visitor.open(link)):
                assert response.status == 403
                assert reason in await response.text()
        if loss == "erased":
            await until(lambda: not studio.workspaces)
    refused = await studio.audit("--action", "refused", "--actor", who)
    assert {reason in each["detail"]["reason"] for each in refused} == (set() if loss == "erased" else {True})


async def test_a_link_outlasts_previews_and_a_restart_but_not_its_time(
    command, telegram, model, tmp_path, database_url, bubblewrap
):
    studio = Studio(command, telegram, model, tmp_path, database_url)
    async with studio.serving(**bubblewrap):
        link = await studio.link(await studio.open_thread(), "8000")
        async with studio.visitor() as preview:
            await preview.open(link, User_Agent="Slackbot-LinkExpanding")
    async with studio.serving(**bubblewrap), studio.visitor(link) as person, studio.visitor() as latecomer:
        studio.ahead = 15 * 60 + 1
        assert "it has expired" in await (await latecomer.open(link)).text()
        assert not latecomer.cookie
        again = await person.open(link)
        assert (again.headers["Location"], again.headers.get("Set-Cookie")) == ("/", None)
        assert "Nothing listens" in await (await person.get()).text()
    entries = await studio.audit("port 8000", "--actor", studio.principal(telegram.user))
    assert sorted(each["action"] for each in entries) == ["linked", "opened", "opened", "refused"]
    assert any(each["detail"].get("browser") == "Slackbot-LinkExpanding" for each in entries)


async def test_a_thread_has_only_so_many_requests_open(studio, monkeypatch):
    monkeypatch.setattr(door, "MOST_REQUESTS", 1)
    async with studio.serving():
        link = await studio.link(await studio.thread_with_server(), "8000")
        async with studio.visitor(link) as visitor:
            async with visitor.request("GET", "/stream"):
                assert (await visitor.get()).status == 503
            async with asyncio.timeout(30):
                while (await visitor.get()).status != 200:
                    pass


async def test_opening_the_editor_does_not_lend_a_members_rights_to_a_guests_run(studio):
    needs_the_editor()
    guest = studio.chat.colleague
    async with studio.set_up(guest=guest).serving():
        chat = await studio.open_thread()
        link = await studio.link(chat)
        waiting = "touch begun; until [ -e go ]; do sleep 0.05; done"
        fetching = "python -c 'import urllib.request as r; r.urlopen(\"http://unlisted.test\")'"
        await studio.chat.follow_up(chat, f"run {waiting}; {fetching}", user=guest, mention=True)
        [begun] = await until(lambda: list(studio.home.glob("threads/*/workspace/begun")))
        async with studio.visitor(link) as visitor:
            assert (await visitor.get("/healthz")).status == 200
        begun.with_name("go").touch()
        await studio.says(chat, "Ran")
    [refused] = await studio.audit("unlisted.test", "--action", "refused")
    assert refused["actor"] == studio.principal(guest)
