"""One replica listens to a bot, and the others stand by."""

import asyncio
from contextlib import suppress

import pytest
from structlog.testing import capture_logs

from core.adapter import GiveUp
from core.gateway import seat
from core.gateway.signals import Signals
from core.gateway.vitals import Vitals
from storage.database import open_database
from tests.adapters.steps import answer
from tests.emulators.base import until
from tests.emulators.discord import Permission
from tests.outcomes import answers
from tests.platforms import RecordingInbox, only, receiving, standing_by


async def test_one_listens_a_worker_reads_the_thread_and_another_takes_over(many, emulator):
    first = await many.start("ingress")
    second = await many.start("ingress", state="standby")
    worker = await many.start("worker", state="standby")
    assert await many.reaches(second, "standby") == 200

    chat = await emulator.discussion("sales are down", user=emulator.colleague)
    await emulator.follow_up(chat, "why?", files={"sales.csv": b"1,2"}, mention=True)
    await many.says(chat, "why?")
    assert "sales are down" in str(many.model.requests[0].messages)
    assert [path.read_bytes() for path in many.home.glob("threads/*/uploads/sales.csv")] == [b"1,2"]
    assert emulator.connections == 1

    await many.stop(first)
    meanwhile = await emulator.mention("still there?")
    await many.says(meanwhile, "still there?")
    await many.reaches(second, "connected")
    await many.settled()
    assert [len(answers(emulator, each)) for each in (chat, meanwhile)] == [1, 1]
    assert emulator.connections == 1

    await many.stop(second)
    assert await many.reaches(worker, "disconnected") == 503
    assert not emulator.connections


async def test_a_holder_that_finds_its_lease_taken_hangs_up_and_waits_for_it(many, emulator):
    replica = await many.start("ingress")
    await many.lose_the_lease(replica)
    await until(lambda: not emulator.connections)
    await emulator.mention("!help")

    await many.sql("UPDATE seats SET lease_until = 0")
    await many.reaches(replica, "connected")
    await until(lambda: emulator.posts)


async def test_a_listener_that_overlooks_its_cancellation_is_still_stopped(tmp_path, postgresql, monkeypatch):
    monkeypatch.setattr(seat, "HANG_UP_SECONDS", 0.05)
    monkeypatch.setattr(seat, "SEAT_SECONDS", 0)
    began = []

    async def listen():
        with suppress(asyncio.CancelledError):
            began.append(True)
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async with open_database(postgresql, tmp_path) as database, asyncio.timeout(30):
        with pytest.raises(ConnectionError, match="lease"):
            await seat.Seat("telegram", database, "us", Signals(), Vitals()).hold("bot", listen)
    assert began


@only("slack")
async def test_a_holder_that_cannot_connect_gives_way(many, emulator, monkeypatch):
    monkeypatch.setattr(seat, "PATIENCE_SECONDS", 0.5)
    await many.start("ingress")
    await many.start("ingress", state="standby")
    [(holder,)] = await many.sql("SELECT owner FROM seats")

    outage = emulator.inject("socket", "unavailable", times=1000)
    await emulator.disconnect()
    await many.until_sql(f"SELECT 1 FROM seats WHERE owner != '{holder}'")
    outage.times = 0
    await many.until_sql("SELECT 1 FROM seats WHERE state = 'connected'")


@only("telegram")
async def test_a_holder_whose_polls_have_never_worked_gives_way_too(many, emulator, monkeypatch):
    monkeypatch.setattr(seat, "PATIENCE_SECONDS", 0.5)
    emulator.webhook.url = "https://hooks.example/"
    with capture_logs() as logs:
        await many.start("ingress", state="disconnected")
        await until(lambda: "no longer has the lease" in str(logs))


async def test_an_adapter_that_does_not_listen_sends_and_knows_places_as_well(emulator):
    async with receiving(emulator, inbox := RecordingInbox()) as listener, standing_by(emulator, inbox) as other:
        chat = await emulator.mention("hello")
        await emulator.direct("hello")
        in_channel, in_private = await inbox.received(2)
        await other.send(answer(in_channel))
        assert [post.text for post in emulator.posts_in(chat)] == ["Done."]

        spare, _ = emulator.spare_channel()
        emulator.remove_person(chat.channel, emulator.colleague)
        questions = [
            (in_channel.conversation, emulator.user),
            (in_channel.conversation, emulator.colleague),
            (in_channel.conversation, emulator.user, spare),
            (in_private.conversation, emulator.user, spare),
        ]
        places = [await other.place(*question) for question in questions]
        assert places == [await listener.place(*question) for question in questions]
        assert [place.is_member for place in places] == [True, False, True, True]
        assert [place.top.channel for place in places[2:]] == [spare, spare]
        assert emulator.connections == 1


@only("discord")
async def test_without_discords_gateway_the_bots_permissions_are_still_known(emulator):
    async with receiving(emulator, inbox := RecordingInbox()), standing_by(emulator, inbox) as other:
        await emulator.follow_up(chat := await emulator.discussion("start"), "why?", mention=True)
        asked = (await inbox.received(1))[-1]
        emulator.deny(chat.channel, Permission.READ_MESSAGE_HISTORY | Permission.SEND_MESSAGES)
        with pytest.raises(GiveUp, match="Read Message History"):
            await other.earlier(asked.conversation, asked.message_id, 10)
        with pytest.raises(GiveUp, match="Send Messages"):
            await other.place(asked.conversation, emulator.user)
