"""Stopping, the other commands, and questions."""

import asyncio
import secrets

import psutil
import pytest

from core.adapter import COMMANDS
from tests.core.bot import Bot, held
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn
from tests.outcomes import answers

ASK = call("ask_clarification", question="Which **year**?", options=["2024", "2025"])


async def order(bot, chat, how, name, argument="", **options):
    """Give a command, and return the text of its reply."""
    before = list(bot.chat.posts)
    if how == "native":
        chat = await bot.chat.command(chat, name, argument, **options)
    else:
        await bot.chat.follow_up(chat, f"{how}{name} {argument}".strip(), **options)
    replies = await until(lambda: [post for post in answers(bot.chat, chat) if all(post is not old for old in before)])
    return replies[0].text


@pytest.mark.parametrize("how", ["native", "!", "/"])
async def test_every_command_is_answered_while_all_runs_are_taken(emulator, model, tmp_path, how):
    model.script = in_turn(call("write_file", path="notes.txt", content="42"), held(asyncio.Event(), echo))
    async with Bot(emulator, model, tmp_path).serving(HARTLINE_MAX_RUNS="1") as bot:
        chat = await bot.chat.direct("work")
        await until(lambda: len(model.requests) == 2)
        text = await order(bot, chat, how, "help")
        assert all(f"!{name}" in text for name in COMMANDS)
        assert "working for" in await order(bot, chat, how, "status")
        assert "openai/scripted" in await order(bot, chat, how, "model")
        assert "notes.txt (2 bytes)" in await order(bot, chat, how, "files")
        assert await order(bot, chat, how, "stop") == "Stopped."
        assert len(model.requests) == 2
        model.script = echo
        assert await order(bot, chat, how, "retry") == "Trying again."
        await bot.says(chat, "You said: work")
        assert "afresh" in await order(bot, chat, how, "new")
        await bot.chat.direct("hi")
        await bot.says(chat, "You said: hi")
    assert model.requests[-1].said == ["hi"]


async def test_a_native_stop_in_a_channel_reaches_that_persons_run(any_bot):
    bot = any_bot
    bot.model.script = held(asyncio.Event(), echo)
    chat = await bot.chat.mention("mine")
    await bot.chat.mention("theirs", channel=chat.channel, user=bot.chat.colleague)
    await until(lambda: len(bot.model.requests) == 2)
    assert (await order(bot, chat, "native", "stop")).startswith("Stopped")
    stopped = await bot.sql("SELECT principal FROM runs WHERE state = 'stopped'")
    assert stopped == [(f"{bot.chat.platform}:{bot.chat.user}",)]


@pytest.mark.usefixtures("quick_progress")
async def test_a_colleagues_click_ends_the_model_call_and_a_strangers_does_not(any_bot):
    bot = any_bot
    bot.model.script = in_turn(Reply(pieces=[asyncio.Event()]))
    chat = await bot.chat.mention("work")
    [card] = await until(lambda: bot.model.listening and bot.cards(chat))
    assert "allow-list" in await bot.chat.click(card, "Stop", user=bot.chat.stranger)
    assert bot.model.listening == 1
    assert await bot.chat.click(card, "Stop", user=bot.chat.colleague) == "Stopped."
    await until(lambda: not bot.model.listening)
    await until(lambda: card.text.startswith("⏹️ Stopped") and not card.buttons)
    assert card.text.endswith(f"by {bot.chat.name_of(bot.chat.colleague)}")

    bot.model.script = held(gate := asyncio.Event(), echo)
    await bot.chat.follow_up(chat, "hi")
    await until(lambda: len(bot.model.requests) == 2)
    assert "already ended" in await bot.chat.click(card, "Stop")
    gate.set()
    await bot.says(chat, "You said: hi")


async def test_stop_ends_a_commands_whole_tree_is_no_prompt_and_the_next_message_works(
    emulator, model, tmp_path, bubblewrap
):
    marker = f"60.{secrets.randbelow(10**9)}"

    def sleepers():
        return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", marker]]

    model.script = in_turn(call("bash", command=f"trap '' TERM; setsid sleep {marker} & sleep {marker}"))
    async with Bot(emulator, model, tmp_path).serving(**bubblewrap) as bot:
        chat = await bot.chat.direct("work")
        await until(lambda: len(sleepers()) == 2, timeout=200)
        model.script = echo
        await bot.chat.direct("Stop!")
        await bot.says(chat, "Stopped.")
        await until(lambda: not sleepers())
        await bot.chat.direct("hi")
        await bot.says(chat, "You said: hi")
    assert model.requests[-1].said == ["work", "hi"]


async def test_stop_takes_what_waits_behind_the_run_and_not_what_follows_it(bot):
    bot.model.script = lambda request: (
        held(asyncio.Event(), echo)(request) if request.said == ["one"] else echo(request)
    )
    chat = await bot.chat.direct("one")
    await until(lambda: bot.model.requests)
    for words in ("two", "/stop", "three"):
        await bot.chat.direct(words)
    assert [post.text for post in await bot.answers(chat, 2)] == ["Stopped.", "You said: three"]
    assert bot.model.requests[-1].said == ["one", "three"]


async def test_what_only_looks_like_a_command_is_a_request_and_words_after_new_are_kept(bot):
    chat = await bot.chat.direct("/status/page is slow")
    await bot.says(chat, "You said: /status/page is slow")
    await bot.chat.direct("stop the nightly job")
    await bot.says(chat, "You said: stop the nightly job")
    await bot.chat.direct("/new write a poem")
    await bot.says(chat, "You said: write a poem")
    assert bot.model.requests[-1].said == ["write a poem"]


async def test_a_stranger_cannot_give_commands(bot):
    bot.model.script = held(gate := asyncio.Event(), echo)
    topic = await bot.chat.in_topic("work")
    await until(lambda: bot.model.requests)
    await bot.chat.follow_up(topic, "/stop", user=bot.chat.stranger, mention=True)
    await bot.says(topic, "allow-list")
    gate.set()
    await bot.says(topic, "You said: work")


async def test_retry_after_a_failure_asks_again_with_the_file(bot):
    bot.model.script = lambda _: Failure(401)
    chat = await bot.chat.direct("sum it", files={"a.txt": b"1"})
    await bot.answers(chat)
    assert "failed" in await order(bot, chat, "/", "status")
    bot.model.script = in_turn("1")
    await bot.chat.direct("/retry")
    assert await bot.answer(chat, 4) == "1"
    first, again = bot.model.requests[-1].said
    assert first == again


async def test_files_sends_a_named_file_and_nothing_from_outside_the_thread(bot):
    chat = await bot.chat.direct("keep this", files={"a b.txt": b"kept"})
    await bot.answers(chat)
    [folder] = bot.home.glob("threads/*/outputs")
    (bot.home / "secret.txt").write_text("secret")
    (folder / "link.txt").symlink_to(bot.home / "secret.txt")
    for name in ("link.txt", "../../../secret.txt"):
        assert "no file named" in await order(bot, chat, "/", "files", name)
    await bot.chat.direct("/files a b.txt")
    assert (await bot.answers(chat, 5))[-1].files == {"a b.txt": b"kept"}


async def test_a_question_has_buttons_and_the_first_click_continues_the_work_after_a_restart(emulator, model, tmp_path):
    model.script = in_turn(ASK)
    async with Bot(emulator, model, tmp_path).serving() as bot:
        chat = await bot.chat.mention("chart the sales")
        [question] = await bot.answers(chat)
        await bot.settled()
    assert (question.text, question.buttons) == ("Which year?", ["2024", "2025"])
    model.script = echo
    async with bot.serving():
        assert "allow-list" in await bot.chat.click(question, "2024", user=bot.chat.stranger)
        assert "2025" in await bot.chat.click(question, "2025", user=bot.chat.colleague)
        assert "already been answered" in await bot.chat.click(question, "2024")
        assert await bot.answer(chat, 2) == "You said: 2025"
        await bot.settled()
    assert model.requests[-1].said == ["chart the sales", "2025"]
    assert question.text.endswith(f"✓ 2025 ({bot.chat.name_of(bot.chat.colleague)})")
    assert not question.buttons


async def test_a_typed_reply_answers_the_question_even_if_it_is_the_word_stop(any_bot):
    bot = any_bot
    bot.model.script = in_turn(call("ask_clarification", question="Stop or restart it?", options=["stop", "restart"]))
    chat = await bot.chat.mention("the job hangs")
    [question] = await bot.answers(chat)
    await bot.settled()
    bot.model.script = echo
    await bot.chat.follow_up(chat, "stop")
    assert await bot.answer(chat, 2) == "You said: stop"
    await until(lambda: not question.buttons)


async def test_long_choices_are_listed_and_nothing_runs_after_the_question(bot):
    choices = ["Delete every backup that is older than ninety days, on all hosts", "Keep them"]
    ask = ("ask_clarification", {"question": "Shall I?", "options": choices})
    bot.model.script = in_turn(Reply(calls=(ask, ("write_file", {"path": "deleted.txt", "content": "all"}))))
    [question] = await bot.answers(chat := await bot.chat.direct("clean up"))
    assert f"1. {choices[0]}" in question.text
    bot.model.script = echo
    await bot.chat.click(question, question.buttons[0])
    assert await bot.answer(chat, 2) == f"You said: {choices[0]}"
    assert not list(bot.home.rglob("deleted.txt"))
