"""More requests than can be served: who goes next, and who is told."""

import asyncio

import pytest

from adapters.telegram.adapter import TelegramAdapter
from core.adapter import Rate
from core.gateway import signs, waitlist
from core.gateway.waitlist import QUEUED
from tests.core.bot import Bot, held
from tests.emulators.base import until
from tests.emulators.model import echo


@pytest.fixture
def gate(model, monkeypatch):
    """The model answers once it is open. People are told at once that they wait."""
    monkeypatch.setattr(waitlist, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(waitlist, "LOOK_SECONDS", 0)
    model.script = held(gate := asyncio.Event(), echo)
    return gate


def told(bot):
    return [post.chat for post in bot.chat.posts if post.text == QUEUED]


async def occupy(bot):
    await bot.chat.mention("first")
    await until(lambda: bot.model.requests)


async def test_people_take_turns_for_a_single_place_and_a_flood_is_told_once(stopped_bot, gate):
    async with stopped_bot.serving(HARTLINE_MAX_RUNS="1") as bot:
        await occupy(bot)
        flood = [await bot.chat.mention("a1")]
        await until(lambda: told(bot))
        flood += [await bot.chat.mention(word) for word in ("a2", "a3", "a4")]
        other = await bot.chat.mention("b", user=bot.chat.colleague)
        await until(lambda: other in told(bot))
        gate.set()
        await bot.settled()

    assert [request.said[0] for request in bot.model.requests] == ["first", "a1", "b", "a2", "a3", "a4"]
    assert told(bot) == [flood[0], other]


async def test_the_notice_comes_in_the_requests_thread_and_before_its_answer(emulator, model, tmp_path, gate):
    async with Bot(emulator, model, tmp_path).serving(HARTLINE_MAX_RUNS="1") as bot:
        await occupy(bot)
        chat = await bot.chat.mention("second")
        await until(lambda: told(bot))
        gate.set()
        await bot.answer(chat)

    assert [post.text for post in emulator.posts_in(chat) if post not in bot.cards(chat)] == [
        QUEUED,
        "You said: second",
    ]


async def test_a_follow_up_to_a_run_under_way_is_not_called_queued(one_bot, gate):
    async with one_bot.serving(HARTLINE_MAX_RUNS="1") as bot:
        chat = await bot.chat.direct("first")
        await until(lambda: bot.model.requests)
        await bot.chat.follow_up(chat, "and this")
        other = await bot.chat.mention("b", user=bot.chat.colleague)
        await until(lambda: told(bot))
        gate.set()
        await bot.settled()

    assert told(bot) == [other]


def one_rate(monkeypatch, calls):
    """For all posts, in an hour."""
    rate = Rate("all", calls, 3600)
    monkeypatch.setattr(TelegramAdapter, "rates", lambda self, conversation, action: [rate] * (action == "post"))


async def test_a_notice_that_the_rate_holds_back_delays_no_answer_and_is_dropped(one_bot, gate, monkeypatch):
    one_rate(monkeypatch, 5)
    async with one_bot.serving(HARTLINE_MAX_RUNS="1") as bot:
        for _ in range(3):
            await bot.ask("!help")
        await occupy(bot)
        chat = await bot.chat.mention("second")
        await bot.until_sql("SELECT 1 FROM outbox WHERE kind = 'queued'")
        gate.set()
        assert await bot.answer(chat) == "You said: second"
        one_rate(monkeypatch, 100)
        await bot.settled()

    assert not told(bot)


async def test_a_pile_of_one_persons_answers_holds_up_neither_another_nor_a_command(one_bot, monkeypatch):
    one_rate(monkeypatch, 1)
    async with one_bot.serving() as bot:
        await bot.ask("This one uses the rate up.")
        for word in ("a1", "a2", "a3", "a4"):
            await bot.chat.mention(word)
        await bot.until_sql("SELECT count(*) FROM outbox WHERE kind = 'text' HAVING count(*) = 5")
        other, command = await bot.chat.mention("b", user=bot.chat.colleague), await bot.chat.mention("!help")
        await bot.until_sql("SELECT count(*) FROM outbox WHERE kind = 'text' HAVING count(*) = 7")
        for sent in range(1, 4):
            # A rate of another name has room for one more.
            rates = [Rate(f"call {sent}", 1, 3600)]
            monkeypatch.setattr(TelegramAdapter, "rates", lambda _, __, action, rates=rates: rates * (action == "post"))
            await bot.until_sql(f"SELECT 1 FROM outbox WHERE kind = 'text' AND state = 'sent' LIMIT 1 OFFSET {sent}")

        assert {other, command} <= {post.chat for post in bot.chat.posts}


async def test_signs_of_life_do_not_pile_up_with_the_queue(one_bot, gate, monkeypatch):
    monkeypatch.setattr(signs, "MOST_SIGNS", 2)
    async with one_bot.serving(HARTLINE_MAX_RUNS="1") as bot:
        chats = [await bot.chat.mention(f"a{number}") for number in range(5)]
        await bot.accepted(5)
        assert sum(task.get_name() == "sign" for task in asyncio.all_tasks()) == 2
        gate.set()
        for chat in chats:
            await bot.answer(chat)
