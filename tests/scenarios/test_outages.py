"""While Hartline is stopping or down, or the platform is in trouble."""

import asyncio
import re
import time

from adapters.slack import socket_mode
from core.gateway.worker import Worker
from tests.bots.web.site import Site
from tests.bots.web.test_health import becomes
from tests.core.bot import Bot, held
from tests.emulators.base import until
from tests.emulators.model import echo
from tests.platforms import only


async def test_what_was_sent_during_downtime_is_read_in_order_and_before_what_follows(emulator, model, tmp_path):
    async with (bot := Bot(emulator, model, tmp_path)).serving():
        chat = await bot.open_thread()
    for words in ("one", "two", "three"):
        await emulator.follow_up(chat, words)
    # Catching up on the channel is put off, so the live message comes first.
    fault = emulator.inject("history", "rate_limit", seconds=600) if emulator.platform == "slack" else None
    async with bot.serving():
        await until(lambda: not fault or fault.hits)
        await emulator.follow_up(chat, "four")
        await bot.says(chat, "You said: four")
    said = [re.match(r"\w+", each)[0] for each in model.requests[-1].said]
    assert said == ["hello", "one", "two", "three", "four"]


async def test_a_message_that_arrives_during_a_graceful_stop_is_answered_by_the_next_process(
    emulator, model, tmp_path, monkeypatch
):
    bot, gate, leave = Bot(emulator, model, tmp_path), asyncio.Event(), asyncio.Event()
    draining, drain = [], Worker.drain
    monkeypatch.setattr(Worker, "drain", lambda *arguments: draining.append(True) or drain(*arguments))
    model.script = held(gate, echo)

    async def serve():
        async with bot.serving(HARTLINE_DRAIN_SECONDS="60"):
            await leave.wait()

    serving = asyncio.create_task(serve())
    await until(lambda: emulator.connections)
    await emulator.mention("keeps it draining")
    await until(lambda: model.requests)
    leave.set()
    await until(lambda: draining)
    late = await emulator.mention("late")
    await bot.accepted(2)
    gate.set()
    await serving
    assert len(model.requests) == 1
    async with bot.serving():
        assert await bot.answer(late) == "You said: late"


async def test_a_long_rate_limit_holds_back_that_chats_progress_too(quick_progress, one_bot):
    async with one_bot.serving() as bot:
        slow = await bot.open_thread()
        fault = bot.chat.inject("post", "rate_limit", seconds=600, channel=slow.channel)
        await bot.chat.follow_up(slow, "A")
        await bot.until_sql("SELECT 1 FROM outbox WHERE error IS NOT NULL")
        before, bot.model.script = len(bot.chat.calls), held(gate := asyncio.Event(), echo)
        await bot.chat.mention("A, at length", channel=slow.channel)
        busy = await bot.chat.mention("B, at length")
        await bot.until_sql("SELECT 1 FROM outbox WHERE kind = 'card' AND state = 'pending'")
        [card] = await until(lambda: bot.cards(busy))
        gate.set()
        assert await bot.answer(busy) == "You said: B, at length"
        await until(lambda: card.text.startswith("✅"))
    assert fault.hits == 1
    assert not [call for _, call, channel in bot.chat.calls[before:] if channel == slow.channel and call != "signal"]


async def test_an_answer_outlasts_two_minutes_of_503_with_no_restart(one_bot):
    bot, ahead = one_bot, 0
    bot.clock = lambda: time.time() + ahead
    fault = bot.chat.inject("post", "unavailable", times=1000)
    async with bot.serving():
        chat = await bot.chat.mention("hello")
        while ahead < 120:
            # The clock moves only during a wait, or it would end a lease.
            waiting = f"SELECT not_before FROM outbox WHERE kind = 'text' AND not_before > {bot.clock() + 3}"
            [(due,)] = await bot.until_sql(waiting)
            ahead += due - bot.clock()
        fault.times = 0
        assert await bot.answer(chat) == "You said: hello"
    assert fault.hits > 10


@only("slack")
async def test_a_silent_socket_turns_health_red_until_it_is_replaced(emulator, model, tmp_path, monkeypatch):
    monkeypatch.setattr(socket_mode, "PING_SECONDS", 1)
    async with Site(emulator, model, tmp_path).serving() as site:
        assert await becomes(site, status="healthy") == 200
        refusal = emulator.inject("socket", "unavailable", times=1000)
        await emulator.go_silent()
        chat = await emulator.mention("anyone?")
        assert await becomes(site, platforms={"slack": "disconnected"}) == 503
        refusal.times = 0
        assert await becomes(site, status="healthy") == 200
        assert await site.answer(chat) == "You said: anyone?"
