"""The real code-server in a real sandbox, opened in a real browser."""

import asyncio
import shutil

import psutil
import pytest
from playwright.async_api import async_playwright, expect
from yarl import URL

from tests.core.editor.studio import needs_the_editor
from tests.emulators.base import until
from tests.emulators.model import call, in_turn
from tests.needs import missing

PATIENCE = 90_000
QUIET = ["--disable-quic", "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND"]


@pytest.fixture
async def browser():
    path = shutil.which("chromium") or missing("Chromium: apt-get install chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=QUIET)
        context = await browser.new_context()
        context.set_default_timeout(PATIENCE)
        yield context
        await browser.close()


async def click_in_a_chat(browser, link):
    """So that the visit comes from another site."""
    page = await browser.new_page()
    await page.set_content(f'<a href="{link}">Open</a>')
    await page.get_by_text("Open").click()
    return page


def editors_of(studio):
    """Their processes are seen from the host on either back end."""
    address = f"-{studio.links()[0][1].raw_authority.removeprefix('code-')}"
    found = psutil.process_iter(["environ"])
    return [each for each in found if (each.info["environ"] or {}).get("VSCODE_PROXY_URI", "").endswith(address)]


async def test_a_person_edits_a_file_in_the_editor_and_the_agent_reads_it(any_studio, browser):
    needs_the_editor()
    hosts = set()
    browser.on("request", lambda request: hosts.add(URL(request.url).host))
    async with any_studio.serving() as studio:
        await studio.says(chat := await studio.chat.mention("run echo 'Dear team,' >notes.txt"), "Ran")
        link = await studio.link(chat)
        assert not editors_of(studio)

        page = await click_in_a_chat(browser, link)
        await page.get_by_role("treeitem", name="notes.txt").click()
        assert ".hartline" not in page.url
        assert "hartline" not in await page.evaluate("document.cookie")
        # From here on, only the open editor keeps its sandbox.
        studio.set_up("sandbox_idle_seconds: 0")
        started = editors_of(studio)[0]
        await page.locator(".view-lines", has_text="Dear team,").click()
        await page.keyboard.press("Control+End")
        await page.keyboard.insert_text("written in the browser")
        await page.keyboard.press("Control+s")
        await until(lambda: "browser" in (studio.workspaces[0] / "notes.txt").read_text())

        await page.keyboard.press("Control+Shift+Backquote")
        await expect(page.locator(".terminal-wrapper.active .xterm")).to_be_visible(timeout=PATIENCE)
        await page.locator(".terminal-wrapper.active .xterm").click()
        await page.keyboard.insert_text("echo $https_proxy $(command -v python) >terminal.txt")
        await page.keyboard.press("Enter")
        said = studio.workspaces[0] / "terminal.txt"
        await until(lambda: said.exists() and said.read_text(), timeout=90)
        assert said.read_text() == "http://127.0.0.1:3128 /mnt/packages/bin/python\n"

        reading = call("read_file", path="/mnt/user-data/workspace/notes.txt")
        studio.model.script = in_turn(reading, lambda request: request.results[0])
        assert "written in the browser" in (await studio.tell("What did I write?", chat=chat)).text

        assert started.is_running()
        await page.close()
        await until(lambda: not editors_of(studio))
        async with studio.visitor(link) as visitor:
            assert "Forbidden" in await (await visitor.get("/proxy/8000/")).text()
    assert hosts - {None} == {link.host}
    actions = [each["action"] for each in await studio.audit()]
    assert [actions.count(each) for each in ("linked", "opened", "refused", "connected")] == [1, 2, 0, 0]
    assert list(studio.home.glob("threads/*/**/editor/User/settings.json"))


PROBE = """async other => {
    const settled = promise => promise.then(() => "reached", () => "refused");
    const socket = new WebSocket(other.replace("http", "ws") + "/socket");
    const opened = settled(new Promise((resolve, reject) => { socket.onopen = resolve; socket.onerror = reject }));
    return [await opened, await settled(fetch(other, {mode: "no-cors", credentials: "include"}))];
}"""


async def test_one_threads_page_cannot_use_a_persons_pass_to_another(studio, browser):
    async with studio.serving():
        links = [await studio.link(await studio.thread_with_server(), "8000") for _ in range(2)]
        pages = await asyncio.gather(*(click_in_a_chat(browser, link) for link in links))
        for page in pages:
            await page.get_by_text('"port": 8000').wait_for()
        own, other = (str(link.origin()) for link in links)
        assert await pages[0].evaluate(PROBE, own) == ["reached", "reached"]
        assert await pages[0].evaluate(PROBE, other) == ["refused", "refused"]

        await pages[0].evaluate("document.cookie = 'wide=1; domain=localhost'")
        await pages[0].evaluate("other => { location = other + '/delete' }", other)
        await pages[0].get_by_role("link", name="Open it").click()
        assert "wide=1" not in await pages[0].get_by_text('"port": 8000').inner_text()
