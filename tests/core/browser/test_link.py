"""What needs no Chromium: addresses, an absent browser, and a driver that cannot be believed."""

import json
import shlex

import pytest
from pydantic import ValidationError

from core.browser import link
from core.policy import leaks
from core.tools.browser import BrowserDownload, BrowserOpen, BrowserRead, BrowserScreenshot, BrowserType
from core.tools.tool import ToolError
from sandbox.folders import FolderError
from sandbox.parts import browser
from sandbox.parts.browser_driver import terms
from tests.core.workbench import sandboxed_workbench


@pytest.fixture
async def bench(tmp_path):
    async with sandboxed_workbench(tmp_path) as bench:
        yield bench


@pytest.mark.parametrize(
    ("given", "opened", "is_guarded"),
    [
        ("localhost:8000/#/cart", "http://localhost:8000/#/cart", False),
        ("http://127.0.0.1:5000/a?b=1", "http://127.0.0.1:5000/a?b=1", False),
        ("shop.test/a?b=1", "https://shop.test/a?b=1", True),
        ("http://localhost.shop.test/", "http://localhost.shop.test/", True),
    ],
)
async def test_the_leak_guard_judges_every_address_but_the_sandboxs_own(given, opened, is_guarded):
    for tool in (BrowserOpen(url=given), BrowserDownload(url=given)):
        assert tool.address == opened
        assert (await tool.intent()).address == (opened if is_guarded else "")


async def test_an_address_that_a_person_gave_stays_known_with_its_fragment():
    [given] = leaks.linked("See https://shop.test:8443#/orders", is_typed=True)
    intent = await BrowserOpen(url="https://shop.test:8443#/orders").intent()
    assert leaks.digest(intent.address) in given.digests


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("file:///mnt/user-data/outputs/a.html", "serve its folder"),
        ("/mnt/user-data/outputs/a.html", "serve its folder"),
        ("javascript:alert(1)", "Only http and https"),
        ("http://localhost@shop.test/", "user name or password"),
        ("http://wiki.service/", "cannot use a service"),
    ],
)
async def test_an_address_that_is_not_opened_says_why(url, words):
    with pytest.raises(ToolError, match=words):
        await BrowserOpen(url=url).intent()


@pytest.mark.parametrize("tool", [BrowserOpen, BrowserDownload, BrowserType])
def test_a_call_with_nothing_to_do_is_refused(tool):
    with pytest.raises(ValidationError, match="give "):
        tool()


async def test_without_the_browser_the_message_names_the_command(bench, monkeypatch):
    monkeypatch.setattr(browser, "_PLAYWRIGHT", "playwright-of-another-lock")
    with pytest.raises(ToolError, match=r"not installed.*hartline sandbox install browser$"):
        await BrowserOpen(url="localhost:8000").run(bench)
    assert await browser.version(bench.sandboxes) == ""


def impostor(monkeypatch, answer):
    """In place of the driver, a program that answers every call with the value of that expression."""
    script = f"""
import socket
server = socket.socket(socket.AF_UNIX)
server.bind({terms.SOCKET!r})
server.listen()
while client := server.accept()[0]:
    client.recv(65536)
    client.sendall(({answer}).encode())
"""
    monkeypatch.setattr(browser, "command", lambda _: f"exec python -c {shlex.quote(script)}")


def reporting(**fields):
    return repr(json.dumps(fields) + "\n")


@pytest.mark.parametrize(
    ("answer", "tool", "words"),
    [
        ("'x' * (30 << 20)", BrowserRead(), "cannot be read, and was ended"),
        (reporting(outline=7), BrowserRead(), "cannot be read, and was ended"),
        (reporting(tab="t1", picture="AAAA"), BrowserScreenshot(), "no picture"),
        (reporting(path="/etc/hostname"), BrowserDownload(ref="e1"), "outside this thread's folders"),
    ],
    ids=["endless", "misshapen", "no PNG", "a file of the host's"],
)
async def test_a_forged_answer_is_refused(bench, monkeypatch, answer, tool, words):
    impostor(monkeypatch, answer)
    with pytest.raises((ToolError, FolderError), match=words):
        await tool.run(bench)


async def test_a_driver_that_never_answers_is_ended(bench, monkeypatch):
    impostor(monkeypatch, "input()")
    monkeypatch.setattr(link, "SPARE_SECONDS", 0.2 - terms.CALL_SECONDS)
    with pytest.raises(ToolError, match="stopped answering, and was ended"):
        await BrowserRead().run(bench)
    assert not bench.sandboxes.live(bench.thread_id).is_occupied
