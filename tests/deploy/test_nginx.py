"""What passes through a real nginx with our configuration."""

import asyncio
import socket
import struct
import uuid

import aiohttp
import pytest
from aiohttp import web

from core.workstation.links import DOWNLOAD, OURS, SIGN_IN
from tests.bots.web.site import TOKEN, Site
from tests.deploy.nginx import certify, free_port, nginx
from tests.emulators.base import Server, until
from tests.platforms import new_emulator

SANDBOX = f"code-{'3f' * 10}.localhost:2026"
SECRET = "5ec4e7" * 8


class Replica(Server):
    """It tells what reached it, and when."""

    def __init__(self):
        self.bytes_read, self.may_end = 0, asyncio.Event()

    @property
    def port(self):
        return self._runner.addresses[0][1]

    def routes(self):
        return [
            web.get("/events", self._events),
            web.get("/socket", self._socket),
            web.route("*", "/{_:.*}", self._echo),
        ]

    async def _events(self, request):
        await (response := web.StreamResponse(headers={"Content-Type": "text/event-stream"})).prepare(request)
        await response.write(b"data: first\n\n")
        await self.may_end.wait()
        return response

    async def _socket(self, request):
        await (connection := web.WebSocketResponse()).prepare(request)
        async for message in connection:
            await connection.send_str(f"{message.data} at {request.host}")
        return connection

    async def _echo(self, request):
        async for chunk in request.content.iter_any():
            self.bytes_read += len(chunk)
        return web.json_response({"port": self.port, "path": request.raw_path, **request.headers})


@pytest.fixture
async def replica():
    async with Replica() as replica:
        yield replica


@pytest.fixture
async def client():
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)) as client:
        yield client


async def test_events_websockets_and_uploads_pass_as_they_come(replica, client):
    async def body():
        yield bytes(2**16)
        await until(lambda: replica.bytes_read)
        for _ in range(128):
            yield bytes(2**20)

    async with nginx([replica.port]) as front:
        async with client.get(f"{front.url}/events") as events:
            assert await events.content.readline() == b"data: first\n"
            replica.may_end.set()

        async with client.ws_connect(f"{front.url}/socket", headers={"Host": SANDBOX}) as connection:
            await connection.send_str("hello")
            assert await connection.receive_str() == f"hello at {SANDBOX}"

        # On a sandbox's host, this path has none of the limits of a platform's events.
        for host, path in (("localhost", "/upload"), (SANDBOX, "/platforms/upload")):
            replica.bytes_read = 0
            assert (await client.post(front.url + path, data=body(), headers={"Host": host})).status == 200
            assert replica.bytes_read == 2**16 + 2**27


async def test_what_a_client_says_of_its_scheme_and_address_is_dropped(replica, client):
    claims = {"X-Forwarded-Proto": "https", "X-Forwarded-For": "10.0.0.1", "X-Forwarded-Host": "a", "Forwarded": "by=a"}
    async with nginx([replica.port]) as front:
        seen = await (await client.get(f"{front.url}/a%2Fb//c?d=%26", headers=claims)).json()
    assert [seen.get(name) for name in claims] == ["http", "127.0.0.1", None, None]
    assert seen["path"] == "/a%2Fb//c?d=%26"


@pytest.mark.parametrize("status", [200, 502])
async def test_the_log_has_no_secret_of_a_link(replica, client, status):
    paths = [f"{kind}{SECRET}" for kind in (OURS, DOWNLOAD, SIGN_IN, "/%73ign-in/", "/chat?key=")]
    async with nginx([replica.port if status == 200 else free_port()]) as front:
        for path in paths:
            for host in ("localhost", SANDBOX):
                headers = {"Host": host, "Referer": f"http://localhost{SIGN_IN}{SECRET}"}
                assert (await client.get(front.url + path, headers=headers)).status == status
        await until(lambda: front.log.count(f'" {status} ') == 2 * len(paths), what=lambda: front.log)
        assert SECRET not in front.log
        assert all(f"GET {shown}" in front.log for shown in (f"{OURS}***", f"{DOWNLOAD}***", f"{SIGN_IN}***", "/chat"))


async def test_a_replica_that_is_down_is_passed_over(replica, client):
    async with nginx([free_port(), replica.port]) as front:
        for _ in range(4):
            assert (await client.post(f"{front.url}/api/x", data=bytes(2**20))).status == 200
        assert replica.bytes_read == 4 * 2**20
        assert 'answered="502, 200"' in front.log


async def test_only_a_platforms_event_is_sent_again_after_a_replica_dies_with_it(replica, client):
    async def die(reader, writer):
        await reader.readuntil(b"the body")
        writer.close()

    async with await asyncio.start_server(die, "127.0.0.1", 0) as dying:
        for path, status in (("/api/x", 502), ("/platforms/slack", 200)):
            async with nginx([dying.sockets[0].getsockname()[1], replica.port]) as front:
                assert (await client.post(front.url + path, data=b"the body")).status == status
    assert replica.bytes_read == len(b"the body")


async def test_a_name_is_followed_to_each_of_its_addresses(replica, client):
    class Names(asyncio.DatagramProtocol):
        def datagram_received(self, query, asker):
            # Nothing listens on the first.
            addresses = map(socket.inet_aton, ("127.0.0.2", "127.0.0.1"))
            answers = b"".join(struct.pack(">HHHIH4s", 0xC00C, 1, 1, 600, 4, each) for each in addresses)
            names.sendto(query[:2] + struct.pack(">5H", 0x8180, 1, 2, 0, 0) + query[12:] + answers, asker)

    names, _ = await asyncio.get_running_loop().create_datagram_endpoint(Names, ("127.0.0.1", 0))
    resolver = f"127.0.0.1:{names.get_extra_info('sockname')[1]}"
    async with nginx([f"hartline:{replica.port}"], resolver=resolver) as front:
        for _ in range(24):
            assert (await client.post(f"{front.url}/api/x", data=b"x")).status == 200
        assert f'replica="127.0.0.2:{replica.port}, 127.0.0.1:{replica.port}"' in front.log
    names.close()


async def test_hartline_behind_tls_signs_in_securely_and_sets_the_limit_of_uploads(model, tmp_path, client):
    options = {"ssl": await certify(tmp_path), "allow_redirects": False}

    async with (
        new_emulator("slack") as chat,
        Site(chat, model, tmp_path).serving(HARTLINE_MAX_UPLOAD_MB="8") as site,
        nginx([site.url.removeprefix("http://")], tls=tmp_path) as front,
    ):
        signed_in = await client.post((await site.link()).replace(site.url, front.url), **options)
        assert signed_in.cookies["__Host-hartline-session"]["secure"]

        plain = await client.get(f"http://127.0.0.1:{front.port}/chat", **options)
        assert (plain.status, plain.headers["Location"]) == (308, f"{front.url}/chat")

        address, token = f"{front.url}/api/threads/{uuid.uuid4()}/uploads", {"Authorization": f"Bearer {TOKEN}"}
        for megabytes, status, words in ((7, 200, "big.bin"), (9, 413, "HARTLINE_MAX_UPLOAD_MB")):
            (form := aiohttp.FormData()).add_field("files", bytes(megabytes * 2**20), filename="big.bin")
            response = await client.post(address, data=form, headers=token, **options)
            assert (response.status, words in await response.text()) == (status, True)

    (tmp_path / "privkey.pem").unlink()
    with pytest.raises(RuntimeError, match=r"cannot load certificate key.*privkey\.pem"):
        async with nginx([free_port()], tls=tmp_path):
            pass
