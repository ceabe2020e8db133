"""What every adapter must do, with its real SDK against its platform's emulator."""

import asyncio
import json
import secrets
import time
from dataclasses import asdict, replace

import pytest

from core.adapter import GiveUp, Misconfigured, OutcomeUnknown, Reformat, Repost, RetryAfter
from core.cards import Card
from core.messages import REPEAT_MARK, Attachment, File, Outgoing
from tests.adapters.steps import download
from tests.emulators.base import until
from tests.platforms import new_adapter, receiving

CSV = "city,amount\r\nZürich,12\r\n".encode()


class Exchange:
    """A mention that was received, and the means to answer it."""

    def __init__(self, adapter, chat, message, folder):
        self.adapter, self.chat, self.message, self.folder = adapter, chat, message, folder

    def answer(self, part, **options):
        key = secrets.token_hex(10)
        return Outgoing(key, self.message.conversation, part, time.time(), self.message.message_id, **options)

    def text(self, markdown="The total is **12**.", **options):
        return self.answer(self.adapter.render(markdown)[0], **options)

    def file(self, name="total.csv", content=CSV, **options):
        (path := self.folder / secrets.token_hex(4)).write_bytes(content)
        return self.answer(File(name, path, len(content)), **options)

    def of_kind(self, call, **options):
        return self.text(**options) if call == "post" else self.file(**options)


@pytest.fixture
async def exchange(emulator, adapter, inbox, tmp_path):
    chat = await emulator.mention("add it up")
    [message] = await inbox.received(1)
    return Exchange(adapter, chat, message, tmp_path)


async def patiently(call, *args):
    """Wait out the platform's rates, as the gateway does."""
    for _ in range(10):
        try:
            return await call(*args)
        except RetryAfter as wait:
            await asyncio.sleep(wait.seconds or 0.2)
    raise AssertionError("still asked to wait")


async def test_a_mention_arrives_as_the_person_wrote_it(emulator, adapter, inbox):
    chat = await emulator.mention("is 1 < 2 & 3 > 2? 🙂")
    [message] = await inbox.received(1)
    assert message.text == "is 1 < 2 & 3 > 2? 🙂"
    assert (message.sender.id, message.sender.is_bot, message.addressed) == (emulator.user, False, True)
    assert message.sender.name
    assert chat.channel in message.places
    assert message.conversation.platform == adapter.platform == emulator.platform
    assert abs(message.sent_at - time.time()) < 60


async def test_two_mentions_in_one_channel_are_two_conversations(emulator, adapter, inbox):
    first = await emulator.mention("one")
    await emulator.mention("two", channel=first.channel)
    one, two = await inbox.received(2)
    assert one.conversation != two.conversation


async def test_direct_messages_are_one_running_conversation(emulator, adapter, inbox, tmp_path):
    chat = await emulator.direct("one")
    await emulator.direct("two")
    one, two = await inbox.received(2)
    assert (one.text, two.text, one.addressed) == ("one", "two", True)
    assert inbox.conversation_of(one) == inbox.conversation_of(two)
    await adapter.send(Exchange(adapter, chat, two, tmp_path).text("hello"))
    assert [post.text for post in emulator.posts_in(chat)] == ["hello"]


async def test_a_follow_up_continues_the_conversation(emulator, adapter, inbox, exchange):
    inbox.link(exchange.message.conversation, await adapter.send(exchange.text()))
    await emulator.follow_up(exchange.chat, "and by month?", user=emulator.colleague)
    _, follow_up = await inbox.received(2)
    assert (follow_up.text, follow_up.sender.id) == ("and by month?", emulator.colleague)
    assert inbox.conversation_of(follow_up) == exchange.message.conversation
    assert exchange.chat.channel in follow_up.places


async def test_chatter_other_bots_and_redeliveries_start_nothing(emulator, adapter, inbox):
    await emulator.mention("once")
    await inbox.received(1)
    await emulator.redeliver()
    await emulator.chatter("lunch?")
    await emulator.mention("beep", user=emulator.other_bot)
    await emulator.mention("last")
    assert [message.text for message in await inbox.received(2)] == ["once", "last"]


async def test_a_message_whose_commit_failed_is_offered_again(emulator, adapter, inbox):
    inbox.failures = 1
    await emulator.mention("first")
    await until(lambda: not inbox.failures)
    await emulator.mention("second")
    assert {message.text for message in await inbox.received(2)} == {"first", "second"}


async def test_an_attachment_downloads_from_its_stored_reference_after_a_restart(emulator, inbox):
    async with receiving(emulator, inbox):
        await emulator.mention("", files={"売上 2024.csv": CSV})
        [message] = await inbox.received(1)
    [stored] = [json.dumps(asdict(attachment)) for attachment in message.attachments]
    assert not any(value in stored for name, value in emulator.env.items() if name.endswith("TOKEN"))
    async with receiving(emulator, inbox) as adapter:
        attachment = Attachment(**json.loads(stored))
        assert (attachment.name, attachment.size) == ("売上 2024.csv", len(CSV))
        assert await download(adapter, attachment) == CSV


@pytest.mark.parametrize(("kind", "error"), [("forbidden", GiveUp), ("unavailable", RetryAfter)])
async def test_a_failed_download_says_what_to_do(emulator, adapter, inbox, kind, error):
    await emulator.mention("see this", files={"a.csv": CSV})
    [message] = await inbox.received(1)
    emulator.inject("download", kind, times=10)
    with pytest.raises(error):
        await download(adapter, message.attachments[0])


async def test_what_is_sent_during_an_outage_arrives_in_order(emulator, inbox, tmp_path):
    async with receiving(emulator, inbox) as adapter:
        chat = await emulator.mention("before")
        await emulator.direct("private before")
        before = next(message for message in await inbox.received(2) if message.text == "before")
        inbox.link(before.conversation, await adapter.send(Exchange(adapter, chat, before, tmp_path).text()))
    await until(lambda: not emulator.connections)
    for text in ("one", "two", "three"):
        await emulator.follow_up(chat, text)
    await emulator.mention("in a channel never used")
    await emulator.mention("in the same channel", channel=chat.channel)
    await emulator.direct("private")
    async with receiving(emulator, inbox):
        missed = (await inbox.received(8))[2:]
    assert [m.text for m in missed if inbox.conversation_of(m) == before.conversation] == ["one", "two", "three"]
    assert {"in a channel never used", "in the same channel", "private"} < {message.text for message in missed}


async def test_a_broken_connection_is_replaced_by_exactly_one(emulator, adapter, inbox):
    await emulator.disconnect()
    await emulator.mention("in the gap")
    await inbox.received(1)
    await emulator.mention("after it")
    assert [message.text for message in await inbox.received(2)] == ["in the gap", "after it"]
    await until(lambda: emulator.connections == 1)


async def test_a_wrong_token_is_named(emulator, inbox):
    variable = f"{emulator.platform.upper()}_BOT_TOKEN"
    wrong = emulator.env[variable][:-4] + "0bad"
    with pytest.raises(Misconfigured, match=variable) as raised:
        await new_adapter(emulator, bot_token=wrong).receive(inbox)
    assert wrong not in str(raised.value)


async def test_sending_before_there_is_a_connection_can_be_retried(emulator, exchange):
    with pytest.raises(RetryAfter):
        await new_adapter(emulator).send(exchange.text())


async def test_text_and_files_land_in_the_thread(emulator, adapter, exchange):
    await adapter.send(exchange.text("The total is **12** < 13 & `x_y`."))
    await patiently(adapter.send, exchange.file("résumé 2024.csv"))
    await until(lambda: len(emulator.posts) == 2)
    text, file = emulator.posts_in(exchange.chat)
    assert text.text == "The total is 12 < 13 & x_y."
    assert list(file.files.values()) == [CSV]
    assert next(iter(file.files)).endswith("2024.csv")


@pytest.mark.parametrize("plain", [False, True])
async def test_a_full_part_fits_with_the_repeat_mark(emulator, adapter, exchange, plain):
    await adapter.send(exchange.text("a<b & 🙂 " * 6000, repeat=True, plain=plain))
    [post] = emulator.posts
    assert REPEAT_MARK in post.text
    assert "a<b & 🙂 " * 50 in post.text


async def test_a_repeated_file_is_marked(emulator, adapter, exchange):
    await adapter.send(exchange.file(repeat=True))
    [post] = await until(lambda: emulator.posts)
    assert REPEAT_MARK in post.text
    assert post.files == {"total.csv": CSV}


@pytest.mark.parametrize("plain", [False, True])
async def test_model_text_pings_nobody(emulator, adapter, exchange, plain):
    text = f"@everyone <!channel> <@{emulator.user}> <@&1234> @some_name [hi](tg://user?id={emulator.user})"
    await adapter.send(exchange.text(text, plain=plain))
    [post] = emulator.posts
    assert "everyone" in post.text
    assert not post.pings


async def test_a_card_is_edited_in_place(emulator, adapter, exchange):
    working = exchange.answer(Card("working", 4, ("Running `ls *.csv` <now>",), 1))
    message_id = await adapter.send(working)
    done = replace(working, part=Card("done", 9, (), 2))
    await patiently(adapter.edit, done, message_id)
    await patiently(adapter.edit, done, message_id)
    [post] = emulator.posts
    assert "Running `ls *.csv` <now>" in post.earlier[0]
    assert post.text == "✅ Done in 9 s, 2 steps"


async def test_editing_a_deleted_card_asks_for_a_new_one(emulator, adapter, exchange):
    card = exchange.answer(Card("working", 4))
    message_id = await adapter.send(card)
    emulator.delete(emulator.posts[0])
    with pytest.raises(Repost):
        await patiently(adapter.edit, replace(card, part=Card("done", 9)), message_id)


@pytest.mark.parametrize("call", ["post", "upload"])
async def test_a_rate_limit_is_passed_on_with_its_wait(emulator, adapter, exchange, call):
    fault = emulator.inject(call, "rate_limit", seconds=40, times=10)
    with pytest.raises(RetryAfter) as raised:
        await adapter.send(exchange.of_kind(call))
    assert raised.value.seconds == pytest.approx(40, abs=1)
    assert (fault.hits, emulator.posts) == (1, [])


@pytest.mark.parametrize(
    ("kind", "error"), [("unavailable", RetryAfter), ("forbidden", GiveUp), ("bad_markup", Reformat)]
)
async def test_a_refused_post_says_what_to_do(emulator, adapter, exchange, kind, error):
    emulator.inject("post", kind, times=10)
    with pytest.raises(error):
        await adapter.send(exchange.text())
    assert not emulator.posts


@pytest.mark.parametrize("call", ["post", "upload"])
async def test_a_dropped_connection_is_never_a_silent_duplicate(emulator, adapter, inbox, exchange, call):
    emulator.inject(call, "drop")
    message = exchange.of_kind(call)
    with pytest.raises(OutcomeUnknown):
        await adapter.send(message)
    await until(lambda: emulator.posts)
    if emulator.platform == "telegram":
        with pytest.raises(OutcomeUnknown):
            await adapter.find(message)
    else:
        assert await patiently(adapter.find, message)
        assert await patiently(adapter.find, exchange.of_kind(call)) is None
    assert len(emulator.posts) == 1
