"""What the bot remembers of a topic or a reply chain that it is called into."""

from adapters.telegram import seen
from tests.adapters.telegram.steps import accepted, answer


async def earlier(adapter, message, limit=20):
    return [other.text for other in await adapter.earlier(message.conversation, message.message_id, limit)]


async def test_a_topic_gives_its_first_and_newest_messages_as_they_are_now(telegram, adapter, inbox):
    topic = await telegram.alert("Disk full", "on db-1")
    forum = telegram.rooms[int(topic.channel)]
    for text in ("one", "two", "tree"):
        await telegram.follow_up(topic, text, files={"a.csv": b"1"}, user=telegram.colleague)
    await telegram.edit_last("three")
    telegram.say(forum, "elsewhere", topic=telegram.topic(forum))
    await accepted(telegram, inbox)
    await adapter.send(answer(inbox.offered[0]))
    await telegram.follow_up(topic, "why?", mention=True)
    await telegram.follow_up(topic, "afterwards")
    mention, _ = await inbox.received(2)
    alert, two, three = await adapter.earlier(mention.conversation, mention.message_id, 3)
    assert (mention.midway, alert.text, alert.sender.is_bot) == (True, "Disk full\non db-1", True)
    assert (two.key, three.text, three.attachments[0].name) == (inbox.offered[2].key, "three", "a.csv")
    assert await earlier(adapter, mention, limit=1) == [alert.text]


async def test_a_chain_gives_its_own_messages_but_for_the_one_that_is_quoted(telegram, adapter, inbox):
    room = telegram.group(basic=True)
    alert = telegram.say(room, "Disk full", user=telegram.other_bot)
    seen_it = telegram.say(room, "seen it", reply_to=alert)
    telegram.say(room, "lunch?")
    telegram.say(room, "me too", reply_to=alert)
    telegram.say(room, f"{telegram.handle} why?", reply_to=telegram.say(room, "logs?", reply_to=seen_it))
    telegram.say(room, f"{telegram.handle} hi")
    midway, fresh = await inbox.received(2)
    assert (await earlier(adapter, midway), midway.quotes[0].text) == (["Disk full", "seen it", "me too"], "logs?")
    assert (midway.midway, fresh.midway, await earlier(adapter, fresh)) == (True, False, [])


async def test_the_memory_is_bounded_and_not_stored(telegram, adapter, inbox, monkeypatch):
    monkeypatch.setattr(seen, "MESSAGES", 3)
    monkeypatch.setattr(seen, "GROUPS", 2)
    topic = await telegram.discussion("one")
    for text in ("two", "three"):
        await telegram.follow_up(topic, text)
    await telegram.follow_up(topic, "why?", mention=True)
    [mention] = await accepted(telegram, inbox)
    assert await earlier(adapter, mention) == ["two", "three"]
    assert "three" not in str(inbox.notes)
    for _ in range(2):
        await telegram.discussion("elsewhere")
    await accepted(telegram, inbox)
    assert await earlier(adapter, mention) == []
