"""A whole server, and a client that treats its links as a browser would."""

import re
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from yarl import URL

from sandbox.parts import editor
from tests.core.policy.company import Company
from tests.emulators.base import until
from tests.emulators.model import call
from tests.needs import missing
from tests.sandbox.backends import CACHE

LINK = re.compile(r"https?://\S+/\.hartline/\S+")
SERVER = Path(__file__).with_name("tiny_server.py").read_text()


def needs_the_editor():
    if not editor.is_in(CACHE / "parts"):
        missing("the editor: hartline sandbox install editor")


def run_what_is_said(request):
    if request.results:
        return f"Ran: {request.results[-1]}"
    return call("bash", command=request.said[-1][4:]) if request.said[-1].startswith("run ") else "Hello."


class Studio(Company):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.model.script = run_what_is_said

    @property
    def port(self):
        return int(next(self.home.glob("server*.port")).read_text())

    @property
    def workspaces(self):
        return list(self.home.glob("threads/*/**/workspace"))

    def links(self):
        return [(post.chat, URL(found[0])) for post in self.chat.posts if (found := LINK.search(post.text))]

    async def link(self, chat, words="", user=None):
        before = len(self.links())
        self.chat.direct_chat(user)
        await self.tell(f"!code {words}".strip(), chat=chat, user=user)
        return (await until(lambda: self.links()[before:], what=lambda: f"a link in {self.chat.posts}"))[0][1]

    async def thread_with_server(self):
        """Its sandbox serves tiny_server.py on ports 8000 and 8001."""
        start = f"cat >server.py <<'END'\n{SERVER}END\npython server.py | head -1"
        self.model.script = lambda request: request.results[-1] if request.results else call("bash", command=start)
        chat = await self.chat.mention("serve")
        await self.says(chat, "listening")
        self.model.script = run_what_is_said
        return chat

    @asynccontextmanager
    async def visitor(self, link=None):
        async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False) as client:
            visitor = Visitor(self, client)
            if link:
                assert (await visitor.open(link)).status == 303
            yield visitor


class Visitor:
    """It sends its one cookie to whichever host it is told to, which no browser would."""

    def __init__(self, studio, client):
        self._studio, self._client = studio, client
        self.host = self.cookie = ""

    async def open(self, link, **headers):
        self.host = link.raw_authority
        response = await self.get(link.raw_path, **headers)
        self.cookie = response.headers.get("Set-Cookie", self.cookie).partition(";")[0]
        return response

    async def get(self, path="/", **headers):
        async with self.request("GET", path, **headers) as response:
            await response.read()
            return response

    def request(self, method, path, data=None, **headers):
        headers = self._headers(headers)
        return self._client.request(method, self._url(path), data=data, headers=headers, allow_redirects=False)

    def websocket(self, protocols=(), **headers):
        return self._client.ws_connect(self._url("/socket"), protocols=protocols, headers=self._headers(headers))

    def _url(self, path):
        return URL(f"http://127.0.0.1:{self._studio.port}{path}", encoded=True)

    def _headers(self, given):
        given = {name.replace("_", "-"): value for name, value in given.items()}
        return {"Host": self.host, "Cookie": self.cookie, **given}
