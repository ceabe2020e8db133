"""Nothing that Telegram holds for the bot is lost, whatever happens to the poll."""

import asyncio

import aiohttp
import pytest
from structlog.testing import capture_logs

from adapters.telegram import polling
from adapters.telegram.settings import ID
from core.adapter import Misconfigured
from tests.adapters.telegram.steps import logged
from tests.emulators.base import until
from tests.platforms import new_adapter, receiving


async def test_an_update_is_confirmed_only_after_its_commit(telegram, inbox):
    await telegram.mention("one")
    await telegram.mention("two")
    commit = inbox.accept

    async def fail_after_committing(message):
        await commit(message)
        raise OSError("the reply from the database was lost")

    inbox.accept = fail_after_committing
    with pytest.raises(OSError, match="database"):
        await new_adapter(telegram).receive(inbox)
    assert len(telegram.updates.pending) == 2
    inbox.accept = commit
    async with receiving(telegram, inbox):
        assert [message.text for message in inbox.offered] == ["one", "one", "two"]
        assert [message.text for message in inbox.messages] == ["one", "two"]
        assert not telegram.updates.pending


async def test_updates_that_make_no_sense_do_not_block_the_rest(telegram, inbox):
    telegram.updates.add("a_future_kind", {"id": 1})
    telegram.updates.add("message", {"text": "no chat, date or id"})
    telegram.say(telegram.private(), "🙂", entities=[{"type": "mention", "offset": 1, "length": 1}])
    await telegram.direct("fine")
    with capture_logs() as logs:
        async with receiving(telegram, inbox):
            assert [message.text for message in inbox.messages] == ["fine"]
    assert len(logged(logs, "Skipped")) == 2
    assert not telegram.updates.pending


async def test_messages_arrive_whatever_an_earlier_program_subscribed_to(telegram, inbox):
    telegram.updates.allowed = ["callback_query"]
    async with receiving(telegram, inbox):
        await telegram.direct("hi")
        assert [message.text for message in await inbox.received(1)] == ["hi"]


async def test_update_ids_may_start_again_lower_after_an_idle_spell(telegram, inbox, monkeypatch):
    monkeypatch.setattr(polling, "POLL_SECONDS", 1)
    await telegram.direct("before")
    async with receiving(telegram, inbox):
        await until(lambda: any("offset" in arguments for _, arguments, _ in telegram.exchanges))
        await until(lambda: telegram.connections)
        await telegram.disconnect()
        telegram.updates.next_id = 5
        await telegram.direct("after")
        assert [message.text for message in await inbox.received(2)] == ["before", "after"]


async def test_a_backlog_arrives_in_order_with_an_album_across_two_batches_whole(telegram, inbox):
    for number in range(99):
        await telegram.direct(str(number))
    await telegram.mention("compare", files={"a.csv": b"1", "b.csv": b"2"})
    async with receiving(telegram, inbox):
        *numbers, first, second = await inbox.received(101)
    assert [message.text for message in numbers] == [str(number) for number in range(99)]
    assert [part.attachments[0].name for part in (first, second)] == ["a.csv", "b.csv"]
    assert inbox.conversation_of(first) == inbox.conversation_of(second)


async def test_a_silent_poll_is_reported_and_replaced(telegram, inbox, monkeypatch):
    monkeypatch.setattr(polling, "POLL_SECONDS", 1)
    monkeypatch.setattr(polling, "GRACE_SECONDS", 0.5)
    async with receiving(telegram, inbox):
        await telegram.go_silent()
        await telegram.direct("anyone?")
        await inbox.received(1)
        assert (len(inbox.losses), inbox.names) == (1, [telegram.handle] * 2)
        await until(lambda: telegram.updates.poll is not None and telegram.connections == 1)


async def test_twenty_forced_reconnects_leave_one_poll_and_each_message_once(telegram, inbox, monkeypatch):
    monkeypatch.setattr(polling, "FIRST_BACKOFF", 0.001)
    async with receiving(telegram, inbox):
        for number in range(20):
            await telegram.disconnect()
            await telegram.direct(str(number))
            await inbox.received(number + 1)
            await until(lambda: telegram.connections == 1 and not telegram.updates.pending)
    assert [message.text for message in inbox.offered] == [str(number) for number in range(20)]
    assert (len(inbox.losses), len(inbox.names)) == (20, 21)


async def test_another_poller_is_reported_and_outlasted(telegram, adapter, inbox):
    with capture_logs() as logs:
        async with (
            aiohttp.ClientSession() as session,
            session.get(f"{telegram.url}/bot{telegram.token}/getUpdates?timeout=20") as rival,
        ):
            assert rival.status == 409
    assert logged(logs, "Stop that program")
    await telegram.direct("hi")
    await inbox.received(1)


async def test_a_webhook_is_reported_and_left_alone(telegram, inbox):
    telegram.webhook.url = theirs = "https://hooks.example/"
    with capture_logs() as logs:
        task = asyncio.create_task(new_adapter(telegram).receive(inbox))
        await until(lambda: logged(logs, "deleteWebhook"))
    assert (telegram.webhook.url, inbox.names) == (theirs, [])
    telegram.webhook.url = ""
    await until(lambda: inbox.names == [telegram.handle])
    task.cancel()
    await asyncio.wait([task])


async def test_privacy_mode_is_explained_once_and_ask_still_works(telegram, inbox):
    telegram.privacy, inbox.failures = True, 1
    await telegram.mention("never delivered")
    telegram.say(telegram.group(), f"/ask{telegram.handle} sum it")
    with capture_logs() as logs:
        async with receiving(telegram, inbox):
            assert [message.text for message in await inbox.received(1)] == ["sum it"]
    assert len(inbox.names) == 2
    assert len(logged(logs, "/setprivacy")) == 1


async def test_a_token_revoked_while_polling_is_named(telegram, inbox):
    task = asyncio.create_task(new_adapter(telegram).receive(inbox))
    await until(lambda: telegram.connections)
    telegram.token += "new"
    await telegram.disconnect()
    with pytest.raises(Misconfigured, match="TELEGRAM_BOT_TOKEN"):
        await task


@pytest.mark.parametrize("token", ["", "no-colon", "123:two words", "bot123:abc"])
async def test_what_is_not_a_token_is_named(telegram, inbox, token):
    with pytest.raises(Misconfigured, match="TELEGRAM_BOT_TOKEN is not a bot token"):
        await new_adapter(telegram, bot_token=token).receive(inbox)


def test_allow_list_ids_are_numbers():
    candidates = ["42", "-1002000000001", "@the_analyst", "-", "0", "4 2", ""]
    assert [candidate for candidate in candidates if ID.fullmatch(candidate)] == ["42", "-1002000000001"]
