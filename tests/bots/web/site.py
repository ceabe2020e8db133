"""The whole server in this process, as a program or a browser meets it."""

import os
import re
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from playwright.async_api import async_playwright
from yarl import URL

from bots.console.inviting import THE_OPERATOR
from bots.current import port_file
from bots.database import open_storage
from core.policy import signing_in
from tests.core.schedules.team import Team
from tests.needs import missing

TOKEN = "token-of-the-tests-0123456789"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Site(Team):
    """While it is serving, `api` is a client that has the token."""

    @asynccontextmanager
    async def serving(self, **env):
        async with super().serving(**{"HARTLINE_API_TOKEN": TOKEN} | env):
            self.url = f"http://127.0.0.1:{port_file(self.config).read_text()}"
            async with self.client(Authorization=f"Bearer {TOKEN}") as self.api:
                yield self

    def client(self, **headers):
        return httpx.AsyncClient(base_url=self.url, headers=headers, timeout=60, verify=False)

    async def ok(self, request, body=None, **query):
        """The JSON that a request such as "PUT /api/skills/x" gets, which must be a success."""
        response = await self.api.request(*request.split(), json=body, params=query or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    async def refused(self, request, body=None, **query):
        """The status and the words of the error that it gets."""
        response = await self.api.request(*request.split(), json=body, params=query or None)
        assert response.is_error, response.text
        return response.status_code, response.json()["detail"]

    @asynccontextmanager
    async def signed_in(self, link=None):
        """A client with a session, as a page's script has it."""
        async with self.client() as client:
            assert (await client.post(link or await self.link())).status_code == 303
            client.headers["X-CSRF-Token"] = re.search(r'"csrf" content="(\w+)"', (await client.get("/chat")).text)[1]
            yield client

    async def link(self, who=THE_OPERATOR):
        async with open_storage(self.config, self.clock) as database, database.write() as work:
            return str(await signing_in.link(work, URL(self.url), who))

    @asynccontextmanager
    async def browsing(self, link=None):
        """A signed-in page of a real browser. A script's error, or anything that the content policy blocks, fails."""
        path, faults = shutil.which("chromium") or missing("Chromium: apt-get install chromium"), []
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=path, args=QUIET)
            page = await browser.new_page(base_url=self.url, viewport=WIDE)
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
            page.on("dialog", lambda dialog: dialog.accept())
            await page.goto(link or await self.link())
            await page.get_by_role("button", name="Sign in").click()
            await page.locator("#main").wait_for()
            yield page
            await browser.close()
        assert not faults


async def look(page, name):
    """Check that the page fits a desk and a phone. With HARTLINE_TEST_SCREENSHOTS, save it there in both colours."""
    folder = os.environ.get("HARTLINE_TEST_SCREENSHOTS")
    for width, size in (("narrow", NARROW), ("wide", WIDE)):
        await page.set_viewport_size(size)
        assert await page.evaluate("document.documentElement.scrollWidth") <= size["width"], f"{name} is too wide"
        for scheme in ("dark", "light") if folder else ():
            await page.emulate_media(color_scheme=scheme)
            await page.screenshot(path=Path(folder, f"{name}-{width}-{scheme}.png"), full_page=True)
