import asyncio

import pytest
from structlog.testing import capture_logs

from adapters.slack import names, socket_mode
from adapters.slack.manifest import SCOPES
from adapters.slack.settings import ID
from core.adapter import Misconfigured
from core.messages import Text
from tests.adapters.steps import answer, texts
from tests.emulators.base import Chat, until
from tests.emulators.slack.installation import MANIFEST
from tests.emulators.slack.methods import EVENT_SCOPES, METHODS
from tests.emulators.slack.workspace import OUTSIDE_TEAM
from tests.platforms import new_adapter, receiving


@pytest.mark.parametrize("events", [{"app_mention"}, {"message.channels"}, {"app_mention", "message.channels"}])
async def test_either_event_of_a_mention_is_one_message_with_its_files(slack, adapter, inbox, events):
    slack.events = events
    await slack.mention("one", files={"a.csv": b"1"})
    await slack.mention("two", files={"b.csv": b"2"})
    await until(lambda: not slack.sockets.unacknowledged)
    assert [(m.text, m.attachments[0].name) for m in inbox.messages] == [("one", "a.csv"), ("two", "b.csv")]
    assert set(inbox.offered) == set(inbox.messages)


async def test_nothing_is_acknowledged_before_its_commit_and_nothing_overtakes_it(slack, adapter, inbox):
    accept, entered, database = inbox.accept, asyncio.Event(), asyncio.Event()

    async def slow_at_first(message):
        if not entered.is_set():
            entered.set()
            await database.wait()
        return await accept(message)

    inbox.accept = slow_at_first
    for text in "abc":
        await slack.direct(text)
    await entered.wait()
    await asyncio.sleep(0.1)
    assert (slack.sockets.acknowledged, inbox.messages) == (set(), [])
    database.set()
    assert texts(await inbox.received(3)) == ["a", "b", "c"]
    await until(lambda: not slack.sockets.unacknowledged)


async def test_a_failed_commit_is_left_for_slack_to_redeliver(slack, adapter, inbox):
    slack.api.withdrawn.add("conversations.history")
    slack.sockets.ack_seconds, inbox.failures = 0.05, 1
    await slack.direct("hello")
    assert texts(await inbox.received(1)) == ["hello"]
    assert slack.sockets.unacknowledged[0]["retry_attempt"] == 0


async def test_notices_own_messages_and_unknown_events_are_acknowledged_and_not_offered(slack, adapter, inbox):
    chat = await slack.direct("hello")
    [message] = await inbox.received(1)
    await adapter.send(answer(message, Text("hi", "hi")))
    slack.delete(slack.posts[0])
    await slack.write(slack.add_channel(), f"<@{slack.bot}> has joined the channel", subtype="channel_join")
    await slack.write(chat.channel, "pinned a message", subtype="pinned_item")
    await slack.sockets.deliver(slack.sockets.payload({"type": "emoji_changed", "subtype": "add"}))
    await until(lambda: not slack.sockets.unacknowledged)
    assert inbox.offered == [message]


@pytest.mark.parametrize("kind", ["private_channel", "mpim"])
async def test_private_channels_and_group_dms_need_a_mention_and_then_follow_the_thread(slack, adapter, inbox, kind):
    channel = slack.add_channel(kind)
    await slack.write(channel, "lunch?")
    chat = await slack.mention("start", channel=channel)
    await slack.write(channel, "to all", thread=chat.thread, subtype="thread_broadcast")
    await slack.follow_up(chat, "", files={"a.csv": b"1"})
    start, broadcast, upload = await inbox.received(3)
    assert (start.text, broadcast.text, upload.attachments[0].name) == ("start", "to all", "a.csv")
    assert start.conversation == broadcast.conversation == upload.conversation
    assert (start.addressed, broadcast.addressed, upload.addressed) == (True, False, False)


async def test_a_thread_in_a_dm_is_the_same_conversation_and_is_answered_in_that_thread(slack, adapter, inbox, csv):
    chat = await slack.direct("one")
    [one] = await inbox.received(1)
    thread = Chat(chat.channel, one.message_id)
    await slack.follow_up(thread, "two")
    _, two = await inbox.received(2)
    assert (two.conversation, two.addressed) == (one.conversation, True)
    text = answer(two, Text("hi", "hi"))
    assert await adapter.send(text) == await adapter.find(text)
    await adapter.send(answer(two, csv))
    await until(lambda: len(slack.posts_in(thread)) == 2)


async def test_slack_markup_is_read_as_a_person_would(slack, adapter, inbox):
    await slack.write(
        slack.add_channel(),
        f"<@{slack.bot}>: ask <@{slack.colleague}> in <#C123|sales> <!here> to run <http://report.py|report.py> on "
        "<https://example.com/?a=1&amp;b=2|this>, <mailto:a@example.com|a@example.com>, &lt;@U1&gt; &amp;lt; 10:30:00",
    )
    [message] = await inbox.received(1)
    assert message.sender.name == "analyst"
    assert message.text == (
        "ask @colleague in #sales @here to run report.py on this (https://example.com/?a=1&b=2), a@example.com, "
        "<@U1> &lt; 10:30:00"
    )


@pytest.mark.parametrize(("kind", "lookups"), [(None, 2), ("forbidden", 2), ("hang_before", 1), ("rate_limit", 1)])
async def test_names_are_cached_and_optional(slack, adapter, inbox, monkeypatch, kind, lookups):
    if kind == "hang_before":
        monkeypatch.setattr(names, "LOOKUP_SECONDS", 0.2)
    if kind:
        slack.inject("name", kind, times=10)
    for user in (slack.user, slack.colleague, slack.user):
        await slack.direct("hello", user=user)
    assert (await inbox.received(3))[2].sender.name == (slack.user if kind else "analyst")
    assert len(slack.api.calls_to("users.info")) == lookups


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("lookup", [True, False])
async def test_the_workspace_id_never_admits_another_organisation(slack, inbox, live, lookup):
    shared = slack.add_channel(shared=True)
    if not lookup:
        slack.scopes.remove("users:read")

    async def write():
        for user in (slack.user, slack.outsider):
            await slack.mention("text", user=user, channel=shared)
            await slack.mention("file", user=user, channel=shared, files={"a.csv": b"1"})

    async with receiving(slack, inbox):
        if live:
            await write()
            await inbox.received(4)
    if not live:
        await until(lambda: not slack.connections)
        await write()
        async with receiving(slack, inbox):
            await inbox.received(4)
    home, partner = (shared, *[f"{slack.team}-members"] * lookup, slack.team), (OUTSIDE_TEAM,)
    expected = [home, home, partner, partner] if lookup else [home, (), partner, ()]
    assert [message.places for message in inbox.messages] == expected
    assert [message.sender.is_outsider for message in inbox.messages] == [False, not lookup, True, True]


async def test_a_file_in_an_ordinary_channel_is_admitted_by_the_workspace(slack, adapter, inbox):
    chat = await slack.mention("", files={"a.csv": b"1"})
    assert (await inbox.received(1))[0].places == (chat.channel, f"{slack.team}-members", slack.team)


async def test_twenty_refreshes_leave_one_socket(slack, adapter, inbox):
    for count in range(2, 22):
        await slack.sockets.dismiss("refresh_requested")
        await until(lambda count=count: len(inbox.names) == count)
    await slack.mention("still there?")
    assert texts(await inbox.received(1)) == ["still there?"]
    await until(lambda: slack.connections == 1)
    assert not inbox.losses


async def test_twenty_broken_connections_leave_one_socket_and_each_message_once(slack, adapter, inbox, monkeypatch):
    monkeypatch.setattr(socket_mode, "POLL_SECONDS", 0.01)
    for count in range(1, 21):
        await slack.disconnect()
        await until(lambda count=count: len(inbox.names) > count and slack.connections)
        await slack.direct(str(count))
        await inbox.received(count)
    assert texts(inbox.messages) == [str(count) for count in range(1, 21)]
    assert (slack.connections, len(inbox.losses)) == (1, 20)


async def test_a_silent_socket_is_reported_and_replaced(slack, inbox, monkeypatch):
    monkeypatch.setattr(socket_mode, "PING_SECONDS", 0.4)
    async with receiving(slack, inbox):
        await slack.go_silent()
        await slack.mention("anyone?")
        assert texts(await inbox.received(1)) == ["anyone?"]
        assert "silent" in inbox.losses[0]
        await until(lambda: len(inbox.names) > 1 and slack.connections == 1)
        assert not slack.sockets.silent & slack.sockets.live.keys()


async def test_a_refused_socket_is_tried_again_and_its_ticket_is_not_logged(slack, inbox, monkeypatch, caplog):
    monkeypatch.setattr(socket_mode, "CONNECT_SECONDS", 0.5)
    expired = [{"url": f"{slack.url}/link/?ticket=expired-7f3a"}]
    slack.api.handlers["apps.connections.open"] = lambda args: expired.pop() if expired else slack.sockets.open(args)
    async with receiving(slack, inbox):
        assert "401" in caplog.text
    assert "7f3a" not in caplog.text


@pytest.mark.parametrize("kind", ["unavailable", "firewall"])
async def test_answers_go_out_while_no_socket_can_be_had(slack, adapter, inbox, kind):
    await slack.direct("hello")
    [message] = await inbox.received(1)
    outage = slack.inject("socket", kind, times=1000)
    await slack.disconnect()
    await until(lambda: outage.hits)
    await slack.direct("missed")
    await until(lambda: outage.hits > 1)
    await adapter.send(answer(message, "hi"))
    outage.times = 0
    assert (texts(slack.posts), texts(await inbox.received(2))) == (["hi"], ["hello", "missed"])


async def test_a_name_that_cannot_be_read_is_done_without(slack, adapter, inbox):
    slack.api.handlers["users.info"] = lambda args: {"user": {"id": args["user"], "profile": None}}
    await slack.direct("hello")
    assert (await inbox.received(1))[0].sender.name == slack.user


async def test_turning_socket_mode_off_is_named(slack, inbox):
    receive = asyncio.create_task(new_adapter(slack).receive(inbox))
    await until(lambda: slack.connections)
    await slack.sockets.dismiss("link_disabled")
    with pytest.raises(Misconfigured, match="Socket Mode is off"):
        await receive


async def test_token_mistakes_are_named(slack, inbox):
    for settings, message in [
        ({"app_token": None}, "Set SLACK_APP_TOKEN"),
        ({"app_token": slack.bot_token}, "Set SLACK_APP_TOKEN"),
        ({"app_token": "xapp-revoked"}, "invalid_auth.*Set SLACK_APP_TOKEN"),
        ({"bot_token": slack.app_token, "app_token": slack.bot_token}, "swapped"),
        ({"bot_token": slack.app_token}, "Set SLACK_BOT_TOKEN"),
        ({"api_url": f"{slack.url}/"}, "SLACK_API_URL"),
    ]:
        with pytest.raises(Misconfigured, match=message) as raised:
            await new_adapter(slack, **settings).receive(inbox)
        assert slack.bot_token not in str(raised.value)
        assert slack.app_token not in str(raised.value)


async def test_missing_scopes_are_named_at_start(slack, inbox):
    slack.scopes.remove("files:write")
    with capture_logs() as logs:
        async with receiving(slack, inbox):
            assert [entry["missing"] for entry in logs if "missing" in entry] == [["files:write"]]


def test_the_manifest_asks_for_exactly_what_the_adapter_uses():
    """The emulator installs the manifest and knows only the methods in use, so every other test checks it too."""
    events = MANIFEST["settings"]["event_subscriptions"]["bot_events"]
    needed = {scope for method in METHODS.values() for scope in method.scopes.split()} | set(EVENT_SCOPES.values())
    assert needed | {"commands"} == SCOPES
    assert set(events) == set(EVENT_SCOPES)
    assert MANIFEST["settings"]["socket_mode_enabled"]


def test_an_allow_list_takes_ids_and_not_names():
    assert all(
        map(ID.fullmatch, ["U012", "B0123ABCD", "W0123ABCD", "C0123ABCD", "G0123ABCD", "D0123ABCD", "T0123ABCD"])
    )
    assert not any(map(ID.fullmatch, ["@analyst", "#general", "general", "u0123abcd", "<@U012>", "12345", ""]))
