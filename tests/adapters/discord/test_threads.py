from dataclasses import replace

import pytest

from core.adapter import GiveUp, Repost, RetryAfter
from core.cards import Card
from core.messages import Conversation
from tests.adapters.steps import answer, texts
from tests.emulators.base import Chat
from tests.emulators.discord import Permission
from tests.emulators.discord.world import PINNED


async def test_the_thread_opens_at_the_first_send_and_is_named_for_the_goal(emulator, adapter, inbox):
    chat = await emulator.mention("total the\nsales by month " + "and by region " * 20)
    [message] = await inbox.received(1)
    assert message.conversation == Conversation("discord", emulator.world.bot, chat.channel, chat.thread)
    assert message.places == (chat.channel, emulator.world.guild)
    assert not emulator.threads
    await adapter.send(answer(message, "one"))
    await adapter.send(answer(message, "two"))
    assert [thread.name for thread in emulator.threads] == ["total the sales by month and by region and by"]
    assert texts(emulator.posts_in(chat)) == ["one", "two"]


async def test_a_mention_of_the_bots_role_counts_and_other_mentions_read_as_names(emulator, adapter, inbox):
    channel = emulator.new_channel()
    emulator.say(channel, f"<@&{emulator.world.role}> tell <@{emulator.colleague}> in <#{channel}>, not @everyone")
    [message] = await inbox.received(1)
    assert message.text == "tell @colleague in #channel-0, not @everyone"


async def test_own_and_system_messages_and_chatter_are_never_offered(emulator, adapter, inbox):
    chat = await emulator.mention("first")
    await adapter.send(answer(*await inbox.received(1), f"I am <@{emulator.world.bot}>"))
    emulator.say(chat.thread, "pinned a message", type=PINNED)
    emulator.say(chat.channel, "@everyone lunch?")
    await emulator.follow_up(chat, "last")
    _, follow_up = await inbox.received(2)
    assert texts(inbox.offered) == ["first", "last"]
    assert (follow_up.addressed, follow_up.origin) == (False, None)
    assert follow_up.places == (chat.thread, chat.channel, emulator.world.guild)


async def test_a_forum_post_is_answered_in_place(emulator, adapter, inbox):
    chat = await emulator.forum_post("Sales", f"<@{emulator.world.bot}> help")
    await emulator.follow_up(chat, "please")
    first, second = await inbox.received(2)
    assert first.conversation == second.conversation
    await adapter.send(answer(first))
    assert texts(emulator.posts_in(chat)) == ["Done."]


async def test_a_notice_to_the_origin_opens_no_thread(emulator, adapter, inbox):
    chat = await emulator.mention("let me in", user=emulator.stranger)
    [message] = await inbox.received(1)
    await adapter.send(replace(answer(message, "No."), conversation=message.origin))
    assert texts(emulator.posts_in(Chat(chat.channel))) == ["No."]
    assert not emulator.threads


async def test_a_thread_whose_opening_was_cut_short_is_used(emulator, adapter, inbox):
    chat = await emulator.mention("go")
    outgoing = answer(*await inbox.received(1))
    emulator.inject("thread", "drop")
    with pytest.raises(RetryAfter):
        await adapter.send(outgoing)
    await adapter.send(outgoing)
    assert texts(emulator.posts_in(chat)) == texts(emulator.posts) == ["Done."]


@pytest.mark.parametrize(
    "lacking",
    [
        Permission.CREATE_PUBLIC_THREADS,
        Permission.SEND_MESSAGES_IN_THREADS,
        Permission.CREATE_PUBLIC_THREADS | Permission.READ_MESSAGE_HISTORY,
    ],
)
async def test_without_threads_the_answer_is_in_the_channel_and_replies_continue(emulator, adapter, inbox, lacking):
    emulator.deny(channel := emulator.new_channel(), lacking)
    await emulator.mention("go", channel=channel)
    [message] = await inbox.received(1)
    card = answer(message, Card("working", 4))
    inbox.link(message.conversation, posted := await adapter.send(card))
    await adapter.edit(replace(card, part=Card("done", 5)), posted)
    [post] = emulator.posts_in(Chat(channel))
    assert (post.text, post.pings, emulator.threads) == ("✅ Done in 5 s", [], [])

    await emulator.reply(post, "pinged")
    await emulator.reply(post, "unpinged", ping=False)
    assert [inbox.conversation_of(each) for each in await inbox.received(3)] == [message.conversation] * 3


async def test_a_voice_channels_chat_gets_a_reply(emulator, adapter, inbox):
    chat = await emulator.mention("go", channel=emulator.voice_chat)
    posted = await adapter.send(answer(*await inbox.received(1)))
    assert emulator.world.channels[emulator.voice_chat].messages[posted].reply_to.id == chat.thread


async def test_a_deleted_mention_is_still_answered(emulator, adapter, inbox):
    chat = await emulator.mention("go")
    [message] = await inbox.received(1)
    emulator.delete_message(chat.channel, chat.thread)
    await adapter.send(answer(message))
    assert texts(emulator.posts_in(Chat(chat.channel))) == ["Done."]


async def test_an_archived_thread_takes_a_new_card_in_place_of_the_old_and_a_locked_one_says_so(
    emulator, adapter, inbox
):
    chat = await emulator.mention("go")
    [message] = await inbox.received(1)
    posted = await adapter.send(card := answer(message, Card("working", 4)))
    emulator.archive(chat)
    with pytest.raises(Repost):
        await adapter.edit(card, posted)
    await adapter.send(answer(message, Card("done", 5)))
    emulator.archive(chat, locked=True)
    with pytest.raises(GiveUp, match="locked"):
        await adapter.send(answer(message))
    assert texts(emulator.posts_in(chat)) == ["✅ Done in 5 s"]


async def test_half_an_emoji_in_a_goal_does_not_keep_it_out(emulator, adapter, inbox):
    await emulator.mention("sum it \ud83d")
    await adapter.send(answer(*await inbox.received(1)))
    assert [thread.name for thread in emulator.threads] == ["sum it ?"]
