"""Slack and Telegram delivering by HTTP, to any replica."""

import asyncio
import json
import time

import aiohttp
from structlog.testing import capture_logs

from adapters.slack import webhook as slack_webhook
from adapters.telegram import acts
from adapters.telegram import webhook as telegram_webhook
from bots.http.routing import MOST_JSON_BYTES
from core.gateway import mailbox
from storage.database import open_database
from tests.cluster import replicas as servers
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import echo
from tests.platforms import new_emulator, only

hooked = only("slack", "telegram")
PHOTOS = [b"\xff\xd8first", b"\xff\xd8second", b"\xff\xd8third"]


async def post(replica, platform, body, headers):
    url = f"{replica.url}/platforms/{platform}"
    async with aiohttp.request("POST", url, data=body, headers=headers) as answer:
        return answer.status, await answer.text()


def without_rates(emulator):
    """Slack would make a second reading of the emulator's 30 channels wait a minute."""
    emulator.over_rate = lambda *_: 0


async def two_by_http(many):
    many.by_http()
    return await many.start(), await many.start("ingress", state="standby")


@hooked
async def test_either_replica_receives_in_order_and_a_repeat_counts_once(many, emulator, balancer):
    replicas = await two_by_http(many)
    many.model.script = held(gate := asyncio.Event(), echo)
    for number in range(6):
        chat = await emulator.direct(f"part {number}")
    await until(lambda: len(emulator.answers) == 6)
    await emulator.redeliver()
    await until(lambda: len(emulator.answers) == 7)
    await many.until_sql("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM arrivals)")
    gate.set()
    await many.says(chat, "part 5")
    await many.settled()
    assert many.model.requests[-1].said == [f"part {number}" for number in range(6)]
    assert set(balancer.served) == {replica.port for replica in replicas}


@only("telegram")
async def test_an_album_that_is_spread_over_replicas_is_one_turn(many, emulator, balancer, monkeypatch):
    monkeypatch.setattr(acts, "ALBUM_LINGER", 1.0)
    await two_by_http(many)
    await many.answers(await emulator.album(emulator.group(), PHOTOS, f"{emulator.handle} compare", captioned=2))
    await many.settled()
    [request] = many.model.requests
    saved = sorted(many.home.glob("threads/*/uploads/*.jpg"))
    assert [path.read_bytes() for path in saved] == PHOTOS
    assert all(path.name in str(request.messages) for path in saved)
    assert len(set(balancer.served)) == 2


@only("slack")
async def test_a_command_and_a_click_work_through_the_replica_that_stands_by(many, emulator, balancer, quick_progress):
    _, standby = await two_by_http(many)
    balancer.ports = [standby.port]
    many.model.script = held(asyncio.Event(), echo)
    chat = await emulator.mention("take your time")
    [card] = await until(lambda: many.cards(chat))
    assert await emulator.click(card, "Stop")
    await until(lambda: "Stopped" in card.text)
    [reply] = await many.answers(await emulator.command(chat, "help"))
    assert reply.private


@hooked
async def test_what_is_not_committed_is_not_acknowledged_and_comes_again(one, emulator):
    one.by_http()
    await one.start("ingress")
    await one.sql("ALTER TABLE arrivals RENAME TO away")
    chat = await emulator.direct("!help")
    await until(lambda: emulator.answers)
    assert set(emulator.answers) == {503}
    await one.sql("ALTER TABLE away RENAME TO arrivals")
    assert "I am Hartline" in await one.answer(chat)


@hooked
async def test_what_was_acknowledged_waits_encrypted_and_outlasts_a_change_of_mode(many, emulator):
    many.by_http()
    replica = await many.start("ingress")
    await many.lose_the_lease(replica)
    chat = await emulator.command(emulator.direct_chat(), "help")
    await until(lambda: emulator.answers == [200])
    [(sealed,)] = await many.sql("SELECT sealed FROM arrivals")
    assert emulator.user not in sealed
    await many.stop(replica)
    await many.sql("DELETE FROM seats")

    many.by_http(False)
    without_rates(emulator)
    await emulator.direct("!status")
    replica = await many.start("ingress")
    await many.answers(chat, 2)
    assert await many.sql("SELECT 1 FROM arrivals") == []
    assert (await post(replica, emulator.platform, b"{}", {}))[0] == 404


@only("slack")
async def test_slacks_signature_is_checked_on_the_bytes_and_the_time(one, emulator):
    one.by_http()
    replica, signed = await one.start("ingress"), emulator.webhooks.signed
    body = json.dumps({"type": "url_verification", "challenge": "abc", "token": "é"}, ensure_ascii=False).encode()
    assert await post(replica, "slack", body, signed(body)) == (200, "abc")
    assert await post(replica, "slack", body, signed(body, at=time.time() - 200)) == (200, "abc")

    wrong = [
        (body, {}),
        (body + b" ", signed(body)),
        (b"\xff", signed(body)),
        (body, signed(body, secret="0" * 32)),
        (body, signed(body, at=time.time() - 400)),
        (body, signed(body, at=time.time() + 400)),
        (body, signed(body) | {"X-Slack-Request-Timestamp": "soon"}),
        (body, signed(body) | {"X-Slack-Request-Timestamp": "9" * 400}),
        (body, signed(body) | {"X-Slack-Signature": "v0=é"}),
    ]
    with capture_logs() as logs:
        assert [(await post(replica, "slack", *each))[0] for each in wrong] == [401] * len(wrong)
    [warning] = [line for line in logs if "webhook" in line["event"]]
    assert "SLACK_SIGNING_SECRET" in warning["reason"]
    for body, status in ((b"{not json", 400), (b"payload=[]", 400), (b"x" * (MOST_JSON_BYTES + 1), 413)):
        assert (await post(replica, "slack", body, signed(body)))[0] == status
    assert (await post(replica, "telegram", b"{}", {}))[0] == 404


@only("telegram")
async def test_telegrams_secret_is_checked_and_a_strange_update_holds_nothing_up(one, emulator):
    one.by_http()
    replica = await one.start("ingress")
    update = json.dumps({"update_id": 1, "message": {"text": "without a chat"}}).encode()
    for headers in ({}, *({telegram_webhook.HEADER: secret} for secret in ("", "é", emulator.token))):
        assert (await post(replica, "telegram", update, headers))[0] == 401
    right = {telegram_webhook.HEADER: emulator.webhook.secret}
    for body, status in ((b"[]", 400), (b"\xff", 400), (b"x" * (MOST_JSON_BYTES + 1), 413), (update, 200)):
        assert (await post(replica, "telegram", body, right))[0] == status
    await one.answers(await emulator.direct("/help"))


@only("slack")
async def test_a_reply_that_overtakes_its_mention_is_heard(one, emulator, balancer):
    one.by_http()
    replica = await one.start()
    emulator.webhooks.retry_after, balancer.ports = (), []
    chat = await emulator.mention("first")
    late, balancer.ports = emulator._newest_events, [replica.port]
    await emulator.follow_up(chat, "second")
    await one.until_sql("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM arrivals)")
    for payload in late:
        await emulator.webhooks.deliver(payload, attempt=1)
    await one.says(chat, "second")
    assert one.model.requests[-1].said == ["first", "second"]


@only("slack")
async def test_what_slack_gave_up_delivering_is_found_in_history(one, emulator, balancer, monkeypatch):
    monkeypatch.setattr(slack_webhook, "SILENCE_SECONDS", 0.2)
    without_rates(emulator)
    one.by_http()
    await one.start("ingress")
    emulator.webhooks.retry_after, balancer.ports = (), []
    await one.answers(await emulator.direct("!help"))
    assert set(emulator.answers) == {502}


@only("telegram")
async def test_a_webhook_that_fails_is_unhealthy_and_one_that_is_removed_is_set_again(
    one, emulator, balancer, monkeypatch
):
    for name in ("CHECK_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(telegram_webhook, name, 0.1)
    one.by_http()
    chat = await emulator.direct("/help")
    replica = await one.start("ingress")
    await one.answers(chat)

    balancer.ports = []
    await emulator.direct("/status")
    assert await one.reaches(replica, "disconnected") == 503
    emulator.webhook.set()
    balancer.ports = [replica.port]
    await one.answers(chat, 2)
    await one.reaches(replica, "connected")


@only("telegram")
async def test_once_the_token_is_refused_updates_are_left_with_telegram(one, emulator, monkeypatch):
    for name in ("CHECK_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(telegram_webhook, name, 0.1)
    one.by_http()
    # Another platform keeps the server up.
    async with new_emulator("discord") as other:
        one.env |= other.env
        async with servers.replica(one, "ingress", **emulator.env) as server:
            await server.becomes(platforms={"discord": "connected", "telegram": "connected"})
            one.balancer.ports = [server.port]
            emulator.token += "new"
            await server.becomes(platforms={"discord": "connected", "telegram": "misconfigured"})
            await emulator.direct("/help")
            await until(lambda: emulator.answers)
    assert 200 not in emulator.answers
    assert emulator.updates.pending


async def test_what_came_under_a_replaced_token_is_counted_in_the_log_once(tmp_path, database_url):
    async with open_database(database_url, tmp_path) as database:
        for platform in ("telegram", "telegram", "slack"):
            await mailbox.Mailbox(database, platform, "old token").put(b"{}")
        ours = mailbox.Mailbox(database, "telegram", "new token")
        with capture_logs() as logs:
            assert [await ours.read(None, 0) for _ in range(2)] == [False, False]
    assert [(line["platform"], line["requests"]) for line in logs] == [("telegram", 2)]


async def test_one_body_that_cannot_be_stored_is_given_up_alone(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(mailbox, "backoff", lambda *_, **__: 0)
    taken = []

    async def take(bodies):
        if b"bad" in bodies:
            raise ValueError
        taken.extend(bodies)

    async with open_database(database_url, tmp_path) as database:
        ours, another_bots = (mailbox.Mailbox(database, "slack", token) for token in ("one token", "another"))
        for body in (b"before", b"bad", b"after"):
            await ours.put(body)
        assert not await another_bots.read(take, 0)
        for _ in range(mailbox.MOST_FAILURES + 3):
            await ours.read(take, 0)
        assert not await ours.read(take, 0)
    assert taken == [b"before", b"after"]
