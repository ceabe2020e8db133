import pytest

from core.adapter import GiveUp, RetryAfter
from tests.adapters.steps import answer, download, texts
from tests.emulators.discord import Permission
from tests.emulators.discord.world import PINNED
from tests.platforms import receiving


async def call_in(emulator, inbox, chat):
    await emulator.follow_up(chat, "why?", mention=True)
    return (await inbox.received(len(inbox.messages) + 1))[-1]


def earlier(adapter, message, limit=10):
    return adapter.earlier(message.conversation, message.message_id, limit)


async def test_it_is_the_starter_and_what_others_said_before_the_message(emulator, adapter, inbox):
    chat = await emulator.discussion("sales are down", files={"a.csv": b"1,2"}, user=emulator.colleague)
    await emulator.follow_up(chat, f"ask {emulator.tag(emulator.stranger)}")
    emulator.say(chat.thread, "pinned a message", type=PINNED)
    await adapter.send(answer(first := await call_in(emulator, inbox, chat)))
    second = await call_in(emulator, inbox, chat)
    await emulator.follow_up(chat, "afterwards")
    starter, _, again = found = await earlier(adapter, second)
    assert texts(found) == ["sales are down", "ask @stranger", "why?"]
    assert (starter.key, starter.sender.name, again.key) == (chat.thread, "colleague", first.key)
    assert (starter.conversation, starter.places) == (first.conversation, first.places)
    emulator.pass_time(2 * 86_400)
    assert await download(adapter, starter.attachments[0]) == b"1,2"


async def test_a_starter_that_history_only_points_to_is_fetched(emulator, adapter, inbox):
    chat = await emulator.discussion("sales are down")
    [pointer] = emulator.world.channels[chat.thread].messages.values()
    pointer.extra["referenced_message"] = None
    assert texts(await earlier(adapter, await call_in(emulator, inbox, chat))) == ["sales are down"]


async def test_an_alerts_embed_is_read_and_a_links_preview_is_not(emulator, adapter, inbox):
    chat = await emulator.alert("Disk full", "db-1 is at 99%")
    emulator.unfurl(emulator.say(chat.thread, "https://example.com"), "https://example.com", "Example")
    alert, link = await earlier(adapter, await call_in(emulator, inbox, chat))
    assert (alert.text, alert.sender.is_bot) == ("Disk full\nDetails: db-1 is at 99%", True)
    assert link.text == "https://example.com"


@pytest.mark.parametrize(("limit", "kept"), [(1, []), (3, ["118", "119"]), (111, [*map(str, range(10, 120))])])
async def test_a_long_forum_post_gives_its_first_message_and_the_newest(emulator, adapter, inbox, limit, kept):
    chat = await emulator.forum_post("Sales", "first")
    for number in range(120):
        emulator.say(chat.thread, str(number))
    assert texts(await earlier(adapter, await call_in(emulator, inbox, chat), limit)) == ["first", *kept]


async def test_a_deleted_starter_is_left_out_and_ask_reads_history_too(emulator, adapter, inbox):
    chat = await emulator.discussion("gone")
    await emulator.follow_up(chat, "kept")
    emulator.delete_message(chat.channel, chat.thread)
    await emulator.ask("why?", channel=chat.thread)
    await emulator.follow_up(chat, "afterwards")
    asked = next(message for message in await inbox.received(1) if message.addressed)
    assert texts(await earlier(adapter, asked)) == ["kept"]


async def test_without_the_content_intent_hidden_messages_are_left_out(emulator, inbox):
    emulator.world.message_content = False
    async with receiving(emulator, inbox) as adapter:
        await call_in(emulator, inbox, chat := await emulator.alert("Disk full", "hidden"))
        assert texts(await earlier(adapter, await call_in(emulator, inbox, chat))) == ["why?"]


async def test_a_refusal_says_what_to_do(emulator, adapter, inbox):
    message = await call_in(emulator, inbox, chat := await emulator.discussion("start"))
    for kind, error in (("unavailable", RetryAfter), ("forbidden", GiveUp)):
        emulator.inject("history", kind)
        with pytest.raises(error):
            await earlier(adapter, message)
    emulator.deny(chat.channel, Permission.READ_MESSAGE_HISTORY)
    with pytest.raises(GiveUp, match="Read Message History"):
        await earlier(adapter, await call_in(emulator, inbox, chat))
