"""MCP servers, through the whole server."""

import json
import sys
from pathlib import Path

import pytest

from core.mcp import servers
from tests.core.agent.scripts import sent, system, task_of, tasks, team
from tests.core.mcp.hosted import Hosted, file, image, text
from tests.emulators.model import call, in_turn


@pytest.fixture(autouse=True)
def _patient_listing(monkeypatch):
    monkeypatch.setattr(servers, "STARTING_SECONDS", 60)


@pytest.fixture
async def shop():
    async with Hosted() as hosted:
        yield hosted


def configure(bot, **entries):
    """The shop's tools do not say that they only read, so they would ask."""
    entries["shop"] |= {"safe": True}
    (bot.home / "extensions_config.json").write_text(json.dumps({"mcpServers": entries}))


async def test_tools_are_found_on_demand_and_called_by_either_name_and_a_dead_server_costs_only_its_own(one_bot, shop):
    time = {"command": str(Path(sys.executable).with_name("mcp-server-time")), "description": "Time zones."}
    configure(one_bot, time=time, dead={"command": "/bin/false"}, shop=shop.entry | {"headers": {"X-Key": "$SHOP_KEY"}})
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    one_bot.model.script = in_turn(
        call("tool_search", query="convert a time"),
        call("use_tool", name="time_convert_time", arguments=noon),
        call("shop_echo", text="nails"),
        "Done.",
    )
    async with one_bot.serving(SHOP_KEY="open-sesame") as bot:
        assert await bot.ask("go") == "Done."
    first, *_, last = bot.model.requests
    found, converted, echoed = last.results
    assert ("Time zones." in system(first), "convert_time" in json.dumps(first.body)) == (True, False)
    assert (first.body["tools"], system(first)) == (last.body["tools"], system(last))
    assert all(words in found for words in ("time_convert_time", "target_timezone", "dead"))
    assert ("T21:00:00+09:00" in converted, echoed) == (True, "nails")
    assert {headers["X-Key"] for headers in shop.headers} == {"open-sesame"}
    assert "open-sesame" not in sent(last)


async def test_a_server_added_while_running_gives_the_model_an_image_and_people_a_file(one_bot, shop):
    shop.result = {"content": [text("Here."), image(), file("shop://files/stock.bin", b"\x00nails")]}

    def present(request):
        [path] = [word.strip(".,[]") for word in request.results[0].split() if "stock.bin" in word and "/mnt" in word]
        return call("present_files", filepaths=[path])

    async with one_bot.serving(HARTLINE_MODEL_VISION="true") as bot:
        await bot.ask("hello")
        configure(bot, shop=shop.entry)
        bot.model.script = in_turn(call("shop_prepared"), present, "Done.")
        _, post = await bot.answers(await bot.chat.mention("go"), 2)
    assert ["- shop" in request.messages[0]["content"] for request in bot.model.requests[:2]] == [False, True]
    assert (post.files, len(bot.model.requests[-1].images)) == ({"stock.bin": b"\x00nails"}, 1)


async def test_a_kind_of_subagent_finds_and_calls_only_the_tools_that_it_lists(one_bot, shop):
    configure(one_bot, shop=shop.entry)
    (one_bot.home / "config.yaml").write_text("subagents: {parrot: {description: Repeats., tools: [shop_e*]}}")
    subagent = in_turn(
        call("tool_search", query="shop"),
        call("shop_echo", text="one"),
        call("shop_prepared"),
        call("use_tool", name="shop_prepared"),
        call("use_tool", name="write_file", arguments={"path": "a", "content": "a"}),
        "Tried.",
    )
    one_bot.model.script = team(in_turn(tasks("try", subagent_type="parrot"), "Done."), subagent)
    async with one_bot.serving() as bot:
        await bot.ask("go")
    found, echoed, *refused = [request for request in bot.model.requests if task_of(request)][-1].results
    assert ("shop_echo" in found, "shop_prepared" in found, echoed) == (True, False, "one")
    assert all("There is no tool named" in result for result in refused)
