"""Things that people do at awkward moments. They are the gateway's alone, so one platform is enough."""

import asyncio

import pytest

from storage import inbox
from tests.core.bot import Bot, held
from tests.emulators.base import until
from tests.emulators.model import Reply, call, echo, in_turn
from tests.outcomes import answers
from tests.platforms import new_emulator

ASK = call("ask_clarification", question="Who?", options=["a", "b"])
WRITE = call("write_file", path="a", content="a")


@pytest.fixture
async def bot(model, tmp_path, database_url):
    """On each database, with room for one run."""
    async with (
        new_emulator("discord") as discord,
        Bot(discord, model, tmp_path, database_url).serving(HARTLINE_MAX_RUNS="1") as bot,
    ):
        yield bot
    assert not discord.violations


async def occupied(bot):
    """Take the one place for a run, until the gate that is returned opens."""
    bot.model.script = held(gate := asyncio.Event(), echo)
    await bot.chat.direct("busy")
    await until(lambda: bot.model.requests)
    return gate


async def test_a_question_that_a_follow_up_overtook_closes_and_does_not_swallow_stop(bot):
    gate = asyncio.Event()
    bot.model.script = lambda request: held(gate if len(request.said) == 1 else asyncio.Event(), lambda _: ASK)(request)
    chat = await bot.chat.direct("work")
    await until(lambda: bot.model.requests)
    await bot.chat.direct("use b")
    await bot.accepted(2)
    gate.set()
    await until(lambda: len(bot.model.requests) == 2)
    await bot.chat.direct("stop")
    question, stopped = await bot.answers(chat, 2)
    assert stopped.text == "Stopped."
    await until(lambda: not question.buttons)


async def test_whoever_steered_the_run_may_answer_its_question_even_by_naming_a_person(bot):
    gate, colleague = asyncio.Event(), bot.chat.colleague
    bot.model.script = in_turn(held(gate, lambda _: WRITE), Reply("I found three tickets.", calls=ASK.calls))
    chat = await bot.chat.discussion("the database is down")
    await bot.chat.follow_up(chat, "look", mention=True)
    await until(lambda: bot.model.requests)
    await bot.chat.follow_up(chat, "and assign it", mention=True, user=colleague)
    await bot.accepted(3)
    gate.set()
    assert await bot.answer(chat) == "I found three tickets.\n\nWho?"
    bot.model.script = echo
    await bot.chat.follow_up(chat, f"to {bot.chat.tag(bot.chat.user)}", user=colleague)
    assert bot.chat.name_of(bot.chat.user) in await bot.answer(chat, 2)


async def test_a_late_edit_reaches_the_model_as_a_correction_unless_the_message_is_deleted(bot):
    chat = await bot.chat.direct("one")
    await bot.answers(chat)
    await bot.chat.edit_last("uno")
    await bot.accepted(2)
    await bot.chat.direct("two")
    await bot.answers(chat, 2)
    await bot.chat.edit_last("two, and my password")
    await bot.accepted(4)
    await bot.chat.delete_last()
    await bot.until_sql("SELECT 1 FROM inbox WHERE state = 'withdrawn'")
    await bot.chat.direct("three")
    await bot.answers(chat, 3)
    assert bot.model.requests[-1].said == ["one", "uno", "two", "three"]
    assert "correcting their message" in bot.model.requests[-1].texts[1]


async def test_deleting_a_command_stops_the_request_that_came_with_it(bot):
    chat = await bot.open_thread()
    bot.model.script = held(asyncio.Event(), echo)
    await bot.chat.follow_up(chat, "!new drop the table")
    await until(lambda: len(bot.model.requests) == 2)
    await bot.chat.delete_last()
    await bot.until_sql("SELECT 1 FROM runs WHERE state = 'stopped'")


async def test_words_after_new_in_a_thread_of_people_do_not_make_it_answer_them_all(bot):
    chat = await bot.chat.discussion("shall we ship?")
    await bot.chat.follow_up(chat, "!new list the bugs", mention=True)
    await bot.says(chat, "You said: list the bugs")
    await bot.among_themselves(chat, "Then Friday.", user=bot.chat.colleague)


async def test_a_second_retry_asks_the_text_as_it_has_been_edited_since(bot):
    chat = await bot.chat.direct("sum column A")
    await bot.answers(chat)
    await bot.chat.command(chat, "retry")
    await bot.answers(chat, 3)
    await bot.chat.edit_last("sum column B")
    await bot.until_sql("SELECT 1 FROM inbox WHERE state = 'overheard'")
    await bot.chat.command(chat, "retry")
    await bot.says(chat, "You said: sum column B")


async def test_retry_asks_all_that_was_stopped_while_it_waited_and_each_once(bot):
    gate = await occupied(bot)
    chat = await bot.chat.direct("sum this", user=bot.chat.colleague)
    for words in ("in euros", "!stop", "!retry", "!stop", "!retry"):
        await bot.chat.direct(words, user=bot.chat.colleague)
    await bot.answers(chat, 4)
    gate.set()
    await bot.says(chat, "You said")
    assert bot.model.requests[-1].said == ["sum this", "in euros"]


async def test_a_threads_history_is_read_even_if_the_first_mention_was_deleted(bot):
    gate = await occupied(bot)
    chat = await bot.chat.alert("Disk full", "db-7 is at 99%")
    await bot.chat.follow_up(chat, "wy?", mention=True)
    await bot.accepted(2)
    await bot.chat.delete_last()
    await bot.chat.follow_up(chat, "why?", mention=True)
    await bot.accepted(3)
    gate.set()
    await bot.answers(chat)
    earlier, asked = bot.model.requests[-1].said
    assert ("db-7" in earlier, asked) == (True, "why?")


async def test_among_people_a_bare_stop_is_only_overheard_and_only_the_newest_words_are_read(bot, monkeypatch):
    monkeypatch.setattr(inbox, "MOST_OVERHEARD", 2)
    chat = await bot.open_thread()
    await bot.among_themselves(chat, f"{bot.chat.tag(bot.chat.user)} go on, or halt?", user=bot.chat.colleague)
    await bot.among_themselves(chat, "stop")
    await bot.among_themselves(chat, "It is done.", user=bot.chat.colleague)
    await bot.chat.follow_up(chat, "sum up", mention=True)
    assert await bot.answer(chat, 2) == "You said: sum up"
    overheard = bot.model.requests[-1].said[1]
    assert [line.rpartition(": ")[2] for line in overheard.splitlines()] == ["stop", "It is done."]
    assert not await bot.sql("SELECT 1 FROM inbox WHERE state = 'overheard'")


async def test_a_threads_files_are_not_listed_outside_it_where_threads_may_be_private(bot):
    chat = await bot.chat.discussion("about next year")
    await bot.chat.follow_up(chat, "check this", files={"layoffs.txt": b"x"}, mention=True)
    await bot.answers(chat)
    await bot.chat.mention("!files", channel=chat.channel)
    await bot.says(chat, "Sent to me")
    await bot.settled()
    [pointer] = [post for post in bot.chat.posts if post.chat != chat]
    assert "layoffs" not in pointer.text


@pytest.mark.usefixtures("quick_progress")
async def test_a_card_whose_edit_hangs_does_not_keep_the_answer_back(bot):
    first, second = asyncio.Event(), asyncio.Event()
    bot.model.script = in_turn(held(first, lambda _: WRITE), held(second, echo))
    chat = await bot.chat.direct("work")
    await until(lambda: bot.cards(chat))
    fault = bot.chat.inject("edit", "hang_before")
    first.set()
    await until(lambda: fault.hits)
    second.set()
    await until(lambda: answers(bot.chat, chat))
    assert await bot.sql("SELECT state, error FROM outbox WHERE kind = 'card'") == [("sending", None)]
