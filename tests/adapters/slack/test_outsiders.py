"""People of other organisations, by every way that leads to the gateway."""

import asyncio
from dataclasses import replace

import pytest

from adapters.slack import names, standing
from adapters.slack.adapter import SlackAdapter
from core.messages import Button, Conversation, Outgoing, Text
from tests.core.bot import Bot, held
from tests.emulators.base import Chat, until
from tests.emulators.model import echo
from tests.emulators.slack.workspace import GRID, OUTSIDE_TEAM, SISTER_TEAM, TEAM
from tests.platforms import receiving

PARTNER, UNKNOWN = (True, (OUTSIDE_TEAM,)), (True, ())


def seen(item):
    return item.sender.is_outsider, item.places


async def message(slack, inbox, channel, user, **fields):
    await slack.write(channel, f"<@{slack.bot}> hello", user=user, **fields)
    await until(lambda: not slack.sockets.unacknowledged)
    return seen(inbox.messages[-1])


async def command(slack, inbox, channel, user):
    await slack.command(Chat(channel), "status", user=user)
    return seen(inbox.messages[-1])


async def every_way(slack, adapter, inbox, channel, user):
    """The one standing that all ways give."""
    here = Conversation("slack", TEAM, channel)
    ways = {"message": await message(slack, inbox, channel, user)}
    await slack.edit_last("hello again")
    ways["edit"] = seen((await until(lambda: inbox.revised))[0])
    ways["file"] = await message(slack, inbox, channel, user, files={"a.csv": b"1"})
    ways["command"] = await command(slack, inbox, channel, user)
    await adapter.send(Outgoing("key", here, Text("Go?", "Go?"), 0, "", buttons=(Button("Go", "pick:0"),)))
    await slack.click(slack.posts[-1], "Go", user=user)
    ways["click"] = seen(inbox.clicks[-1])
    place = await adapter.place(here, user)
    ways["place"] = place.is_outsider, place.ids
    assert ways == dict.fromkeys(ways, ways["message"])
    return ways["message"]


@pytest.mark.parametrize("where", ["shared", "no longer shared", "direct"])
async def test_an_outsider_has_only_their_own_workspace(slack, adapter, inbox, where):
    dm = slack.direct_chat(slack.outsider).channel
    channel = dm if where == "direct" else slack.add_channel(shared=where == "shared")
    assert await every_way(slack, adapter, inbox, channel, slack.outsider) == PARTNER


@pytest.mark.parametrize("where", ["shared", "ordinary", "direct"])
async def test_a_member_has_the_channel_and_then_the_workspace(slack, adapter, inbox, where):
    channel = slack.direct_chat().channel if where == "direct" else slack.add_channel(shared=where == "shared")
    assert await every_way(slack, adapter, inbox, channel, slack.user) == (False, (channel, f"{TEAM}-members", TEAM))
    # One for the cache, and one for the place.
    assert (len(slack.api.calls_to("users.info")), len(slack.api.calls_to("conversations.info"))) == (2, 1)


@pytest.mark.parametrize(
    ("shared", "also_in", "workspace"), [(True, (), SISTER_TEAM), (False, (), SISTER_TEAM), (True, (TEAM,), TEAM)]
)
async def test_another_workspace_of_the_same_grid_is_not_outside(slack, inbox, shared, also_in, workspace):
    sister, channel = slack.join_grid(), slack.add_channel(shared=shared)
    slack.users[sister] = replace(slack.users[sister], also_in=also_in)
    async with receiving(slack, inbox) as adapter:
        assert await every_way(slack, adapter, inbox, channel, sister) == (
            False,
            (channel, f"{workspace}-members", workspace),
        )


@pytest.mark.parametrize("in_a_grid", [True, False])
async def test_another_grid_is_outside(slack, inbox, in_a_grid):
    if in_a_grid:
        slack.join_grid()
    slack.users[slack.outsider] = replace(slack.users[slack.outsider], grid="E0PARTNER")
    async with receiving(slack, inbox) as adapter:
        assert await every_way(slack, adapter, inbox, slack.add_channel(shared=True), slack.outsider) == PARTNER


async def test_a_stranger_of_no_stated_workspace_is_an_outsider_anywhere(slack, adapter, inbox):
    slack.api.handlers["users.info"] = lambda args: {"user": {"id": args["user"], "is_stranger": True}}
    assert await command(slack, inbox, slack.add_channel(), slack.outsider) == UNKNOWN


async def test_without_a_lookup_only_a_shared_channel_makes_the_unknown_outsiders(slack, adapter, inbox):
    slack.scopes.remove("users:read")
    ordinary, direct = slack.add_channel(), slack.direct_chat().channel
    for channel in (ordinary, direct):
        assert await command(slack, inbox, channel, slack.user) == (False, (channel, TEAM))
        assert await message(slack, inbox, channel, slack.user, files={"a.csv": b"1"}) == (False, (channel, TEAM))
    slack.channels[ordinary].shared = True
    unseen = slack.add_channel("private_channel", member=False)
    for channel in (ordinary, unseen, slack.direct_chat(slack.outsider).channel):
        assert await command(slack, inbox, channel, slack.outsider) == UNKNOWN


async def test_without_a_lookup_a_message_goes_by_the_organisation_that_it_names(slack, inbox):
    sister, shared = slack.join_grid(), slack.add_channel(shared=True)
    slack.scopes.remove("users:read")
    async with receiving(slack, inbox):
        assert await message(slack, inbox, shared, sister) == (False, (shared, GRID))
        assert await message(slack, inbox, shared, slack.outsider) == PARTNER


async def test_a_command_is_acknowledged_in_time_when_no_lookup_is_answered(slack, adapter, inbox, monkeypatch):
    for module in (names, standing):
        monkeypatch.setattr(module, "LOOKUP_SECONDS", 0.05)
    slack.api.handlers |= dict.fromkeys(["users.info", "conversations.info"], lambda args: asyncio.Future())
    assert await command(slack, inbox, slack.add_channel(), slack.user) == UNKNOWN


@pytest.mark.parametrize(
    ("envelope", "fields", "expected"),
    [
        ({"is_ext_shared_channel": False}, {"team": TEAM, "user_team": OUTSIDE_TEAM}, PARTNER),
        ({"is_ext_shared_channel": False}, {"team": OUTSIDE_TEAM}, PARTNER),
        ({}, {"team": TEAM, "user_team": OUTSIDE_TEAM}, PARTNER),
        ({}, {"team": TEAM}, UNKNOWN),
    ],
)
async def test_an_event_need_not_say_that_its_channel_is_shared(slack, adapter, inbox, envelope, fields, expected):
    slack.scopes.remove("users:read")
    event = {"type": "app_mention", "channel": slack.add_channel(), "user": slack.outsider, "ts": slack.new_ts()}
    payload = slack.sockets.payload(event | fields | {"text": f"<@{slack.bot}> hello"})
    del payload["is_ext_shared_channel"]
    await slack.sockets.deliver(payload | envelope)
    assert seen((await inbox.received(1))[0]) == expected


@pytest.mark.parametrize("lookup", [True, False])
async def test_a_missed_dm_is_an_outsiders_even_if_it_is_not_listed_as_shared(slack, inbox, lookup):
    async with receiving(slack, inbox):
        slack.channels[slack.direct_chat(slack.outsider).channel].shared = False
    await until(lambda: not slack.connections)
    if not lookup:
        slack.scopes.remove("users:read")
    await slack.direct("text", user=slack.outsider)
    await slack.direct("file", user=slack.outsider, files={"a.csv": b"1"})
    ours = await slack.direct("ours")
    async with receiving(slack, inbox):
        found = {each.text: seen(each) for each in await inbox.received(3)}
    places = (ours.channel, *[f"{TEAM}-members"] * lookup, TEAM)
    assert found == {"text": PARTNER, "file": PARTNER if lookup else UNKNOWN, "ours": (False, places)}


@pytest.fixture
def bot(slack, model, tmp_path):
    return Bot(slack, model, tmp_path)


@pytest.mark.parametrize("allow", ["{channel},{dm},{team}", "*"])
async def test_what_admits_a_member_admits_no_outsider(slack, model, bot, allow):
    shared, dm = slack.add_channel(shared=True), slack.direct_chat(slack.outsider).channel
    async with bot.serving(SLACK_ALLOW=allow.format(channel=shared, dm=dm, team=TEAM)):
        await slack.mention("from outside", user=slack.outsider, channel=shared)
        await slack.direct("from outside", user=slack.outsider)
        await slack.command(Chat(shared), "status", user=slack.outsider)
        await bot.accepted(3)
        await bot.settled()
        assert (await bot.sql("SELECT state FROM inbox"), model.requests) == ([("refused",)] * 3, [])
        assert "from inside" in await bot.ask("from inside", channel=shared)


@pytest.mark.parametrize("own", ["id", "workspace"])
async def test_an_outsider_is_admitted_by_their_own(slack, bot, own):
    async with bot.serving(SLACK_ALLOW=slack.outsider if own == "id" else OUTSIDE_TEAM):
        answer = await bot.ask("from outside", user=slack.outsider, channel=slack.add_channel(shared=True))
        assert "from outside" in answer


async def test_an_outsiders_click_stops_nothing(slack, model, bot, monkeypatch):
    monkeypatch.setattr(SlackAdapter, "limits", replace(SlackAdapter.limits, progress_after=0.1))
    shared, gate = slack.add_channel(shared=True), asyncio.Event()
    model.script = held(gate, echo)
    async with bot.serving(SLACK_ALLOW=f"*,{shared}"):
        chat = await slack.mention("add it up", channel=shared)
        [card] = await until(lambda: bot.cards(chat))
        await slack.click(card, "Stop", user=slack.outsider)
        gate.set()
        await bot.settled()
        assert "add it up" in await bot.answer(chat)
