"""Typing, reactions and drafts."""

import asyncio

import pytest
from structlog.testing import capture_logs

from core.adapter import RetryAfter
from core.messages import Preview
from tests.adapters.telegram.steps import answer, logged, to_room
from tests.emulators.base import Sign


def preview(telegram, markdown):
    return to_room(telegram.private(), Preview(markdown, telegram.user))


async def test_a_private_chat_shows_typing_that_is_renewed_before_it_fades(telegram, adapter, inbox):
    chat = await telegram.direct("hi")
    [message] = await inbox.received(1)
    assert 0 < await adapter.signal(message.conversation, message.message_id, first=True) < 5
    await adapter.unsignal(message.conversation, message.message_id)
    assert (telegram.signs, len(telegram.calls)) == ([Sign(chat, "typing")], 1)


async def test_twenty_requests_in_one_group_each_get_a_reaction_that_is_taken_away(telegram, adapter, inbox):
    chats = [await telegram.mention("0")]
    chats += [await telegram.mention("more", channel=chats[0].channel) for _ in range(19)]
    messages = await inbox.received(20)
    renewals = await asyncio.gather(*(adapter.signal(m.conversation, m.message_id, first=True) for m in messages))
    assert (set(renewals), {sign.chat for sign in telegram.signs if sign.lasting}) == ({None}, set(chats))
    await asyncio.gather(*(adapter.unsignal(m.conversation, m.message_id) for m in messages))
    assert not any(sign.lasting for sign in telegram.signs)


async def test_a_group_without_reactions_shows_typing_in_the_topic(telegram, adapter, inbox):
    topic = await telegram.in_topic("hi")
    telegram.rooms[int(topic.channel)].reactions = False
    [message] = await inbox.received(1)
    assert await adapter.signal(message.conversation, message.message_id, first=True)
    assert telegram.signs == [Sign(topic, "typing")]
    assert [(rate.calls, rate.seconds) for rate in adapter.rates(message.conversation, "signal")] == [(20, 5), (40, 30)]


async def test_signs_and_drafts_count_against_no_rate_of_the_answers(telegram, adapter):
    for room in (telegram.private(), telegram.group()):
        where = to_room(room).conversation
        buckets = {
            action: {rate.bucket for rate in adapter.rates(where, action)} for action in ("post", "signal", "open")
        }
        assert (buckets["signal"] == buckets["open"] != set()) == room.private
        assert not (buckets["signal"] | buckets["open"]) & buckets["post"]


async def test_a_draft_grows_in_its_topic_and_only_in_private(telegram, adapter, inbox):
    room = telegram.private()
    chat = room.chat_of(telegram.say(room, "hi", topic=telegram.topic(room)))
    [message] = await inbox.received(1)
    for markdown in ("The **total", "The **total** is 1 < 2"):
        assert await adapter.stream(answer(message, Preview(markdown, telegram.user)), None) is None
    first, second = telegram.streamed
    assert (first.id, second.chat, second.text, telegram.posts) == (second.id, chat, "The total is 1 < 2", [])
    assert [entity.text for entity in second.entities] == ["total"]
    assert not adapter.streams(to_room(telegram.group()).conversation, "1")


@pytest.mark.parametrize(
    "markdown",
    [
        "[see](https://example.com/?k=1) ![chart](https://example.com/a.png) <https://example.com/b>",
        "https://example.com/?k=1 example.com/k `https://example.com/c` exam**ple.**com/k",
        "https://example.com/@some_name @some_name [hi](tg://user?id=5000000001)",
        "| a |\n|-|\n| https://example.com/ |",
        "example.com " * 330,
    ],
    ids=["links", "addresses", "mentions", "table", "too long once broken"],
)
async def test_a_draft_holds_nothing_to_fetch_and_no_ping(telegram, adapter, markdown):
    await adapter.stream(preview(telegram, markdown), None)
    [draft] = telegram.streamed
    assert (draft.previews, draft.pings, "example.com" in draft.text) == ([], [], True)


async def test_past_one_message_the_draft_shows_the_newest_part(telegram, adapter):
    await adapter.stream(preview(telegram, "first " + "word " * 2000 + "last"), None)
    [draft] = telegram.streamed
    assert (draft.text.endswith("word last"), "first" in draft.text) == (True, False)


async def test_a_flood_wait_for_a_draft_is_passed_on(telegram, adapter):
    telegram.inject("stream", "rate_limit", seconds=3)
    with pytest.raises(RetryAfter) as raised:
        await adapter.stream(preview(telegram, "So far"), None)
    assert raised.value.seconds == 3


async def test_a_server_without_drafts_costs_only_the_stream(telegram, adapter):
    telegram.lacking.add("sendMessageDraft")
    message = preview(telegram, "So far")
    with capture_logs() as logs:
        await adapter.stream(message, None)
    await adapter.send(to_room(telegram.private()))
    assert (adapter.streams(message.conversation, ""), len(telegram.posts)) == (False, 1)
    assert len(logged(logs, "no drafts")) == 1


async def test_a_server_without_reactions_shows_typing(telegram, adapter, inbox):
    telegram.lacking.add("setMessageReaction")
    await telegram.mention("hi")
    [message] = await inbox.received(1)
    assert await adapter.signal(message.conversation, message.message_id, first=True)
    assert [sign.kind for sign in telegram.signs] == ["typing"]
