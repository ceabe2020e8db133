from dataclasses import replace

import pytest

from core.adapter import Receipt
from tests.adapters.steps import answer, die_during, texts
from tests.emulators.base import Chat, until
from tests.emulators.discord import Permission
from tests.platforms import receiving


def public(emulator):
    return [post for post in emulator.posts if not post.private]


async def test_ask_in_a_channel_is_answered_in_a_thread_that_follow_ups_continue(emulator, adapter, inbox):
    command = await emulator.ask("sum *it* @everyone", files={"a.csv": b"1,2"})
    await until(lambda: command.response)
    [message] = inbox.messages
    assert (message.text, message.addressed, command.private) == ("sum *it* @everyone", True, True)
    assert [chunk async for chunk in adapter.download(message.attachments[0])] == [b"1,2"]

    await adapter.send(answer(message))
    request, done = public(emulator)
    assert request.text.replace("\u200b", "") == "analyst asked: sum *it* @everyone (with a.csv)"
    assert (request.chat, request.pings) == (Chat(command.channel.id), [])
    assert done.chat == Chat(command.channel.id, request.id)

    await emulator.follow_up(done.chat, "more")
    again = await emulator.ask("again", channel=done.chat.thread)
    assert [each.conversation for each in await inbox.received(3)] == [message.conversation] * 3
    await until(lambda: again.response)
    assert (again.response, again.private) == ("analyst asked: again", False)


async def test_ask_in_a_direct_conversation_joins_it(emulator, adapter, inbox):
    chat = await emulator.direct("hello")
    command = await emulator.ask("x*" * 3000, channel=chat.channel)
    hello, asked = await inbox.received(2)
    await until(lambda: command.response)
    await adapter.send(answer(asked))
    assert (asked.conversation, asked.text) == (hello.conversation, "x*" * 3000)
    assert texts(emulator.posts_in(await emulator.chat_of(command)))[1:] == ["Done."]


@pytest.mark.parametrize("kind", ["hang_before", "hang_after"])
@pytest.mark.parametrize("call", ["acknowledge", "post", "thread"])
async def test_ask_survives_a_death_at_any_step(emulator, inbox, call, kind):
    async with receiving(emulator, inbox) as adapter:
        fault = emulator.inject(call, kind)
        emulator.say(channel := emulator.new_channel(), "lunch?")
        command = await emulator.ask("sum it", channel=channel)
        outgoing = answer(*await inbox.received(1))
        if call != "acknowledge":
            await die_during(adapter.send(outgoing), fault)
        await until(lambda: fault.hits)
    emulator.pass_time(3600)
    async with receiving(emulator, inbox) as adapter:
        assert await adapter.find(outgoing) is None
        await adapter.send(outgoing)
    chat = await emulator.chat_of(command)
    assert texts(public(emulator)) == ["analyst asked: sum it", "Done."]
    assert texts(emulator.posts_in(chat)) == ["Done."]

    await emulator.follow_up(chat, "while down")
    async with receiving(emulator, inbox):
        assert {message.conversation for message in await inbox.received(2)} == {outgoing.conversation}


async def test_the_same_ask_twice_gets_two_threads(emulator, adapter, inbox):
    command = await emulator.ask("sum it")
    await emulator.ask("sum it", channel=command.channel.id)
    first, second = map(answer, await inbox.received(2))
    await die_during(adapter.send(second), emulator.inject("post", "hang_before"))
    await adapter.send(first)
    await adapter.send(second)
    assert [len(emulator.posts_in(Chat(command.channel.id, thread.id))) for thread in emulator.threads] == [1, 1]


@pytest.mark.parametrize("direct", [False, True])
async def test_a_refused_ask_is_neither_shown_nor_kept(emulator, adapter, inbox, monkeypatch, direct):
    async def refuse(message):
        inbox.offered.append(message)
        return Receipt.REFUSED

    monkeypatch.setattr(inbox, "accept", refuse)
    channel = emulator.direct_channel(emulator.stranger) if direct else None
    command = await emulator.ask("buy my coin", user=emulator.stranger, channel=channel)
    await until(lambda: command.response)
    [message] = inbox.offered
    await adapter.send(replace(answer(message, "No."), conversation=message.origin or message.conversation))
    assert command.private
    assert "coin" not in f"{command.response} {emulator.posts} {inbox.notes}"
    assert (texts(emulator.posts), public(emulator), emulator.threads) == (["No."], [], [])


async def test_an_ask_whose_goal_is_a_command_gets_that_commands_reply(emulator, adapter, inbox, monkeypatch):
    async def obey(message):
        inbox.messages.append(message)
        return Receipt.OBEYED

    monkeypatch.setattr(inbox, "accept", obey)
    command = await emulator.ask("help")
    [message] = await inbox.received(1)
    await adapter.send(replace(answer(message, "Commands: …"), conversation=message.origin))
    assert (command.response, public(emulator), emulator.threads) == ("Commands: …", [], [])


async def test_an_ask_that_cannot_be_saved_or_answered_says_so(emulator, adapter, inbox):
    inbox.failures = 1
    unsaved = await emulator.ask("one")
    emulator.deny(hidden := emulator.new_channel(), Permission.VIEW_CHANNEL)
    unanswerable = await emulator.ask("two", channel=hidden)
    await until(lambda: unsaved.response and unanswerable.response)
    assert "try again" in unsaved.response
    assert "cannot post here" in unanswerable.response
    assert not inbox.messages


async def test_an_ask_whose_deadline_passed_is_answered_all_the_same(emulator, adapter, inbox):
    command = await emulator.ask("sum it")
    emulator.pass_time(4)
    await adapter.send(answer(*await inbox.received(1)))
    assert command.response is None
    assert texts(emulator.posts_in(await emulator.chat_of(command))) == ["Done."]


@pytest.mark.parametrize("kind", ["forbidden", "hang_before"])
async def test_messages_work_though_the_command_cannot_be_registered(emulator, inbox, kind):
    fault = emulator.inject("register", kind)
    async with receiving(emulator, inbox):
        await until(lambda: fault.hits)
        await emulator.mention("hello")
        assert texts(await inbox.received(1)) == ["hello"]
    assert emulator.gateway.identifies == 1
