"""Quotes, forwards, names, edits, deletions and files that fail."""

import asyncio

import pytest

from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import echo, in_turn
from tests.platforms import only


async def test_a_quote_reaches_the_agent_with_its_author(any_bot):
    bot = any_bot
    await bot.answers(await bot.chat.quote("Revenue fell by 4%.", "is this true?"))
    said = bot.model.requests[0].said[-1]
    assert said.startswith("is this true?")
    assert "\n> Revenue fell by 4%." in said
    assert bot.chat.name_of(bot.chat.colleague) in said


async def test_a_forward_reaches_the_agent_as_quoted_words_with_its_file(any_bot):
    bot = any_bot
    await bot.answers(await bot.chat.forward("!new figures attached", files={"q3.txt": b"41"}))
    [said] = bot.model.requests[0].said
    assert "\n> !new figures attached" in said
    assert "/mnt/user-data/uploads/q3.txt" in said


async def test_the_agent_gets_names_in_place_of_ids(any_bot):
    bot, colleague = any_bot, any_bot.chat.colleague
    await bot.ask(f"write to {bot.chat.tag(colleague)}")
    [said] = bot.model.requests[0].said
    assert bot.chat.name_of(colleague) in said
    assert colleague not in said


async def behind_a_run(bot):
    gate = asyncio.Event()
    bot.model.script = held(gate, echo)
    chat = await bot.chat.direct("one")
    await until(lambda: bot.model.requests)
    await bot.chat.direct("tow")
    await bot.accepted(2)
    return chat, gate


async def test_an_edit_before_the_run_starts_replaces_the_text(any_bot):
    bot = any_bot
    chat, gate = await behind_a_run(bot)
    await bot.chat.edit_last("two")
    await bot.until_sql("SELECT 1 FROM inbox WHERE CAST(payload AS TEXT) LIKE '%two%'")
    gate.set()
    assert await bot.answer(chat, 2) == "You said: two"
    assert bot.model.requests[-1].said == ["one", "two"]


async def test_an_edit_during_the_download_still_replaces_the_text(any_bot):
    bot = any_bot
    fault = bot.chat.inject("download", "slow", seconds=1.5)
    chat = await bot.chat.direct("tow", files={"a.txt": b"1"})
    await until(lambda: fault.hits)
    await bot.chat.edit_last("two")
    await bot.answers(chat)
    assert "two" in str(bot.model.requests[0].said)


async def test_an_edit_after_the_answer_starts_nothing_and_is_what_retry_asks(any_bot):
    bot = any_bot
    chat = await bot.chat.direct("tow")
    await bot.answers(chat)
    await bot.settled()
    await bot.chat.edit_last("two")
    await bot.accepted(2)
    await bot.settled()
    assert len(bot.model.requests) == 1
    await bot.chat.direct("!retry")
    await bot.says(chat, "You said: two")


@only("slack", "discord")
async def test_a_deletion_before_the_run_starts_cancels_it(any_bot):
    bot = any_bot
    chat, gate = await behind_a_run(bot)
    await bot.chat.delete_last()
    await bot.until_sql("SELECT 1 FROM inbox WHERE state = 'withdrawn'")
    gate.set()
    await bot.answers(chat)
    await bot.settled()
    assert len(bot.model.requests) == 1
    assert "tow" not in str(await bot.sql("SELECT payload FROM inbox"))


@only("slack", "discord")
async def test_deleting_the_only_request_of_a_run_stops_it(any_bot):
    bot = any_bot
    bot.model.script = held(asyncio.Event(), echo)
    await bot.chat.direct("wrong chat, sorry")
    await until(lambda: bot.model.requests)
    await bot.chat.delete_last()
    await bot.until_sql("SELECT 1 FROM runs WHERE state = 'stopped'")


@pytest.mark.parametrize("fault", ["forbidden", "login_page"])
async def test_a_download_that_fails_is_named_to_the_person_and_the_model_and_the_text_is_handled(any_bot, fault):
    bot = any_bot
    bot.model.script = in_turn("I have only your text.")
    bot.chat.inject("download", fault, times=10)
    notice, answer = await bot.answers(await bot.chat.mention("sum it", files={"sales.csv": b"1"}), 2)
    reason = notice.text.partition("sales.csv” could not be fetched: ")[2]
    assert reason
    assert answer.text == "I have only your text."
    assert reason in bot.model.requests[0].said[0]
    assert not list(bot.home.glob("threads/*/uploads/*"))


async def test_two_uploads_with_one_odd_name_are_both_kept_in_the_threads_folder(any_bot):
    bot = any_bot
    chat = await bot.chat.direct("first", files={"../売上 1.txt": b"one"})
    await bot.answers(chat)
    await bot.chat.direct("second", files={"../売上 1.txt": b"two"})
    await bot.answers(chat, 2)
    saved = sorted(bot.home.rglob("*売上*"), key=lambda path: path.read_bytes())
    assert [(path.parent.name, path.read_bytes()) for path in saved] == [("uploads", b"one"), ("uploads", b"two")]
    for path, said in zip(saved, bot.model.requests[-1].said, strict=True):
        assert f"/mnt/user-data/uploads/{path.name} (3 bytes)" in said
