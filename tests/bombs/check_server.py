"""One server, under a limit on its memory, is given a bomb at each door and must go on answering."""

import json
import socket
import sys
from contextlib import AsyncExitStack, suppress

import psutil
import pytest
import pytest_asyncio
from aiohttp import web

from adapters.telegram import webhook
from adapters.telegram.settings import Settings
from bots.http.guard import own_token
from tests.bombs import making
from tests.emulators.base import Server, until
from tests.emulators.model import ScriptedModel, call, echo, in_turn
from tests.installed import Installation
from tests.outcomes import answers
from tests.platforms import new_emulator

ROOM_MB = 400
"""Above what the server has after its first answer."""
EVENTS = "text/event-stream"
ENDLESS_LINE = "import sys\nwhile True: sys.stdout.write('a' * 65536)"


async def endless(request, media_type, start=b""):
    await (response := web.StreamResponse(headers={"Content-Type": media_type})).prepare(request)
    with suppress(ConnectionError):
        await response.write(start)
        while True:
            await response.write(b"a" * 2**20)
    return response


class Bombs(Server):
    """The first part of a path says which it answers with."""

    def __init__(self):
        self._encoded = {
            "gzip": making.gzipped(b'data: {"'),
            "zstd": making.zstd(b'data: {"'),
            "br": b"\xcf\xff\xff\x7f",
        }

    def routes(self):
        return [web.route("*", "/{kind}/{rest:.*}", self._answer)]

    async def _answer(self, request):
        kind, rest = request.match_info["kind"], request.match_info["rest"]
        media_type = EVENTS if "completions" in rest else "text/html" if rest == "page" else "application/json"
        if kind == "endless":
            return await endless(request, media_type, b'data: {"')
        if kind == "deep":
            body = b"<div>" * 200_000 if rest == "page" else b"data: " * (media_type == EVENTS) + making.DEEP + b"\n\n"
            return web.Response(body=body, content_type=media_type)
        return web.Response(body=self._encoded[kind], content_type=media_type, headers={"Content-Encoding": kind})


class Doors:
    async def open(self, stack, folder):
        self.model, self.bombs, self.chat = [
            await stack.enter_async_context(each) for each in (ScriptedModel(), Bombs(), new_emulator("telegram"))
        ]
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.url = f"http://127.0.0.1:{(port := spare.getsockname()[1])}"
        self.chat.deliver_by_http(self.url)
        env = {"HARTLINE_PORT": str(port), "HARTLINE_WEB_ALLOW": "127.0.0.1", "HARTLINE_EMBEDDING_MODEL": "none"}
        self.hartline = Installation(folder, self.model.env | env)
        self.hartline.home.mkdir()
        models = {
            kind: {"model": "openai/bomb", "base_url": f"{self.bombs.url}/{kind}/v1"} for kind in ("gzip", "endless")
        }
        (self.hartline.home / "config.yaml").write_text(json.dumps({"models": models}))
        self.server = await self.hartline.serve(self.chat)
        stack.push_async_callback(self.server.kill)
        await self.ask("hello")
        self.process = psutil.Process(self.server.process.pid)
        self.process.rlimit(psutil.RLIMIT_DATA, (self.process.memory_info().data + ROOM_MB * 2**20,) * 2)

    async def ask(self, words, count=1):
        chat = await self.chat.mention(words)
        await until(lambda: len(answers(self.chat, chat)) >= count, 240, lambda: self.server.log)
        return answers(self.chat, chat)[count - 1].text

    async def post(self, path, body, **headers):
        token = webhook._secret_token(Settings(bot_token=self.chat.token))
        headers |= {"Authorization": f"Bearer {own_token(self.hartline.home)}", webhook.HEADER: token}
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): each for name, each in headers.items()
        }
        async with self.chat.client.post(self.url + path, data=body, headers=headers) as response:
            return response.status


pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def started(tmp_path_factory):
    async with AsyncExitStack() as stack:
        await (doors := Doors()).open(stack, tmp_path_factory.mktemp("bombs"))
        yield doors


@pytest_asyncio.fixture(loop_scope="module")
async def doors(started):
    before, logged = started.process.cpu_times(), len(started.server.log)
    yield started
    print(f" {sum(started.process.cpu_times()[:2]) - sum(before[:2]):.1f} s of CPU", end=" ")
    started.model.script = echo
    assert await started.ask("still there") == "You said: still there"
    assert "MemoryError" not in started.server.log[logged:]


@pytest.mark.parametrize("path", ["/platforms/telegram", "/api/langgraph/threads"])
async def test_a_requests_body(doors, path):
    async def of_no_stated_length():
        yield b" " * 2**21

    assert await doors.post(path, of_no_stated_length()) == 413
    assert await doors.post(path, making.DEEP) in (400, 422)
    assert await doors.post(path, making.gzipped()[:900_000], Content_Encoding="gzip") in (400, 422)


async def test_a_multipart_body(doors):
    start = b'--x\r\nContent-Disposition: form-data; name="files"; filename="a.zip"\r\n'
    for body in (
        start + b"Content-Encoding: gzip\r\n\r\n" + making.gzipped() + b"\r\n--x--\r\n",
        start + b"A: b\r\n" * 500_000,
        b"--x\r\nContent-Type: multipart/mixed; boundary=x\r\n\r\n" * 10_000,
    ):
        status = await doors.post("/api/skill-uploads", body, Content_Type="multipart/form-data; boundary=x")
        assert status in (400, 413, 422)


@pytest.mark.parametrize("kind", ["gzip", "zstd", "br", "endless", "deep"])
async def test_a_fetched_page(doors, kind):
    url = f"{doors.bombs.url}/{kind}/page"
    doors.model.script = in_turn(call("web_fetch", url=url), lambda request: request.results[0])
    print(said := await doors.ask(url))
    assert said.startswith("Error")


@pytest.mark.parametrize("kind", ["gzip", "endless"])
async def test_a_models_reply(doors, kind):
    print(said := await doors.ask(f"!model {kind} hello", count=2))
    assert "larger than the limit" in said


@pytest.mark.parametrize("kind", ["gzip", "endless", "deep", "stdio"])
async def test_an_mcp_servers_reply(doors, kind):
    program = {"command": sys.executable, "args": ["-S", "-c", ENDLESS_LINE]}
    entry = program if kind == "stdio" else {"url": f"{doors.bombs.url}/{kind}/mcp", "type": "http"}
    (file := doors.hartline.home / "extensions_config.json").write_text(json.dumps({"mcpServers": {kind: entry}}))
    doors.model.script = in_turn(call("tool_search", query=kind), lambda request: request.results[0])
    try:
        print(said := await doors.ask("Look for it."))
    finally:
        file.unlink()
    assert ("JSON" if kind == "deep" else "larger than the limit") in said
