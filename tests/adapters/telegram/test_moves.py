"""A group becomes a supergroup."""

from dataclasses import replace

import pytest

from core.adapter import Repost, RetryAfter
from core.messages import Button, Conversation
from tests.adapters.telegram.steps import accepted, answer, to_room
from tests.emulators.base import Chat
from tests.platforms import receiving


async def test_either_id_admits_messages_and_clicks_also_after_a_restart(telegram, inbox):
    group = telegram.group(basic=True)
    async with receiving(telegram, inbox) as adapter:
        await adapter.send(replace(to_room(group), buttons=(Button("Go", "go"),)))
        supergroup = telegram.upgrade(group)
        await accepted(telegram, inbox)
    old, new = str(group.id), str(supergroup.id)
    assert set(inbox.moves) == {(old, new)}
    async with receiving(telegram, inbox) as adapter:
        await adapter.send(replace(to_room(supergroup), buttons=(Button("Go", "go"),)))
        for post in telegram.posts:
            await telegram.click(post, "Go")
        await telegram.mention("hi", channel=new)
        [message] = await inbox.received(1)
    assert [set(each.places) for each in (*inbox.clicks, message)] == [{old, new}] * 3


@pytest.mark.parametrize("call", ["send", "edit"])
async def test_a_call_that_meets_the_move_first_reports_it_and_later_reads_follow(telegram, adapter, inbox, call):
    group, supergroup = telegram.group(basic=True), telegram.group()
    old, new = str(group.id), str(supergroup.id)
    group.migrated_to = supergroup.id
    with pytest.raises(RetryAfter) as raised:
        await (adapter.send(to_room(group)) if call == "send" else adapter.edit(to_room(group), "1"))
    assert (raised.value.seconds, inbox.moves) == (0, [(old, new)])
    telegram.say(group, f"{telegram.handle} read late", reply_to=telegram.say(group, "lunch?"))
    [late] = await inbox.received(1)
    assert (late.conversation.channel, late.conversation.thread) == (new, f"{old}/2")
    assert (late.message_id, late.continues) == (f"{old}/2", f"{old}/1")


async def test_an_id_from_before_is_not_replied_to_reacted_to_or_edited(telegram, adapter):
    room, before = telegram.group(), "-4000000001/1"
    telegram.say(room, "another message with the same number")
    message = replace(to_room(room), conversation=Conversation("telegram", "1", str(room.id), before), reply_to=before)
    await adapter.signal(message.conversation, before, first=True)
    await adapter.unsignal(message.conversation, before)
    await adapter.send(message)
    with pytest.raises(Repost):
        await adapter.edit(message, before)
    assert [(post.chat, post.reply_to) for post in telegram.posts] == [(Chat(str(room.id)), "")]
    assert [sign.kind for sign in telegram.signs] == ["typing"]


@pytest.mark.parametrize("remembered", [True, False])
async def test_a_reply_to_an_answer_from_before_continues_it_or_at_least_quotes_it(telegram, inbox, remembered):
    group = telegram.group(basic=True)
    await telegram.mention("sum it", channel=str(group.id))
    async with receiving(telegram, inbox) as adapter:
        sent = await adapter.send(answer((await inbox.received(1))[0]))
        supergroup = telegram.upgrade(group)
        if remembered:
            telegram.reply_across(supergroup, "and by month?", telegram.posts[0])
            await inbox.received(2)
    if not remembered:
        telegram.reply_across(supergroup, "and by month?", telegram.posts[0])
        async with receiving(telegram, inbox):
            await inbox.received(2)
    reply = inbox.messages[1]
    assert (reply.continues, reply.quotes[0].text) == (f"{group.id}/{sent}" if remembered else None, "See this")
