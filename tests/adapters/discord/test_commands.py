from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from adapters.discord import replies
from core.adapter import COMMANDS, OutcomeUnknown, Receipt, RetryAfter
from core.cards import Card
from core.messages import Button, Click, Conversation, File, Sender
from tests.adapters.steps import answer, die_during, texts
from tests.emulators.base import Chat, until
from tests.platforms import receiving

STOP = (Button("Stop", "stop:7", danger=True),)


@pytest.fixture
async def thread(emulator):
    return await emulator.discussion("among ourselves")


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "blob").write_bytes(b"1,2")
    return File("a.csv", path, 3)


async def test_every_command_is_offered_and_handed_over_as_text_in_order(emulator, adapter, inbox):
    chat = await emulator.direct("hello")
    for name in COMMANDS:
        await emulator.command(chat, name)
    await emulator.command(chat, "files", "sales 2024.csv")
    hello, *commands = await inbox.received(len(COMMANDS) + 2)
    assert texts(commands) == [*(f"/{name}" for name in COMMANDS), "/files sales 2024.csv"]
    assert {(each.conversation, each.addressed, each.origin) for each in commands} == {(hello.conversation, True, None)}


async def test_in_a_thread_the_reply_fills_in_the_response_for_all_to_see(emulator, adapter, inbox, thread, file):
    command = await emulator.use("files", "a.csv", channel=thread.thread)
    [message] = await inbox.received(1)
    await adapter.send(answer(message, "@everyone https://example.com"))
    await adapter.send(answer(message, file))
    first, second = emulator.posts_in(thread)
    assert (first.id, first.pings, first.previews, command.thinking) == (command.original.id, [], [], False)
    assert (first.private, second.private, second.files) == (False, False, {"a.csv": b"1,2"})


async def test_at_the_top_of_a_channel_replies_are_private_and_open_no_thread(emulator, adapter, inbox, file):
    command = await emulator.use("files", "a.csv")
    [message] = await inbox.received(1)
    assert message.conversation == message.origin == Conversation("discord", emulator.world.bot, command.channel.id)
    for part in (file, "That is all."):
        await adapter.send(answer(message, part))
    shown = [(post.text, post.files, post.private) for post in emulator.posts_in(Chat(command.channel.id))]
    assert shown == [("", {"a.csv": b"1,2"}, True), ("That is all.", {}, True)]
    assert not emulator.threads


@pytest.mark.parametrize("threadless", [False, True])
async def test_what_a_command_sets_off_in_a_conversation_is_never_private(emulator, adapter, inbox, threadless):
    chat = await emulator.mention("go", channel=emulator.voice_chat if threadless else None)
    await emulator.use("retry", channel=chat.channel)
    asked, retry = await inbox.received(2)
    await adapter.send(replace(answer(retry), conversation=asked.conversation))
    assert [(post.text, post.private) for post in emulator.posts] == [("Done.", False)]


async def test_a_command_that_gets_no_reply_stops_thinking(emulator, adapter, inbox, thread, monkeypatch):
    monkeypatch.setattr(replies, "LONGEST_THOUGHT", 0.05)
    command = await emulator.use("retry", channel=thread.thread)
    assert await emulator.interactions.outcome(command) == replies.NOTED
    await adapter.send(answer(inbox.messages[0], Card("working", 4)))
    assert command.response == replies.NOTED


@pytest.mark.parametrize("slow", [False, True])
async def test_a_stranger_is_told_though_the_gateway_says_nothing(emulator, adapter, inbox, monkeypatch, slow):
    async def refuse(message):
        await until(lambda: not slow or command.thinking)
        return Receipt.REFUSED

    monkeypatch.setattr(replies, "PATIENCE", 0.05 if slow else 2)
    monkeypatch.setattr(inbox, "accept", refuse)
    command = await emulator.use("stop", user=emulator.stranger)
    assert "allow-list" in await emulator.interactions.outcome(command)
    assert command.private


async def test_a_command_that_cannot_be_saved_says_so(emulator, adapter, inbox):
    inbox.failures = 1
    assert "try again" in await emulator.interactions.outcome(await emulator.use("stop"))


@pytest.mark.parametrize("loss", ["expiry", "restart", "no response", "refusal"])
async def test_without_its_token_a_reply_is_an_ordinary_message(emulator, inbox, thread, loss):
    async with receiving(emulator, inbox) as adapter:
        fault = emulator.inject("acknowledge", "unavailable", times=loss == "no response")
        command = await emulator.use("status", channel=thread.thread)
        await until(lambda: command.thinking or fault.hits)
        emulator.inject("post", "forbidden", times=loss == "refusal")
        emulator.pass_time(1000 if loss == "expiry" else 0)
        if loss != "restart":
            await adapter.send(answer(*inbox.messages))
    if loss == "restart":
        async with receiving(emulator, inbox) as adapter:
            await adapter.send(answer(*inbox.messages))
    assert (texts(emulator.posts_in(thread)), command.response) == (["Done."], None)


async def test_a_reply_that_was_cut_short_is_made_again_and_shows_no_token(emulator, adapter, inbox, thread):
    with capture_logs() as logs:
        emulator.inject("acknowledge", "drop")
        command = await emulator.use("status", channel=thread.thread)
        reply = answer(*await inbox.received(1))
        emulator.inject("post", "drop")
        with pytest.raises(RetryAfter) as raised:
            await adapter.send(reply)
        await adapter.send(reply)
    assert texts(emulator.posts) == ["Done."]
    assert logs
    assert command.token not in f"{logs} {raised.getrepr(chain=True, style='native')} {inbox.notes} {inbox.messages}"


async def test_after_a_death_a_reply_is_not_repeated_silently(emulator, inbox, thread):
    async with receiving(emulator, inbox) as adapter:
        await emulator.use("status", channel=thread.thread)
        await die_during(adapter.send(reply := answer(*await inbox.received(1))), emulator.inject("post", "hang_after"))
    async with receiving(emulator, inbox) as adapter:
        with pytest.raises(OutcomeUnknown):
            await adapter.find(reply)


@pytest.mark.parametrize("plain", [False, True])
async def test_ten_buttons_fit_and_an_edit_replaces_or_removes_them(emulator, adapter, inbox, plain):
    await emulator.direct("go")
    choices = tuple(Button(f"*{number}* " + "🙂" * 56, f"choice:{number}") for number in range(10))
    id = await adapter.send(question := answer(*await inbox.received(1), buttons=choices, plain=plain))
    assert emulator.posts[0].buttons == [button.label for button in choices]
    for buttons, labels in ((STOP, ["Stop"]), ((), [])):
        await adapter.edit(replace(question, buttons=buttons), id)
        assert emulator.posts[0].buttons == labels


async def test_a_click_works_after_a_restart_and_its_reply_is_plain_and_private(emulator, inbox, monkeypatch):
    async with receiving(emulator, inbox) as adapter:
        chat = await emulator.mention("go")
        await adapter.send(answer(*await inbox.received(1), Card("working", 4), buttons=STOP))

    async def click(click):
        inbox.clicks.append(click)
        return "Chosen: *a_b* <#1>"

    monkeypatch.setattr(inbox, "click", click)
    async with receiving(emulator, inbox):
        assert await emulator.click(emulator.posts[0], "Stop", user=emulator.colleague) == "Chosen: *a_b* <#1>"
    places = chat.thread, chat.channel, emulator.world.guild
    assert inbox.clicks == [Click("stop:7", Sender(emulator.colleague, "colleague"), places)]
    assert len(emulator.posts) == 1


async def test_a_click_is_answered_though_its_commit_outlasts_the_deadline(emulator, adapter, inbox, monkeypatch):
    async def click(_):
        await until(lambda: any(used.thinking for used in emulator.interactions.used.values()))
        emulator.pass_time(5)
        return "Stopping."

    monkeypatch.setattr(replies, "PATIENCE", 0.05)
    monkeypatch.setattr(inbox, "click", click)
    await emulator.direct("go")
    await adapter.send(answer(*await inbox.received(1), Card("working", 4), buttons=STOP))
    assert await emulator.click(emulator.posts[0], "Stop") == "Stopping."
