import asyncio

import pytest

from tests.adapters.steps import answer, texts
from tests.emulators.base import until
from tests.emulators.discord import Permission
from tests.platforms import receiving


@pytest.fixture
async def ran_before(emulator, inbox):
    async with receiving(emulator, inbox):
        pass
    await until(lambda: not emulator.connections)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("adapters.discord.intake.FIRST_RETRY", 0.02)


def channels_read(emulator):
    return [channel for _, call, channel in emulator.calls if call == "history"]


async def test_the_very_first_start_does_not_answer_old_history(emulator, inbox):
    emulator.pass_time(-1)
    chat = await emulator.mention("old")
    emulator.pass_time(2)
    async with receiving(emulator, inbox):
        await emulator.mention("new", channel=chat.channel)
        assert texts(await inbox.received(1)) == ["new"]


async def test_only_channels_with_news_are_read_in_pages_and_oldest_first(emulator, inbox, ran_before):
    channel = emulator.new_channel()
    for number in range(250):
        emulator.say(channel, f"<@{emulator.world.bot}> {number}" if number % 50 == 49 else "chatter")
    async with receiving(emulator, inbox):
        assert texts(await inbox.received(5)) == ["49", "99", "149", "199", "249"]
    async with receiving(emulator, inbox):
        await emulator.mention("missed, maybe", channel=emulator.voice_chat)
        await inbox.received(6)
    assert [read for read in channels_read(emulator) if read != emulator.voice_chat] == [channel] * 3


async def test_a_mention_after_the_session_expired_is_offered_once_through_three_more(emulator, adapter, inbox):
    await emulator.expire_sessions()
    chat = await emulator.mention("in the gap")
    await inbox.received(1)
    for _ in range(3):
        await emulator.expire_sessions()
        await until(lambda: emulator.connections)
    await emulator.mention("last", channel=chat.channel)
    await inbox.received(2)
    assert (texts(inbox.offered), emulator.gateway.identifies) == (["in the gap", "last"], 5)


async def test_threads_are_read_after_the_mention_that_began_them(emulator, inbox, ran_before):
    chat = await emulator.mention("mention")
    await emulator.follow_up(chat, "missed")
    await emulator.forum_post("Sales", f"<@{emulator.world.bot}> forum")
    async with receiving(emulator, inbox):
        await emulator.follow_up(chat, "live")
        messages = await inbox.received(4)
    assert [message.text for message in messages if message.text != "forum"] == ["mention", "missed", "live"]


async def test_a_known_thread_is_read_though_it_was_archived_during_the_outage(emulator, inbox):
    async with receiving(emulator, inbox) as adapter:
        chat = await emulator.mention("before")
        await adapter.send(answer(*await inbox.received(1)))
    await emulator.follow_up(chat, "missed")
    emulator.archive(chat)
    async with receiving(emulator, inbox):
        assert texts(await inbox.received(2)) == ["before", "missed"]


async def test_what_was_ignored_before_the_bot_joined_a_thread_stays_ignored(emulator, inbox):
    async with receiving(emulator, inbox):
        chat = await emulator.forum_post("Sales", "among ourselves")
        await emulator.mention("join us", channel=chat.thread)
        await inbox.received(1)
    await emulator.follow_up(chat, "missed")
    async with receiving(emulator, inbox):
        assert texts(await inbox.received(2)) == ["join us", "missed"]


async def test_live_messages_move_no_cursor_past_a_gap_that_is_unread(emulator, inbox, ran_before):
    chat = await emulator.mention("missed")
    emulator.pass_time(3600)
    outage = emulator.inject("history", "unavailable", times=1000)
    async with receiving(emulator, inbox):
        await emulator.mention("live", channel=chat.channel)
        await emulator.mention("elsewhere")
        assert texts(await inbox.received(2)) == ["live", "elsewhere"]
    outage.times = 0
    async with receiving(emulator, inbox):
        assert texts(await inbox.received(3))[2] == "missed"


async def test_a_death_while_catching_up_loses_nothing(emulator, inbox, ran_before):
    await emulator.mention("one")
    second = await emulator.mention("two")
    fault = emulator.inject("history", "hang_before", channel=second.channel)
    async with receiving(emulator, inbox):
        await until(lambda: fault.hits)
        await emulator.mention("three", channel=second.channel)
    async with receiving(emulator, inbox):
        await inbox.received(3)
    assert texts(inbox.offered) == ["one", "two", "three"]


async def test_chatter_that_was_seen_live_is_not_read_again(emulator, inbox):
    async with receiving(emulator, inbox):
        await emulator.direct("first")
        await inbox.received(1)
        emulator.say(seen := emulator.new_channel(), "lunch?")
        emulator.pass_time(3600)
        await emulator.chatter("later")
        await emulator.direct("second")
        await inbox.received(2)
    await emulator.mention("missed")
    emulator.calls.clear()
    async with receiving(emulator, inbox):
        await inbox.received(3)
    assert seen not in channels_read(emulator)


async def test_channels_that_refuse_do_not_hold_up_the_rest(emulator, inbox, ran_before):
    hidden, unreadable, refusing, _ = [(await emulator.mention(text)).channel for text in "abcd"]
    emulator.deny(hidden, Permission.VIEW_CHANNEL)
    emulator.deny(unreadable, Permission.READ_MESSAGE_HISTORY)
    emulator.inject("history", "forbidden", channel=refusing, times=10)
    async with receiving(emulator, inbox):
        assert texts(await inbox.received(1)) == ["d"]
    assert channels_read(emulator)[0] == refusing


async def test_a_refusal_from_in_front_of_discord_does_not_close_a_gap(emulator, inbox, ran_before, quick_retries):
    for kind in (kinds := ["firewall", "cloudflare", "unrouted"]):
        emulator.inject("history", kind, channel=(await emulator.mention(kind)).channel)
    async with receiving(emulator, inbox):
        assert {*texts(await inbox.received(3))} == {*kinds}


async def test_catching_up_goes_on_after_a_global_rate_limit_that_outlasts_a_read(
    emulator, inbox, ran_before, quick_retries, monkeypatch
):
    monkeypatch.setattr("adapters.discord.intake.READ_TIMEOUT", 1)
    await emulator.mention("missed")
    emulator.inject("history", "global_limit", seconds=2)
    async with receiving(emulator, inbox):
        assert texts(await inbox.received(1)) == ["missed"]


async def test_a_servers_outage_is_caught_up_when_it_ends(emulator, adapter, inbox):
    emulator.gateway.set_server(up=False)
    await emulator.mention("missed")
    emulator.pass_time(3600)
    await emulator.direct("meanwhile")
    await inbox.received(1)
    emulator.gateway.set_server(up=True)
    assert texts(await inbox.received(2)) == ["meanwhile", "missed"]


async def test_a_failed_commit_is_retried_even_where_history_is_hidden(emulator, adapter, inbox):
    emulator.deny(channel := emulator.new_channel(), Permission.READ_MESSAGE_HISTORY)
    inbox.failures = 1
    await emulator.mention("one", channel=channel)
    await emulator.mention("two", channel=channel)
    assert texts(await inbox.received(2)) == ["one", "two"]
    assert emulator.gateway.identifies == 1


@pytest.mark.parametrize("place", ["channel", "forum post"])
async def test_a_live_follow_up_to_a_mention_that_cannot_be_read_yet_is_kept(
    emulator, inbox, ran_before, quick_retries, place
):
    if place == "channel":
        chat = await emulator.mention("missed")
    else:
        chat = await emulator.forum_post("Sales", f"<@{emulator.world.bot}> missed")
    outage = emulator.inject("history", "unavailable", channel=chat.channel, times=1000)
    async with receiving(emulator, inbox):
        await until(lambda: outage.hits)
        await emulator.follow_up(chat, "and this")
        await emulator.direct("meanwhile")
        await inbox.received(1)
        outage.times = 0
        assert texts(await inbox.received(3)) == ["meanwhile", "missed", "and this"]


@pytest.mark.parametrize(("patience", "order"), [(30, ["missed", "live"]), (0.5, ["live", "missed"])])
async def test_a_live_message_waits_a_while_for_those_before_it(
    emulator, inbox, quick_retries, monkeypatch, patience, order
):
    monkeypatch.setattr("adapters.discord.intake.PATIENCE_SECONDS", patience)
    async with receiving(emulator, inbox):
        chat = await emulator.direct("first")
        await inbox.received(1)
    await until(lambda: not emulator.connections)
    await emulator.direct("missed")
    outage = emulator.inject("history", "unavailable", channel=chat.channel, times=1000)
    async with receiving(emulator, inbox):
        await until(lambda: outage.hits)
        await emulator.direct("live")
        await emulator.mention("elsewhere")
        await inbox.received(2 + (order[0] == "live"))
        outage.times = 0
        assert [text for text in texts(await inbox.received(4)) if text in order] == order


async def test_a_thread_is_not_read_ahead_of_the_mention_that_began_it(emulator, inbox, ran_before, quick_retries):
    await emulator.follow_up(chat := await emulator.mention("missed"), "and this")
    accept, failures = inbox.accept, iter(range(5))

    async def failing_for_the_mention(message):
        if message.message_id == chat.thread and next(failures, None) is not None:
            raise OSError("the database is away")
        return await accept(message)

    inbox.accept = failing_for_the_mention
    async with receiving(emulator, inbox):
        assert texts(await inbox.received(2)) == ["missed", "and this"]


async def test_the_database_being_away_for_a_note_does_not_end_the_session(emulator, adapter, inbox):
    note, refused = inbox.note, []

    async def without_the_floor(key, value):
        if key.endswith("floor"):
            refused.append(key)
            raise OSError("the database is away")
        await note(key, value)

    await emulator.direct("first")
    await inbox.received(1)
    inbox.note = without_the_floor
    emulator.pass_time(3600)
    await emulator.chatter("lunch?")
    await emulator.direct("a first direct message, which history could not find", user=emulator.colleague)
    await inbox.received(2)
    assert refused
    assert emulator.gateway.identifies == 1


async def test_a_flood_of_live_messages_does_not_keep_a_missed_one_waiting(emulator, inbox, ran_before):
    busy, accept = emulator.new_channel(), inbox.accept
    for channel in (emulator.new_channel(), emulator.new_channel()):
        emulator.say(channel, f"<@{emulator.world.bot}> missed")
    flooded = 0

    async def accept_and_be_sent_more(message):
        nonlocal flooded
        if flooded < 200:
            for _ in range(1 if flooded else 20):
                emulator.say(busy, f"<@{emulator.world.bot}> more")
            flooded += 1
            await asyncio.sleep(0.01)
        return await accept(message)

    inbox.accept = accept_and_be_sent_more
    async with receiving(emulator, inbox):
        await until(lambda: texts(inbox.offered).count("missed") == 2)
    assert 0 < flooded < 200
