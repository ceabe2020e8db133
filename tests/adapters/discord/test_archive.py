"""Reading channels for the agent, and who may be told of which."""

from itertools import combinations
from random import Random

import discord
import pytest

from adapters.discord.audience import Audiences, may_read
from core.adapter import GiveUp
from tests.adapters.archive import read, texts
from tests.emulators.discord.world import PRIVATE_THREAD, TEXT, THREAD, Permission
from tests.platforms import receiving, standing_by

DAY = 86_400
VIEW, HISTORY, NONE = Permission.VIEW_CHANNEL, Permission.READ_MESSAGE_HISTORY, Permission(0)


def room(emulator, name, *overwrites, kind=TEXT, **fields):
    channel = emulator.world.add_channel(kind, name, overwrites=list(overwrites), **fields)
    emulator.world.add_message(channel, emulator.user, f"news of {name}")
    return channel


def link(emulator, message):
    return f"https://discord.com/channels/{emulator.world.guild}/{message.channel.id}/{message.id}"


async def test_a_period_has_the_replies_in_earlier_and_archived_threads_but_not_private_ones(emulator, inbox):
    world, me = emulator.world, emulator.user
    here = room(emulator, "ops")
    old = world.add_message(here, me, "old question")
    thread = world.add_channel(THREAD, "asked", id=old.id, parent=here, owner=me, archived=True)
    world.add_message(thread, me, "old reply")
    emulator.pass_time(10 * DAY)
    reply = world.add_message(thread, me, f"ask <@{emulator.colleague}>")
    room(emulator, "apart", kind=PRIVATE_THREAD, parent=here, owner=me)
    for number in range(120):
        last = world.add_message(here, emulator.other_bot if number else world.bot, f"line {number}")
    since = world.now() - DAY
    emulator.pass_time(DAY)
    world.add_message(thread, me, "too late")
    async with receiving(emulator, inbox) as adapter:
        found = await read(adapter, here.id, me, since=since, until=world.now() - 60)
        whole = await read(adapter, here.id, me, link=link(emulator, reply))
        assert await read(adapter, here.id, me, link=link(emulator, old)) == whole
        assert await read(adapter, here.id, me, inside=thread.id, thread=True) == whole
        assert texts(await read(adapter, here.id, me, link=link(emulator, last))) == ["line 119"]
    assert texts(found) == ["[Thread: asked]\nold question", "ask @colleague", *(f"line {n}" for n in range(120))]
    assert [each.link for each in found[:2]] == [link(emulator, old), link(emulator, reply)]
    assert texts(whole)[1:] == ["old reply", "ask @colleague", "too late"]


async def test_a_forum_is_read_as_its_posts(emulator, adapter):
    post = await emulator.forum_post("Disk full", "It is at 99%")
    await emulator.follow_up(post, "Cleared")
    found = await read(adapter, emulator.new_channel(), emulator.user, channel="#forum")
    assert texts(found) == ["[Thread: Disk full]\nIt is at 99%", "Cleared"]


@pytest.mark.parametrize("replica", [receiving, standing_by])
async def test_another_channel_is_read_only_if_all_who_see_the_answer_may_read_it(
    emulator, inbox, replica, monkeypatch
):
    monkeypatch.setattr(emulator, "over_rate", lambda *_: 0)
    monkeypatch.setattr(emulator.http, "_count", lambda *_: None)
    world, me, colleague = emulator.world, emulator.user, emulator.colleague
    world.on_call.add(me)
    closed = (world.guild, 0, NONE, VIEW), (world.bot, 1, VIEW, NONE)
    public = room(emulator, "public")
    places = {
        "public": public,
        "on call": room(emulator, "on-call", *closed, (world.team_role, 0, VIEW, NONE)),
        "mine": room(emulator, "mine", *closed, (me, 1, VIEW, NONE)),
        "not the colleague": room(emulator, "surprise", (colleague, 1, NONE, VIEW)),
        "my thread": room(emulator, "apart", kind=PRIVATE_THREAD, parent=public, owner=me),
        "my direct": world.channels[emulator.direct_channel()],
        "their direct": world.channels[emulator.direct_channel(colleague)],
    }
    allowed = {}
    async with replica(emulator, inbox) as adapter:
        for name, place in places.items():
            asker, inside = colleague if name == "their direct" else me, place.id if place.parent else ""
            here = (place.parent or place).id
            found = {
                each: await read(adapter, here, asker, inside=inside, channel=it.id) for each, it in places.items()
            }
            allowed[name] = [each for each in found if found[each] is not None]
        assert await read(adapter, public.id, me, channel="#mine") is None
        assert await read(adapter, public.id, me, link=link(emulator, *places["my thread"].messages.values())) is None
        assert await read(adapter, public.id, me, channel="9" * 18) is None
    assert allowed == {
        "public": ["public"],
        "on call": ["public", "on call", "not the colleague"],
        "mine": ["public", "on call", "mine", "not the colleague"],
        "not the colleague": ["public", "not the colleague"],
        "my thread": ["public", "my thread"],
        "my direct": ["public", "on call", "mine", "not the colleague", "my thread", "my direct"],
        "their direct": ["public", "their direct"],
    }


async def test_the_verdict_on_roles_is_that_of_trying_every_set_of_them():
    state, random, verdicts = discord.Client(intents=discord.Intents.none())._connection, Random(1), set()
    roles, bits = [11, 12, 13, 14], [NONE, NONE, VIEW, HISTORY, VIEW | HISTORY]

    def member(id, held):
        return {"user": {"id": id, "username": "", "discriminator": "0", "avatar": None}, "roles": held, "flags": 0}

    def channel(id):
        changes = [(role, random.choice(bits), random.choice(bits)) for role in (1, *roles) if random.random() < 0.4]
        overwrites = [{"id": role, "type": 0, "allow": yes, "deny": no & ~yes} for role, yes, no in changes]
        return {"id": id, "type": TEXT, "name": "", "position": 0, "permission_overwrites": overwrites}

    def server(id):
        listed = [{"id": role, "name": "", "permissions": random.choice(bits)} for role in (id, *roles)]
        data = {"id": id, "roles": listed, "channels": [channel(2), channel(3)], "members": [member(9, [])]}
        return discord.Guild(data=data, state=state)

    state.user = discord.ClientUser(state=state, data=member(9, [])["user"])
    for _ in range(300):
        here, there = (guild := server(1)).channels
        sets = (held for size in range(len(roles) + 1) for held in combinations(roles, size))
        people = [discord.Member(data=member(8, held), guild=guild, state=state) for held in sets]
        is_safe = all(may_read(there, each) for each in people if here.permissions_for(each).view_channel)
        assert await Audiences(None, None).covers(here, there) == is_safe
        assert not await Audiences(None, None).covers(here, server(4).channels[0])
        verdicts.add(is_safe)
    assert verdicts == {True, False}


async def test_a_missing_permission_or_intent_is_named(emulator, inbox):
    blind, forgetful = (
        room(emulator, "blind", denied=HISTORY),
        room(emulator, "live", (emulator.stranger, 1, NONE, HISTORY)),
    )
    async with standing_by(emulator, inbox) as adapter:
        with pytest.raises(GiveUp, match="Give it View Channel and Read Message History"):
            await read(adapter, blind.id, emulator.user)
        with pytest.raises(GiveUp, match="Some who can see this channel may lack Read Message History"):
            await read(adapter, forgetful.id, emulator.user)
    emulator.world.message_content = False
    async with standing_by(emulator, inbox) as adapter:
        with pytest.raises(GiveUp, match="Message Content Intent is off"):
            await read(adapter, emulator.new_channel(), emulator.user)
