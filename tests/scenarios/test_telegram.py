"""What only Telegram does: one act in several messages, and a group that becomes a supergroup."""

import asyncio

import pytest

from adapters.telegram import acts
from core.gateway import progress
from tests.core.bot import held
from tests.emulators.base import Chat, until
from tests.emulators.model import echo
from tests.outcomes import answers, is_card

PHOTOS = [b"first photo", b"second photo"]

on_one_database = pytest.mark.parametrize("database_url", [""], ids=["sqlite"])


def place(telegram, kind):
    room = telegram.private() if kind == "private" else telegram.group(forum=kind == "topic")
    return room, {"topic": telegram.topic(room)} if kind == "topic" else {}


async def the_one_turn(bot, chat):
    """All that the model was told, having been called once for one answer."""
    await bot.answers(chat)
    await bot.settled()
    [request] = bot.model.requests
    assert [post.chat for post in bot.chat.posts if not is_card(post)] == [chat]
    return "\n".join(request.said)


@pytest.mark.parametrize("kind", ["private", "group"])
@on_one_database
async def test_a_paste_that_the_client_split_is_one_turn(bot, kind):
    room, _ = place(bot.chat, kind)
    bot.model.script = lambda _: "Read it."
    said = await the_one_turn(bot, await bot.chat.paste(room, f"{bot.chat.handle} ".ljust(4096, "a") + "b" * 900))
    assert said.index("a" * 4000) < said.index("b" * 900)


@pytest.mark.parametrize(
    ("kind", "captioned", "download_seconds"), [("private", 0, 0), ("group", 1, 0), ("topic", 1, 0), ("group", 0, 1)]
)
@on_one_database
async def test_two_photos_a_second_apart_are_one_turn_with_both(bot, kind, captioned, download_seconds):
    room, options = place(bot.chat, kind)
    bot.chat.inject("download", "slow", seconds=download_seconds, times=2)
    bot.model.script = lambda _: "Seen them."
    chat = await bot.chat.album(room, PHOTOS, f"{bot.chat.handle} compare", captioned=captioned, **options)
    await bot.says(chat, "Seen them.")
    await bot.settled()
    [request] = bot.model.requests
    saved = sorted(bot.home.glob("threads/*/uploads/*.jpg"))
    assert [path.read_bytes() for path in saved] == PHOTOS
    assert all(words in str(request.messages) for words in ("compare", *(path.name for path in saved)))


@on_one_database
async def test_an_ordinary_message_does_not_wait_for_an_earlier_album(bot, monkeypatch):
    monkeypatch.setattr(acts, "ALBUM_LINGER", 600)
    monkeypatch.setattr(acts, "TEXT_LINGER", 600)
    room = bot.chat.group()
    album = await bot.chat.album(room, PHOTOS[:1], f"{bot.chat.handle} compare")
    assert await bot.ask("hello", channel=str(room.id)) == "You said: hello"
    assert await bot.answer(await bot.chat.direct("hi")) == "You said: hi"
    assert [request.said for request in bot.model.requests] == [["hello"], ["hi"]]
    await bot.chat.command(album, "stop")
    await bot.settled()


@on_one_database
async def test_an_album_is_a_request_in_a_topic_where_people_talk_among_themselves(bot, monkeypatch):
    monkeypatch.setattr(acts, "ALBUM_LINGER", 0.5)
    await bot.answers(topic := await bot.chat.in_topic("hello"))
    await bot.among_themselves(topic, f"{bot.chat.tag(bot.chat.user)} lunch today?", user=bot.chat.colleague)
    forum, options = bot.chat.rooms[int(topic.channel)], {"topic": int(topic.thread), "captioned": 1}
    await bot.chat.album(forum, PHOTOS, bot.chat.handle, between=lambda: bot.accepted(3), **options)
    await bot.until_sql("SELECT count(*) FROM inbox WHERE state = 'read' HAVING count(*) = 3")


@on_one_database
async def test_twenty_requests_in_one_group_each_show_life_before_any_is_answered(bot):
    bot.model.script = held(gate := asyncio.Event(), echo)
    room = bot.chat.group()
    chats = {await bot.chat.mention(str(number), channel=str(room.id)) for number in range(20)}
    await until(lambda: {sign.chat for sign in bot.chat.signs} == chats)
    assert not bot.chat.rate_limited
    gate.set()


async def test_a_comment_and_the_forwards_that_came_with_it_are_one_turn(bot):
    room = bot.chat.group()
    chat = await bot.chat.mention("sum these up", channel=str(room.id))
    for text in ("Revenue fell.", "Costs rose."):
        await bot.chat.forward(text, room=room)
    room.first_parts |= dict.fromkeys(room.messages, int(chat.thread))
    said = await the_one_turn(bot, chat)
    assert said.index("sum these up") < said.index("> Revenue fell.") < said.index("> Costs rose.")


@on_one_database
async def test_a_restart_between_two_photos_loses_neither(stopped_bot):
    bot, room = stopped_bot, stopped_bot.chat.group()
    bot.model.script = lambda _: "Seen them."

    async def read_the_first_and_stop():
        async with bot.serving():
            await until(lambda: not bot.chat.updates.pending)

    chat = await bot.chat.album(room, PHOTOS, bot.chat.handle, captioned=1, between=read_the_first_and_stop)
    async with bot.serving():
        await bot.says(chat, "Seen them.")
    assert [path.read_bytes() for path in sorted(bot.home.glob("threads/*/uploads/*.jpg"))] == PHOTOS


@on_one_database
async def test_start_shows_the_help_without_a_model_call(bot):
    assert "retry" in await bot.answer(await bot.chat.direct("/start"))
    assert not bot.model.requests


@on_one_database
async def test_a_bare_stop_in_a_group_stops_that_persons_latest_request(bot):
    bot.model.script = held(asyncio.Event(), echo)
    chat = await bot.chat.mention("take your time")
    await until(lambda: bot.model.requests)
    bot.chat.say(bot.chat.rooms[int(chat.channel)], "/stop")
    await bot.until_sql("SELECT 1 FROM runs WHERE state = 'stopped'")


@pytest.mark.usefixtures("quick_progress")
@pytest.mark.parametrize("announced", [True, False], ids=["by a service message", "by an error"])
@on_one_database
async def test_work_in_flight_follows_a_group_that_becomes_a_supergroup(stopped_bot, monkeypatch, announced):
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.8)
    telegram, gate = stopped_bot.chat, asyncio.Event()
    group = telegram.group(basic=True)
    stopped_bot.model.script = held(gate, echo)
    async with stopped_bot.serving(TELEGRAM_ALLOW=str(group.id)) as bot:
        before = await telegram.mention("one", channel=str(group.id))
        await until(lambda: bot.cards(before))
        supergroup = telegram.upgrade(group) if announced else telegram.group()
        group.migrated_to, after = supergroup.id, Chat(str(supergroup.id))
        [card] = await until(lambda: bot.cards(after))
        gate.set()
        [answer] = await bot.answers(after)
        await until(lambda: card.text.startswith("✅ Done"))
        assert answer.text == "You said: one"

        assert "allow-list" not in await telegram.click(card, "Stop")
        telegram.say(supergroup, "two", reply_to=int(answer.id))
        assert await bot.answer(after, 2) == "You said: two"
        assert bot.model.requests[-1].said == ["one", "two"]
    assert not answers(telegram, before)


async def test_a_reply_to_an_answer_from_before_the_move_continues_its_conversation(bot):
    group = bot.chat.group(basic=True)
    [answer] = await bot.answers(await bot.chat.mention("one", channel=str(group.id)))
    await bot.settled()
    await bot.answers(bot.chat.reply_across(bot.chat.upgrade(group), "two", answer))
    assert [said.splitlines()[0] for said in bot.model.requests[-1].said] == ["one", "two"]
