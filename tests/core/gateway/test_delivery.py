import asyncio

import pytest

from core.gateway import attempt, pacing
from core.messages import REPEAT_MARK
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import call, echo, in_turn
from tests.outcomes import answers, assert_once

WRITE = call("write_file", path="/mnt/user-data/outputs/report.txt", content="42")
PRESENT = call("present_files", filepaths=["/mnt/user-data/outputs/report.txt"])


async def test_a_rate_limit_in_one_chat_holds_up_only_that_chat(bot):
    gate = asyncio.Event()
    bot.model.script = held(gate, echo)
    slow = await bot.chat.mention("A")
    fault = bot.chat.inject("post", "rate_limit", seconds=600, channel=slow.channel)
    gate.set()
    await until(lambda: fault.hits)
    await bot.until_sql("SELECT 1 FROM outbox WHERE error IS NOT NULL")
    await bot.chat.mention("A again", channel=slow.channel)
    await bot.until_sql("SELECT count(*) FROM outbox WHERE kind = 'text' HAVING count(*) = 2")
    assert await bot.ask("B") == "You said: B"
    assert len([call for call in bot.chat.calls if call[1:] == ("post", slow.channel)]) == 1


async def test_an_answer_outlasts_an_outage_and_is_not_marked(bot):
    bot.chat.inject("post", "unavailable", times=2)
    assert await bot.ask("hello") == "You said: hello"


async def test_refused_markup_is_sent_plain(bot):
    bot.model.script = in_turn("See [the **docs**](https://example.com/a)")
    bot.chat.inject("post", "bad_markup")
    assert "https://example.com/a" in await bot.ask("hello")


@pytest.mark.parametrize("dropped", ["post", "upload"])
async def test_a_connection_dropped_after_the_send_leaves_no_silent_duplicate(any_bot, dropped):
    bot = any_bot
    bot.model.script = in_turn(WRITE, PRESENT, "Here it is")
    bot.chat.inject(dropped, "drop")
    chat = await bot.chat.mention("report")
    await bot.answers(chat, 2)
    await bot.settled()
    posts = answers(bot.chat, chat)
    assert_once([post for post in posts if "Here it is" in post.text])
    assert_once([post for post in posts if post.files])
    if bot.chat.platform != "telegram":
        assert len(posts) == 2
        assert REPEAT_MARK not in str(posts)


async def test_a_file_that_the_platform_refuses_gets_a_notice(bot):
    bot.model.script = in_turn(WRITE, PRESENT, "Here it is")
    bot.chat.inject("upload", "forbidden")
    assert "could not send the file “report.txt”" in await bot.answer(await bot.chat.mention("report"), 2)


async def test_a_text_that_the_platform_refuses_gets_a_notice(bot):
    bot.chat.inject("post", "bad_markup", times=2)
    assert "could not send a message of my answer" in await bot.ask("hello")


async def test_a_notice_that_is_refused_too_is_the_end_of_it(bot):
    fault = bot.chat.inject("post", "forbidden", times=2)
    chat = await bot.chat.direct("one")
    await until(lambda: fault.hits == 2)
    await bot.chat.direct("two")
    assert await bot.answer(chat) == "You said: two"


async def test_an_upload_that_is_never_confirmed_is_not_repeated_for_ever(bot, monkeypatch):
    monkeypatch.setitem(attempt.MAX_DOUBTS, "file", 1)
    bot.model.script = in_turn(WRITE, PRESENT, "Here it is")
    bot.chat.inject("upload", "drop", times=100)
    _, *files, notice = await bot.answers(await bot.chat.mention("report"), 4)
    assert_once(files)
    assert "could not confirm the delivery of the file “report.txt”" in notice.text


async def test_a_card_that_was_deleted_is_not_brought_back_just_to_say_done(bot):
    gate = asyncio.Event()
    bot.model.script = held(gate, echo)
    chat = await bot.chat.mention("take your time")
    [card] = await until(lambda: bot.cards(chat))
    bot.chat.delete(card)
    gate.set()
    await bot.answers(chat)
    await bot.settled()
    assert not [post for post in bot.chat.posts if "Done" in post.text]


async def test_a_card_ends_even_when_progress_has_used_up_its_share(bot, monkeypatch):
    monkeypatch.setattr(pacing, "PROGRESS_SHARE", 0.01)
    bot.model.script = held(gate := asyncio.Event(), echo)
    chat = await bot.chat.mention("take your time")
    [card] = await until(lambda: bot.cards(chat))
    gate.set()
    await until(lambda: card.text.startswith("✅ Done"))


@pytest.mark.parametrize("call_name", ["post", "edit"])
async def test_a_card_that_a_stalled_sender_shows_late_does_not_stay_working(quick_progress, bot, call_name):
    bot.model.script = in_turn(held(step := asyncio.Event(), lambda _: WRITE), held(end := asyncio.Event(), echo))
    fault, original = bot.chat.inject(call_name, "slow"), bot.chat._before

    async def stall(request, met, arguments):
        await (woken.wait() if met is fault else original(request, met, arguments))

    woken, bot.chat._before = asyncio.Event(), stall
    chat = await bot.chat.mention("take your time")
    await until(lambda: fault.hits or bot.cards(chat))
    step.set()
    await until(lambda: fault.hits)
    # What another replica leaves behind once it has taken the row over, and sent its last state.
    end.set()
    await bot.until_sql("SELECT 1 FROM runs WHERE state = 'done'")
    await bot.sql("UPDATE outbox SET fence = fence + 1, state = 'sent', owner = NULL WHERE kind = 'card'")
    woken.set()
    await until(lambda: (cards := bot.cards(chat)) and all(card.text.startswith("✅") for card in cards))


async def test_a_question_that_was_repeated_keeps_its_mark_when_it_is_answered(quick_progress, bot):
    question = call("ask_clarification", question="Which?", options=["A", "B"])
    bot.model.script = held(gate := asyncio.Event(), in_turn(question))
    chat = await bot.chat.mention("hello")
    await until(lambda: bot.cards(chat))
    bot.chat.inject("post", "drop")
    gate.set()
    _, again = await bot.answers(chat, 2)
    bot.model.script = echo
    await bot.chat.click(again, "A")
    await until(lambda: not again.buttons)
    assert REPEAT_MARK in again.text
