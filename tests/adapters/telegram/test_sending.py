"""Posts, files and failures."""

import asyncio
import logging
import random
import traceback
from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from adapters.telegram import transport
from core.adapter import GiveUp, OutcomeUnknown, PlatformError, Reformat, RetryAfter
from core.cards import Card
from core.messages import REPEAT_MARK, Attachment, Button, File
from tests.adapters.steps import chunks
from tests.adapters.telegram.steps import answer, to_room
from tests.emulators.base import until
from tests.emulators.telegram import TelegramEmulator
from tests.platforms import new_adapter, receiving

TABLE = "| City | Sum |\n|-|-|\n| Oslo | 12 |"
ROWS = [["City", "Sum"], ["Oslo", "12"]]


def file(folder, content, name="a.bin"):
    (path := folder / "blob").write_bytes(content)
    return File(name, path, len(content))


async def test_an_answer_replies_in_a_group_but_not_in_private(telegram, adapter, inbox):
    chain = await telegram.mention("one")
    await telegram.direct("two")
    in_group, in_private = await inbox.received(2)
    for message in (answer(in_group), answer(in_group, reply_to=""), answer(in_private)):
        await adapter.send(message)
    assert [post.reply_to for post in telegram.posts] == [chain.thread, chain.thread, ""]


async def test_answers_reach_the_topic_even_if_the_question_was_deleted(telegram, adapter, inbox, tmp_path):
    topic = await telegram.in_topic("sum it")
    [message] = await inbox.received(1)
    telegram.rooms[int(topic.channel)].deleted.add(int(message.message_id))
    await adapter.send(answer(message))
    await adapter.send(answer(message, file(tmp_path, b"1")))
    assert [post.chat for post in telegram.posts] == [topic, topic]


async def test_an_answer_in_general_stays_in_its_chain(telegram, adapter, inbox):
    chain = await telegram.mention("sum it", channel=str(telegram.group(forum=True).id))
    await inbox.received(1)
    await telegram.follow_up(chain, "by month")
    await adapter.send(answer((await inbox.received(2))[1]))
    assert [post.chat for post in telegram.posts] == [chain]


async def test_a_closed_topic_is_given_up(telegram, adapter, inbox):
    topic = await telegram.in_topic("sum it")
    [message] = await inbox.received(1)
    telegram.rooms[int(topic.channel)].closed_topics.add(int(topic.thread))
    with pytest.raises(GiveUp, match=r"(?i)topic_closed"):
        await adapter.send(answer(message))


async def test_only_cards_are_silent_and_no_link_is_previewed(telegram, adapter):
    room = telegram.private()
    card = await adapter.send(to_room(room, Card("working", 4)))
    await adapter.edit(to_room(room), card)
    await adapter.send(to_room(room))
    assert [(post.silent, post.previews) for post in telegram.posts] == [(True, []), (False, [])]


@pytest.mark.parametrize("options", [{}, {"plain": True}, {"repeat": True}], ids=str)
async def test_a_table_is_native_unless_it_must_be_plain_or_marked(telegram, adapter, options):
    message = replace(to_room(telegram.private(), *adapter.render(TABLE)), buttons=(Button("Go", "go"),), **options)
    sent = await adapter.send(message)
    [post] = telegram.posts
    assert (post.tables, post.buttons, post.previews) == ([] if options else [ROWS], ["Go"], [])
    assert ("Oslo" in post.text, REPEAT_MARK in post.text) == (True, message.repeat)
    for _ in range(2):
        await adapter.edit(replace(message, buttons=()), sent)
    assert (post.tables, post.buttons) == ([] if options else [ROWS], [])


async def test_a_refused_table_goes_as_monospace_and_the_next_is_native_again(telegram, adapter):
    telegram.inject("post", "bad_markup")
    for _ in range(2):
        await adapter.send(to_room(telegram.private(), *adapter.render(TABLE)))
    refused, native = telegram.posts
    assert ([entity.type for entity in refused.entities], native.tables) == (["pre"], [ROWS])


async def test_a_table_arrives_though_a_proxy_does_not_know_rich_messages(telegram, adapter):
    telegram.unrouted.add("sendRichMessage")
    await adapter.send(to_room(telegram.private(), *adapter.render(TABLE)))
    assert [("Oslo" in post.text, post.tables) for post in telegram.posts] == [(True, [])]


async def test_a_server_without_rich_messages_is_asked_once(telegram, adapter):
    telegram.lacking.add("sendRichMessage")
    with capture_logs() as logs:
        for _ in range(2):
            await adapter.send(to_room(telegram.private(), *adapter.render(TABLE)))
    assert [("Oslo" in post.text, post.tables) for post in telegram.posts] == [(True, [])] * 2
    assert len([entry for entry in logs if "no rich messages" in entry["event"]]) == 1


async def test_a_table_that_may_have_arrived_is_not_sent_again_as_monospace(telegram, adapter):
    telegram.inject("post", "drop")
    with pytest.raises(OutcomeUnknown):
        await adapter.send(to_room(telegram.private(), *adapter.render(TABLE)))
    assert len(telegram.posts) == 1


async def test_refused_plain_text_is_given_up_rather_than_reformatted_for_ever(telegram, adapter, inbox):
    await telegram.direct("hi")
    [message] = await inbox.received(1)
    telegram.inject("post", "bad_markup")
    with pytest.raises(GiveUp):
        await adapter.send(answer(message, plain=True))


@pytest.mark.parametrize(
    ("name", "shown"),
    [("売上 2024.csv",) * 2, ('a "b"; c.png', "a _b__ c.png"), ("two\r\nlines.txt", "two__lines.txt")],
)
async def test_a_file_arrives_exactly_and_under_its_name(telegram, adapter, tmp_path, name, shown):
    content = random.Random(1).randbytes(300_000)
    await adapter.send(to_room(telegram.private(), file(tmp_path, content, name)))
    assert telegram.posts[0].files == {shown: content}


async def test_the_largest_file_fits_and_others_are_refused_with_the_reason(telegram, adapter, tmp_path):
    room, limit = telegram.private(), adapter.limits.upload_bytes
    await adapter.send(to_room(room, file(tmp_path, bytes(limit))))
    assert len(telegram.posts[0].files["a.bin"]) == limit
    with pytest.raises(GiveUp, match="50 MB"):
        await adapter.send(to_room(room, File("a.bin", tmp_path / "blob", limit + 1)))
    with pytest.raises(GiveUp, match="empty"):
        await adapter.send(to_room(room, file(tmp_path, b"")))


async def test_a_download_comes_in_chunks_up_to_20_mb(telegram, adapter):
    limit = adapter.limits.download_bytes
    got = await chunks(adapter, Attachment("a", telegram.store(bytes(limit))["file_id"], limit))
    assert (sum(map(len, got)), max(map(len, got)) <= transport.CHUNK_BYTES) == (limit, True)
    too_big = telegram.store(bytes(limit + 1))["file_id"]
    for size in (limit + 1, None):
        with pytest.raises(GiveUp, match="20 MB"):
            await chunks(adapter, Attachment("a", too_big, size))


async def test_a_file_path_that_names_another_server_is_not_fetched_from_it(telegram, adapter, monkeypatch):
    async with TelegramEmulator() as elsewhere:
        path = f"{elsewhere.url}/file/bot{elsewhere.token}/documents/file_0"
        monkeypatch.setattr(telegram, "_get_file", lambda file_id: telegram.store(b"1") | {"file_path": path})
        with pytest.raises(GiveUp):
            await chunks(adapter, Attachment("a", "any"))
        assert (len(telegram.calls), elsewhere.calls) == (1, [])


async def test_a_login_page_is_not_taken_for_the_file_but_a_web_page_that_was_sent_is(telegram, adapter):
    page = Attachment("page.html", telegram.store(b"<html>mine</html>")["file_id"])
    telegram.inject("download", "login_page")
    with pytest.raises(GiveUp, match="login page"):
        await chunks(adapter, page)
    assert b"".join(await chunks(adapter, page)) == b"<html>mine</html>"


async def test_a_file_that_telegram_could_not_fetch_just_now_is_asked_for_again(telegram, adapter):
    telegram.unreachable.add(file_id := telegram.store(b"1")["file_id"])
    with pytest.raises(RetryAfter):
        await chunks(adapter, Attachment("a", file_id))


async def test_a_file_is_not_given_up_over_a_rate_limit_or_a_fault_that_comes_as_a_400(telegram, adapter, tmp_path):
    message = to_room(telegram.private(), file(tmp_path, b"1"))
    telegram.inject("upload", "upload_flood", seconds=8)
    with pytest.raises(RetryAfter) as raised:
        await adapter.send(message)
    assert raised.value.seconds == 8
    telegram.inject("upload", "upload_fault")
    with pytest.raises(OutcomeUnknown):
        await adapter.send(message)


async def test_a_download_cut_short_is_tried_again(telegram, adapter):
    telegram.inject("download", "drop")
    with pytest.raises(RetryAfter):
        await chunks(adapter, Attachment("a", telegram.store(bytes(1000))["file_id"]))


@pytest.mark.parametrize("kind", ["500", "502", "504", "hang_before", "hang_after"])
async def test_a_fault_or_silence_after_the_request_left_is_an_unknown_outcome(telegram, adapter, monkeypatch, kind):
    monkeypatch.setattr(transport, "REPLY_SECONDS", 0.2)
    fault = telegram.inject("post", kind, times=5)
    with pytest.raises(OutcomeUnknown):
        await adapter.send(to_room(telegram.private()))
    assert await until(lambda: fault.hits) == 1


async def test_a_server_that_cannot_be_reached_means_that_nothing_was_sent(inbox):
    telegram = await TelegramEmulator().__aenter__()
    async with receiving(telegram, inbox) as adapter:
        await telegram.__aexit__()
        with pytest.raises(RetryAfter):
            await adapter.send(to_room(telegram.private()))
    with pytest.raises(ConnectionError, match="Could not connect to Telegram"):
        await new_adapter(telegram).receive(inbox)


async def test_the_token_is_in_no_error_and_no_log_line(telegram, inbox, caplog):
    caplog.set_level(logging.DEBUG)
    secret, errors = telegram.token.partition(":")[2], []
    attachment = Attachment("a", telegram.store(b"12")["file_id"])
    with capture_logs() as logs:
        async with receiving(telegram, inbox) as adapter:
            for kind in ("drop", "unavailable", "forbidden", "rate_limit", "404", "413", "502"):
                telegram.inject("post", kind)
                telegram.inject("download", kind)
                calls = adapter.send(to_room(telegram.private())), chunks(adapter, attachment)
                errors += await asyncio.gather(*calls, return_exceptions=True)
    assert all(isinstance(error, PlatformError) for error in errors)
    assert "Could not serve /bot" in caplog.text
    assert secret not in "".join([caplog.text, repr(logs), *("".join(traceback.format_exception(e)) for e in errors)])


async def test_two_hundred_stalled_chats_hold_up_neither_another_nor_the_poll(telegram, adapter, inbox):
    fault = telegram.inject("post", "hang_before", times=200)
    stalled = [asyncio.create_task(adapter.send(to_room(telegram.group()))) for _ in range(200)]
    await until(lambda: fault.hits == 200)
    chat = await telegram.direct("hi")
    await adapter.send(answer((await inbox.received(1))[0]))
    assert len(telegram.posts_in(chat)) == 1
    for task in stalled:
        task.cancel()
    await asyncio.wait(stalled)


async def test_the_rates_allow_a_burst_that_telegram_takes_and_hold_groups_to_twenty_a_minute(telegram, adapter):
    private, group = to_room(telegram.private()), to_room(telegram.group())
    burst = min(rate.calls for rate in adapter.rates(private.conversation, "post"))
    await asyncio.gather(*(adapter.send(private) for _ in range(burst)))
    assert len(telegram.posts) >= 4, "a card, an answer, a file and the card's last edit need no wait"
    for message, per_minute in ((private, 60), (group, 20)):
        assert min(60 * rate.calls / rate.seconds for rate in adapter.rates(message.conversation, "edit")) == per_minute


@pytest.mark.parametrize(("kind", "remedy"), [("bad_link", Reformat), ("403", RetryAfter), ("429", RetryAfter)])
async def test_an_answer_is_not_given_up_over_a_link_or_a_firewalls_page(telegram, adapter, kind, remedy):
    telegram.inject("post", kind)
    with pytest.raises(remedy):
        await adapter.send(to_room(telegram.private()))
