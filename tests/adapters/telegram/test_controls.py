"""Commands, buttons and clicks."""

from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from core.adapter import COMMANDS
from core.cards import Card
from core.messages import Button, Click, Sender
from tests.adapters.telegram.steps import accepted, logged, to_room
from tests.emulators.base import until
from tests.platforms import receiving

STOP = Button("Stop", "stop:1", danger=True)


async def card_in(room, telegram, adapter):
    await adapter.send(replace(to_room(room, Card("working", 4)), buttons=(STOP,)))
    return telegram.posts[-1]


async def test_the_menu_has_every_command(telegram, adapter):
    assert (await until(lambda: telegram.menu)).keys() == {"ask", *COMMANDS}


async def test_a_menu_that_cannot_be_set_stops_nothing(telegram, inbox):
    telegram.lacking.add("setMyCommands")
    with capture_logs() as logs:
        async with receiving(telegram, inbox):
            await until(lambda: logged(logs, "command menu"))
            await telegram.direct("/files a.csv")
            assert [message.text for message in await inbox.received(1)] == ["/files a.csv"]


async def test_of_the_bare_commands_in_a_group_only_help_and_stop_are_taken_as_ours(telegram, adapter, inbox):
    room = telegram.group()
    for name in (*COMMANDS, "start"):
        telegram.say(room, f"/{name}")
    telegram.say(room, "/stop", reply_to=telegram.say(room, "Playing", user=telegram.other_bot))
    telegram.say(room, "/stop@other_bot")
    assert [message.text for message in await accepted(telegram, inbox)] == ["/help", "/stop"]


async def test_only_a_command_outside_any_conversation_has_an_origin(telegram, adapter, inbox):
    chain, topic, private = await telegram.mention("a"), await telegram.in_topic("b"), await telegram.direct("c")
    for chat in (chain, topic, private):
        await telegram.command(chat, "files", "a b.csv")
    telegram.say(telegram.rooms[int(chain.channel)], f"/files{telegram.handle} a b.csv")
    messages = await inbox.received(7)
    assert {(message.text, message.addressed) for message in messages[3:]} == {("/files a b.csv", True)}
    assert [message.origin for message in messages[3:]] == [None] * 3 + [replace(messages[0].conversation, thread="")]
    assert list(map(inbox.conversation_of, messages[3:6])) == [message.conversation for message in messages[:3]]


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_click_is_committed_and_answered(telegram, adapter, inbox, deleted):
    post = await card_in(room := telegram.group(), telegram, adapter)
    if deleted:
        telegram.delete(post)
    assert await telegram.click(post, "Stop", user=telegram.colleague) == "Noted."
    assert inbox.clicks == [Click("stop:1", Sender(telegram.colleague, "Colleague"), (str(room.id),))]


async def test_a_click_whose_commit_failed_comes_again_and_a_long_reply_is_cut(telegram, adapter, inbox):
    post, tries = await card_in(telegram.group(), telegram, adapter), []

    async def fail_once(click):
        tries.append(click)
        if len(tries) == 1:
            raise OSError("the database is away")
        return "x" * 300

    inbox.click = fail_once
    assert (await telegram.click(post, "Stop"), len(tries)) == ("x" * 200, 2)


async def test_an_answer_that_is_late_or_hangs_holds_up_nothing(telegram, adapter, inbox):
    post = await card_in(telegram.group(), telegram, adapter)
    with capture_logs() as logs:
        del telegram.queries[telegram.press(post, "Stop")]
        await until(lambda: logged(logs, "could not be answered"))
    fault = telegram.inject("click", "hang_before")
    telegram.press(post, "Stop")
    await until(lambda: fault.hits)
    await telegram.direct("hi")
    await until(lambda: inbox.messages, timeout=10)
    assert (len(inbox.clicks), inbox.losses) == (2, [])
