"""An operator edits the files of a running server."""

import asyncio
import os

import pytest
from structlog.testing import capture_logs

from bots import saves
from tests.core.agent.scripts import system
from tests.core.bot import Bot, held
from tests.emulators.base import until
from tests.emulators.model import KEY, call, in_turn


@pytest.fixture
def edited(telegram, model, tmp_path, monkeypatch):
    """A bot whose model and allow-list are in its files."""
    monkeypatch.setattr(saves, "SETTLE_SECONDS", 0.1)
    bot = Bot(telegram, model, tmp_path)
    del bot.env["HARTLINE_MODEL"], bot.env["TELEGRAM_ALLOW"]
    configure(bot)
    return bot


def configure(bot, model="first", instructions="Say little.", allow=None):
    text = f"model: openai/{model}\ninstructions: {instructions}\ntelegram:\n  allow: [{allow or bot.chat.user}]\n"
    (bot.home / "config.yaml").write_text(text)


async def test_a_run_in_flight_keeps_its_model_and_instructions_and_the_next_takes_the_new(edited):
    gate = asyncio.Event()
    edited.model.script = held(gate, in_turn(call("write_file", path="a.txt", content="a"), "Done."))
    async with edited.serving() as bot:
        chat = await bot.chat.direct("one")
        await until(lambda: bot.model.requests)
        with capture_logs() as logs:
            configure(bot, model="second", instructions="Say much.")
            await until(lambda: "Settings changed: model, instructions" in str(logs))
        gate.set()
        await bot.answers(chat)
        await bot.chat.direct("two")
        await bot.answers(chat, 2)
    used = [
        (each.body["model"], "Say little." in system(each), "Say much." in system(each)) for each in bot.model.requests
    ]
    assert used == [("first", True, False)] * 2 + [("second", False, True)] * 2


async def test_a_channels_instructions_reach_its_threads_after_everyones_and_no_other_place(any_bot):
    bot = any_bot
    chat = await bot.open_thread()
    (bot.home / "config.yaml").write_text(
        f"instructions: Use euros.\nchannels:\n  {bot.chat.platform}:{chat.channel}:\n    instructions: In French.\n"
    )
    await bot.chat.follow_up(chat, "again")
    await bot.answers(chat, 2)
    await bot.answers(await bot.chat.direct("elsewhere"))
    before, there, elsewhere = map(system, bot.model.requests)
    assert "Use euros." not in before
    assert there.index("Use euros.") < there.index("In French.")
    assert ("Use euros." in elsewhere, "In French." in elsewhere) == (True, False)


async def test_an_edit_of_the_allow_list_applies_to_the_very_next_message(edited):
    async with edited.serving() as bot:
        assert await bot.ask("one") == "You said: one"
        configure(bot, allow=bot.chat.stranger)
        assert await bot.ask("two", user=bot.chat.stranger) == "You said: two"
        assert "allow-list" in await bot.ask("three")


async def test_a_bad_edit_keeps_the_last_good_settings_and_names_the_line(edited):
    async with edited.serving() as bot:
        with capture_logs() as logs:
            configure(bot, model="second", instructions="Note: this is not YAML")
            [refusal] = await until(lambda: [line["event"] for line in logs if line["log_level"] == "error"])
        assert "config.yaml is not valid YAML, at line 2" in refusal
        assert await bot.ask("one") == "You said: one"
    assert [request.body["model"] for request in bot.model.requests] == ["first"]


async def test_a_providers_key_that_is_replaced_in_dotenv_is_used_by_the_next_run(edited, monkeypatch):
    monkeypatch.setattr(os, "environ", {name: value for name, value in os.environ.items() if name != "OPENAI_API_KEY"})
    del edited.env["HARTLINE_MODEL_API_KEY"]
    (edited.home / ".env").write_text("OPENAI_API_KEY=sk-revoked\n")
    async with edited.serving() as bot:
        assert "You said" not in await bot.ask("one")
        (bot.home / ".env").write_text(f"OPENAI_API_KEY={KEY}\n")
        assert await bot.ask("two") == "You said: two"
