import asyncio

import pytest
from structlog.testing import capture_logs

from adapters.slack.sweep import DAY
from tests.adapters.steps import texts
from tests.emulators.base import Chat, until
from tests.platforms import receiving

HOUR = 3600


@pytest.fixture
def logs():
    with capture_logs() as logs:
        yield logs


@pytest.fixture
def restart(slack, inbox, logs):
    async def restart():
        """Run a new adapter until it has caught up."""
        logs.clear()
        async with receiving(slack, inbox):
            await caught_up(logs)
        await until(lambda: not slack.connections)

    return restart


@pytest.fixture
async def chat(slack, inbox):
    """A thread that the bot was asked into, before an outage that is still going on."""
    async with receiving(slack, inbox):
        chat = await slack.mention("before")
        await inbox.received(1)
    await until(lambda: not slack.connections)
    return chat


async def caught_up(logs):
    await until(lambda: any(entry["event"] == "Caught up on Slack" for entry in logs), what=lambda: logs)


@pytest.mark.parametrize("offset", [-HOUR, 0, HOUR])
async def test_only_what_follows_the_first_start_is_answered_whatever_the_clocks_say(slack, inbox, restart, offset):
    slack.clock_offset = offset - 5
    await slack.mention("old")
    slack.clock_offset = offset
    async with receiving(slack, inbox):
        pass
    await until(lambda: not slack.connections)
    await slack.mention("new")
    await restart()
    assert texts(inbox.messages) == ["new"]


async def test_thirty_channels_are_read_within_the_rates_and_the_latest_first(slack, inbox, restart):
    async with receiving(slack, inbox):
        chats = [await slack.mention(f"before {n}") for n in range(20)]
        await inbox.received(20)
    await until(lambda: not slack.connections)
    for n in range(30):
        await slack.mention(f"missed {n}")
    await restart()
    assert len(inbox.messages) == 50
    assert not slack.rate_limited
    read = [call["channel"] for call in slack.api.calls_to("conversations.history")]
    assert read[:20] == [chat.channel for chat in reversed(chats)]


async def test_long_gaps_are_paged_and_offered_oldest_first(slack, inbox, chat, restart):
    slack.page_size = 4
    await slack.direct("private", user=slack.colleague)
    for n in range(10):
        await slack.mention(f"mention {n}", channel=chat.channel)
        await slack.follow_up(chat, f"reply {n}")
    await restart()
    assert texts(inbox.messages) == [
        "before",
        *(f"{k} {n}" for n in range(10) for k in ("mention", "reply")),
        "private",
    ]


async def test_a_mention_inside_another_thread_is_found_without_the_talk_before_it(slack, inbox, chat, restart):
    channel = slack.add_channel()
    thread = Chat(channel, await slack.write(channel, "sales are down"))
    await slack.follow_up(thread, "are they?")
    await slack.mention("check", channel=channel, thread=thread.thread)
    await slack.write(channel, "by region", thread=thread.thread, subtype="thread_broadcast")
    await restart()
    slack.renew_rates()
    await restart()
    assert texts(inbox.messages) == ["before", "check", "by region"]


async def test_a_follow_up_in_an_old_thread_is_found(slack, inbox, chat, restart):
    slack.clock_offset += 10 * DAY
    await restart()
    slack.renew_rates()
    await slack.follow_up(chat, "ten days on")
    await restart()
    assert texts(inbox.messages) == ["before", "ten days on"]


async def test_what_was_read_is_not_read_for_ever(slack, inbox, chat, restart):
    slack.clock_offset += HOUR
    await restart()
    slack.renew_rates()
    inbox.offered.clear()
    await restart()
    assert inbox.offered == []


async def test_live_events_move_the_cursor_when_there_is_no_gap(slack, inbox, restart):
    async with receiving(slack, inbox):
        await slack.direct("morning")
        slack.clock_offset += HOUR
        await slack.direct("noon")
        await until(lambda: not slack.sockets.unacknowledged)
    inbox.offered.clear()
    await restart()
    assert texts(inbox.offered) == ["noon"]


async def test_live_events_go_on_during_a_catch_up_and_a_stop_then_loses_nothing(slack, inbox, chat, restart):
    await slack.mention("in the gap")
    slack.clock_offset += HOUR
    stuck = slack.inject("history", "hang_before")
    async with receiving(slack, inbox):
        await until(lambda: stuck.hits)
        await slack.mention("live")
        await until(lambda: not slack.sockets.unacknowledged)
    assert texts(inbox.messages) == ["before", "live"]
    await restart()
    assert texts(inbox.messages) == ["before", "live", "in the gap"]


async def test_a_live_follow_up_to_a_mention_not_yet_committed_is_kept(slack, inbox, chat, logs):
    missed = await slack.mention("in the gap")
    accept, entered, database = inbox.accept, asyncio.Event(), asyncio.Event()

    async def slow_for_the_mention(message):
        if message.text == "in the gap":
            entered.set()
            await database.wait()
        return await accept(message)

    inbox.accept = slow_for_the_mention
    async with receiving(slack, inbox):
        await entered.wait()
        await slack.follow_up(missed, "and this")
        await until(lambda: not slack.sockets.unacknowledged)
        database.set()
        await caught_up(logs)
    assert texts(inbox.messages) == ["before", "in the gap", "and this"]


async def test_a_failed_commit_is_read_from_history(slack, adapter, inbox):
    slack.sockets.ack_seconds, inbox.failures = HOUR, 1
    await slack.direct("hello")
    assert texts(await inbox.received(1)) == ["hello"]


async def test_a_rate_limit_is_waited_out(slack, inbox, chat, restart):
    await slack.follow_up(chat, "missed")
    slack.inject("history", "rate_limit", seconds=1)
    await restart()
    first, second, *_ = [(at, channel) for at, call, channel in slack.calls if call == "history"]
    assert (second[1], second[0] - first[0] >= 1) == (chat.channel, True)
    assert texts(inbox.messages) == ["before", "missed"]


async def test_a_failing_channel_holds_up_no_other_and_is_read_later(slack, inbox, chat, restart):
    await slack.follow_up(chat, "first")
    await slack.mention("second")
    slack.inject("history", "unavailable", channel=chat.channel, times=2)
    await restart()
    assert texts(inbox.messages) == ["before", "second", "first"]
    assert not slack.rate_limited


async def test_a_missing_scope_is_named_and_costs_only_its_channels(slack, inbox, chat, restart, logs):
    slack.scopes -= {"im:read", "groups:history"}
    await slack.direct("unlisted")
    await slack.mention("unreadable", channel=slack.add_channel("private_channel"))
    await slack.mention("public")
    await restart()
    assert texts(inbox.messages) == ["before", "public"]
    reasons = " ".join(entry.get("reason", "") for entry in logs)
    assert "lacks im:read" in reasons
    assert "lacks groups:history" in reasons


@pytest.mark.parametrize(
    ("method", "found"),
    [
        ("users.conversations", ["reply", "mention"]),
        ("conversations.history", ["reply"]),
        ("conversations.replies", ["mention"]),
    ],
)
async def test_without_one_method_the_others_find_what_they_can(slack, inbox, chat, restart, method, found):
    slack.api.withdrawn.add(method)
    await slack.follow_up(chat, "reply")
    await slack.mention("mention", channel=chat.channel)
    await restart()
    assert texts(inbox.messages) == ["before", *found]


async def test_an_error_page_from_a_firewall_is_not_taken_for_an_empty_history(slack, inbox, chat, restart):
    await slack.mention("missed", channel=chat.channel)
    slack.inject("history", "firewall", channel=chat.channel)
    await restart()
    assert texts(inbox.messages) == ["before", "missed"]


async def test_a_workspaces_migration_neither_turns_slack_off_nor_hides_history(slack, inbox, chat, restart):
    await slack.mention("missed", channel=chat.channel)
    slack.inject("socket", "error:org_login_required")
    slack.inject("history", "error:org_login_required", channel=chat.channel)
    await restart()
    assert texts(inbox.messages) == ["before", "missed"]


@pytest.mark.parametrize(
    ("oddity", "found"),
    [
        ({"blocks": [{"type": "new_kind", "elements": ["text"]}]}, ["odd", "next"]),
        ({"blocks": [{"type": "emoji", "name": "party", "unicode": "custom"}]}, ["odd", "next"]),
        ({"files": [{"mode": "tombstone"}]}, ["odd", "next"]),
        ({"text": {"new": "shape"}}, ["next"]),
    ],
)
async def test_a_message_of_an_unknown_shape_does_not_stop_its_channel(slack, inbox, chat, restart, oddity, found):
    odd = slack.channels[chat.channel].messages[(await slack.mention("odd", channel=chat.channel)).thread]
    usual = odd.json
    odd.json = lambda **options: usual(**options) | oddity
    await slack.mention("next", channel=chat.channel)
    await restart()
    assert texts(inbox.messages) == ["before", *found]
