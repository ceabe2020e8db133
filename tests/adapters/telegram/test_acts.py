"""The parts of an album, a split paste, or a comment with forwards are handed over at once, and stay together."""

import pytest

from adapters.telegram import acts
from core.adapter import Receipt
from tests.adapters.telegram.steps import accepted
from tests.emulators.base import until
from tests.platforms import receiving

PHOTOS = [b"one", b"two", b"three"]


def place(telegram, kind):
    room = telegram.private() if kind == "private" else telegram.group(forum=kind == "topic", basic=kind == "basic")
    return room, {"topic": telegram.topic(room)} if kind == "topic" else {}


def conversations(inbox):
    return {inbox.conversation_of(message) for message in inbox.messages}


@pytest.mark.parametrize("captioned", [0, 1, 2])
@pytest.mark.parametrize("kind", ["private", "basic", "supergroup", "topic"])
async def test_an_album_is_one_conversation_whichever_part_has_the_mention(telegram, adapter, inbox, kind, captioned):
    room, options = place(telegram, kind)

    async def between():
        telegram.say(room, "lunch?", user=telegram.other_bot, **options)
        await accepted(telegram, inbox)

    await telegram.album(room, PHOTOS, f"{telegram.handle} compare", captioned=captioned, between=between, **options)
    parts = await accepted(telegram, inbox)
    assert [part.attachments[0].size for part in parts] == [len(photo) for photo in PHOTOS]
    assert {(part.addressed, part.linger) for part in parts} == {(True, acts.ALBUM_LINGER)}
    assert (parts[captioned].text, len(conversations(inbox))) == ("compare", 1)


@pytest.mark.parametrize("text", ["{handle} {filler}", "{filler} {handle}"], ids=["mention first", "mention last"])
async def test_a_split_paste_is_one_conversation_and_only_its_long_part_lingers(telegram, adapter, inbox, text):
    text = text.format(handle=telegram.handle, filler="x" * 5000)
    await telegram.paste(telegram.group(), text, between=lambda: accepted(telegram, inbox))
    first, second = await accepted(telegram, inbox)
    assert (first.text + second.text, len(conversations(inbox))) == ("x" * 5000, 1)
    assert (first.linger, second.linger) == (acts.TEXT_LINGER, 0)


async def test_what_others_write_meanwhile_or_the_same_person_later_is_no_part(telegram, adapter, inbox):
    room = telegram.group()
    long = telegram.say(room, f"{telegram.handle} {'x' * 4000}")
    telegram.say(room, "lunch?", user=telegram.colleague)
    telegram.say(telegram.group(), "elsewhere")
    telegram.say(room, "later", date=room.messages[long]["date"] + acts.GAP_SECONDS + 1)
    await telegram.album(room, PHOTOS, "holiday", between=lambda: accepted(telegram, inbox))
    assert [message.message_id for message in await accepted(telegram, inbox)] == [str(long)]


async def test_an_album_that_replies_quotes_once(telegram, adapter, inbox):
    room = telegram.group()
    asked = telegram.say(room, "photos?", user=telegram.colleague)
    await telegram.album(room, PHOTOS, telegram.handle, between=lambda: accepted(telegram, inbox), reply_to=asked)
    assert [len(part.quotes) for part in await inbox.received(3)] == [1, 0, 0]
    assert len(conversations(inbox)) == 1


@pytest.mark.parametrize("captioned", [0, 1])
@pytest.mark.parametrize("kind", ["supergroup", "topic"])
async def test_a_restart_between_two_parts_loses_neither(telegram, inbox, kind, captioned):
    room, options = place(telegram, kind)

    async def read_and_stop():
        async with receiving(telegram, inbox):
            await accepted(telegram, inbox)

    await telegram.album(room, PHOTOS[:2], telegram.handle, captioned=captioned, between=read_and_stop, **options)
    await read_and_stop()
    assert (len(inbox.messages), len(conversations(inbox))) == (2, 1)


async def test_a_part_is_stored_only_while_its_act_is_open(telegram, adapter, inbox, monkeypatch):
    room = telegram.group()
    monkeypatch.setattr(acts, "OPEN_SECONDS", 0.3)
    await telegram.album(room, PHOTOS[:1], f"{telegram.handle} holiday")
    await until(lambda: "holiday" in str(inbox.notes))
    await until(lambda: telegram.say(room, "lunch?") and not any(inbox.notes.values()))


async def test_nothing_is_stored_of_chatter_or_of_a_refused_message(telegram, adapter, inbox):
    async def refuse(message):
        return Receipt.REFUSED if message.addressed else Receipt.IGNORED

    inbox.accept = refuse
    await telegram.chatter("lunch?")
    await telegram.mention("let me in", files={"a": b"1", "b": b"2"}, user=telegram.stranger)
    await accepted(telegram, inbox)
    assert inbox.notes == {}


async def test_no_words_are_stored_of_an_act_that_has_not_addressed_the_bot(telegram, adapter, inbox):
    room = telegram.group()
    asked = telegram.say(room, "a secret question", user=telegram.stranger)
    await telegram.album(room, PHOTOS[:1], "a secret holiday", reply_to=asked)
    telegram.say(room, "secret " * 500, user=telegram.stranger)
    await telegram.forward("a secret forward", room=room)
    await accepted(telegram, inbox)
    assert any(inbox.notes.values())
    assert "secret" not in str(inbox.notes)


async def test_forwards_join_the_comment_before_them_which_is_not_delayed(telegram, adapter, inbox):
    chat = await telegram.mention("sum these up")
    [comment] = await inbox.received(1)
    for text in ("one", "two"):
        await telegram.forward(text, room=telegram.rooms[int(chat.channel)])
    _, *forwards = await inbox.received(3)
    assert [(part.quotes[0].text, part.linger) for part in forwards] == [("one", 1), ("two", 1)]
    assert (comment.linger, len(conversations(inbox))) == (0, 1)


async def test_a_comment_waits_for_a_forward_that_has_come_with_it(telegram, inbox):
    await telegram.direct("sum this up")
    await telegram.forward("one")
    async with receiving(telegram, inbox):
        assert [message.linger for message in await inbox.received(2)] == [acts.TEXT_LINGER] * 2
