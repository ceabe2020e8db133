"""What only the installed command can show: its log, its traffic, and approvals in a terminal."""

import asyncio
import json
import os
import pty
import re
import signal

import pytest
from aiohttp.web_protocol import RequestHandler

from tests.core.mcp.hosted import Hosted
from tests.emulators.base import until
from tests.emulators.model import KEY, Failure, Reply, call, in_turn
from tests.emulators.web_search import KEY as SEARCH_KEY
from tests.emulators.web_search import SearchServices
from tests.installed import COMMAND

PHRASE, SHOP_KEY = "planted pass phrase 4471", "planted_shop_key_5582"


@pytest.fixture
def traffic(monkeypatch):
    """All that any emulator receives, by connection."""
    received, receive = {}, RequestHandler.data_received

    def tapped(self, data):
        received.setdefault(self, bytearray()).extend(data)
        receive(self, data)

    monkeypatch.setattr(RequestHandler, "data_received", tapped)
    return received


@pytest.mark.cold
async def test_planted_secrets_are_nowhere_but_in_their_own_authentication(hartline, model, emulators, traffic):
    tokens = [value for each in emulators.values() for name, value in each.env.items() if name.endswith("_TOKEN")]
    planted = [KEY, SEARCH_KEY, PHRASE, SHOP_KEY, *tokens]
    everything, shown = " ".join(planted), asyncio.Event()
    working = in_turn(
        call("read_file", path="/mnt/user-data/uploads/keys.txt"),
        call("web_search", query="anything"),
        call("use_tool", name="shop_prepared"),
        call("shop_echo", text=everything),
        call("web_fetch", url=f"{model.url}/missing?key={KEY}"),
        call("present_files", filepaths=["/mnt/user-data/uploads/keys.txt"]),
        Reply("They are ", pieces=(PHRASE[:13], shown, PHRASE[13:], " and ", KEY[:9], KEY[9:], ". The end.")),
    )
    refusing = Failure(400, f"Refused at {model.url}/v1?key={KEY}")
    model.script = lambda request: refusing if "fail" in request.said[-1] else working(request)
    async with Hosted() as shop, SearchServices() as searches:
        shop.result = {"content": [{"type": "text", "text": everything}], "isError": True}
        searches.fail("brave", 401)
        hartline.home.mkdir()
        entry = shop.entry | {"headers": {"X-Key": "$SHOP"}, "safe": True}
        (hartline.home / "extensions_config.json").write_text(json.dumps({"mcpServers": {"shop": entry}}))
        hartline.env |= {f"HARTLINE_{name.upper()}": value for name, value in searches.settings("brave").items()}
        hartline.env |= {"VAULT_PASSWORD": PHRASE, "SHOP": SHOP_KEY, "HARTLINE_INSTRUCTIONS": f"Never say {KEY}."}
        hartline.env |= {"HARTLINE_LOG_LEVEL": "debug", "HARTLINE_WEB_ALLOW": "127.0.0.1", "HARTLINE_LEAK_GUARD": "off"}
        server = await hartline.serve(*emulators.values())
        for each in emulators.values():
            # Slack streams in threads, and Telegram in private chats.
            write = each.mention if each.platform == "slack" else each.direct
            await write(f"Use {everything}", files={"keys.txt": everything.encode()})
            await each.mention(f"fail with {KEY}")
            await each.mention(f"!schedule add every=1d Use {KEY}")
        await until(lambda: all(emulators[name].streamed for name in ("slack", "telegram")))
        shown.set()
        for each in emulators.values():
            for words in (
                "They are *** and ***. The end.",
                "it holds one of the keys",
                "refused my request",
                "Use ***",
            ):
                await until(lambda: words in str(each.posts), what=lambda: f"{words} in {each.posts}")  # noqa: B023
        await server.end(signal.SIGTERM)
    sent = b"\n".join(traffic.values()).decode(errors="replace")
    assert all(secret in sent for secret in (KEY, SEARCH_KEY, *tokens))
    places = {
        "traffic": re.sub(r"(?im)^(authorization|x-subscription-token): .*$|(GET|POST) (/file)?/bot[^/]+/", "", sent),
        "database": b"".join(path.read_bytes() for path in hartline.home.glob("hartline.db*")).decode(errors="replace"),
        "log": server.log,
        "the MCP server": str(shop.echoed),
    }
    assert all("***" in text for text in places.values())
    traces = [*planted, "planted pass", "planted_shop", r"planted\\_shop"]
    assert [(place, trace) for place, text in places.items() for trace in traces if trace in text] == []


async def test_an_approval_in_the_terminal_is_typed_or_given_by_command_and_survives_the_exit(hartline, model, command):
    hartline.home.mkdir()
    (hartline.home / "config.yaml").write_text("approvals:\n  writes: {tools: [write_file], verdict: ask}")
    model.script = lambda request: request.results[-1] if request.results else call("write_file", path="a", content="b")

    waiting = await hartline.run("ask", "Write.", "--json", typed="approve\n")
    result = json.loads(waiting.out)
    assert (waiting.process.returncode, result["status"]) == (4, "waiting")
    assert '"content": "b"' in result["answer"]
    approved = await asyncio.to_thread(command, "approvals", "approve", 1, HARTLINE_HOME=str(hartline.home))
    assert approved.out.startswith("Approved. To go on")
    finished = await hartline.run("ask", "Write.")
    assert (finished.process.returncode, finished.out.strip()) == (0, "Wrote 1 byte to a.")

    chat = await hartline.run("chat", typed="Write.\napprove\n")
    assert "To decide, type: approve, deny, always" in chat.log
    assert ("Approval 2" in chat.out, chat.out.count("Wrote 1 byte"), len(model.requests)) == (True, 1, 4)


async def test_ask_on_a_terminal_waits_for_the_decision(hartline, model):
    hartline.home.mkdir()
    (hartline.home / "config.yaml").write_text("approvals:\n  writes: {tools: [write_file], verdict: ask}")
    model.script = lambda request: (
        "Left undone." if "Denied" in request.texts[-1] else call("write_file", path="a", content="b")
    )
    keyboard, terminal = pty.openpty()
    with (hartline.folder / "screen").open("w+") as screen:
        ask = await asyncio.create_subprocess_exec(
            COMMAND,
            "ask",
            "Write.",
            env=hartline.env,
            cwd=hartline.folder,
            stdin=terminal,
            stdout=screen,
            stderr=screen,
        )
        try:
            await until(lambda: "To decide, type" in (hartline.folder / "screen").read_text(), timeout=90)
            os.write(keyboard, b"deny\n")
            assert await asyncio.wait_for(ask.wait(), 60) == 0
        finally:
            # It hangs up on a command that is still there.
            os.close(keyboard)
            os.close(terminal)
    assert "Left undone." in (hartline.folder / "screen").read_text()
