"""Reading channels for the agent, and who may be told of which."""

from dataclasses import replace

import pytest

from adapters.slack import directory
from core.adapter import GiveUp
from tests.adapters.archive import read, texts
from tests.emulators.slack.workspace import User

DAY = 86_400


def say(slack, channel, text, user=None, **fields):
    return slack.store(slack.channels[channel], user or slack.user, text, **fields)


def room(slack, kind, *members, **options):
    """With those people and the bot in it, and one message."""
    channel = slack.add_channel(kind, absent=set(slack.users) - {*members, slack.bot}, **options)
    say(slack, channel, "news")
    return channel


async def test_a_period_has_its_replies_to_earlier_threads_with_names_and_permalinks(slack, adapter):
    here, slack.page_size, slack.clock_offset = slack.add_channel(), 2, -60 * DAY
    ancient = say(slack, here, "ancient")
    slack.clock_offset = -10 * DAY
    old, quiet = say(slack, here, "old question"), say(slack, here, "quiet")
    say(slack, here, "old reply", thread=old.ts)
    say(slack, here, "quiet reply", thread=quiet.ts)
    slack.clock_offset = -DAY
    reply = say(slack, here, f"ask <@{slack.colleague}>", thread=old.ts)
    say(slack, here, "to all", thread=ancient.ts, subtype="thread_broadcast")
    say(slack, here, "joined", subtype="channel_join")
    say(slack, here, "", slack.webhook, layout={"attachments": [{"title": "Disk full"}]})
    say(slack, here, "on it", slack.bot)
    slack.clock_offset = 0
    say(slack, here, "too late", thread=old.ts)
    found = await read(adapter, here, slack.user, since=slack.now() - 2 * DAY, until=slack.now() - 60)
    assert texts(found) == ["ancient", "old question", "ask @colleague", "to all", "Disk full", "on it"]
    assert [each.sender.name for each in found[3:]] == ["analyst", "alertmanager", "hartline"]
    assert (found[1].link, found[2].link) == (old.permalink, f"{reply.permalink}?thread_ts={old.ts}&cid={here}")
    assert quiet.ts not in [call["ts"] for call in slack.api.calls_to("conversations.replies")]


async def test_a_link_brings_its_whole_thread_and_a_bad_one_is_explained(slack, adapter):
    root = say(slack, here := slack.add_channel(), "root")
    reply = say(slack, here, "reply", thread=root.ts)
    for link in (root.permalink, reply.permalink, f"<{reply.permalink}?thread_ts={root.ts}&cid={here}>"):
        assert texts(await read(adapter, here, slack.user, link=link)) == ["root", "reply"]
    for link, words in [("https://example.com/", "not a link to a Slack"), (f"{root.permalink[:-7]}x", "not a link")]:
        with pytest.raises(GiveUp, match=words):
            await read(adapter, here, slack.user, link=link)
    await slack.remove(reply)
    with pytest.raises(GiveUp, match="no such message"):
        await read(adapter, here, slack.user, link=reply.permalink)


async def test_another_channel_is_read_only_if_all_who_see_the_answer_may_read_it(slack, adapter):
    me, colleague, outsider, guest = slack.user, slack.colleague, slack.outsider, slack.stranger
    slack.users[guest] = replace(slack.users[guest], is_guest=True)
    places = {
        "public": room(slack, "public_channel", me, colleague),
        "public with a guest": room(slack, "public_channel", me, guest),
        "ours": room(slack, "private_channel", me, colleague),
        "mine": room(slack, "private_channel", me),
        "shared": room(slack, "private_channel", me, outsider, shared=True),
        "group": room(slack, "mpim", me, colleague),
        "my direct": slack.direct_chat().channel,
        "the guest's direct": slack.direct_chat(guest).channel,
        "the outsider's direct": slack.direct_chat(outsider).channel,
    }
    public, askers = ["public", "public with a guest"], {"the guest's direct": guest, "the outsider's direct": outsider}
    allowed = {}
    for name, here in places.items():
        slack.renew_rates()
        asker = askers.get(name, me)
        allowed[name] = [
            each for each, id in places.items() if await read(adapter, here, asker, channel=id) is not None
        ]
    assert allowed == {
        "public": public,
        "public with a guest": ["public with a guest"],
        "ours": [*public, "ours"],
        "mine": [*public, "ours", "mine", "shared"],
        "shared": ["shared"],
        "group": [*public, "ours", "group"],
        "my direct": [*public, "ours", "mine", "shared", "my direct"],
        "the guest's direct": ["public with a guest", "the guest's direct"],
        "the outsider's direct": ["the outsider's direct"],
    }
    link = say(slack, places["mine"], "secret").permalink
    assert await read(adapter, places["ours"], me, link=link) is None
    assert await read(adapter, places["mine"], me, colleague, channel=places["shared"]) is None


async def test_a_crowd_is_checked_by_one_list_and_one_too_long_to_check_is_refused(slack, adapter, monkeypatch):
    slack.users |= {f"U0CROWD{n}": User(f"U0CROWD{n}", f"person {n}") for n in range(300)}
    here = room(slack, "public_channel", *(id for id in slack.users if "CROWD" in id), slack.user)
    room(slack, "public_channel", slack.user, name="ops")
    assert texts(await read(adapter, here, slack.user, channel="#Ops")) == ["news"]
    assert not slack.api.calls_to("users.info")
    with monkeypatch.context() as patch:
        patch.setattr(directory, "MOST_PAGES", 1)
        assert await read(adapter, here, slack.user, channel="#ops") is None
    slack.users["U0CROWD299"] = User("U0CROWD299", "guest", is_guest=True)
    assert await read(adapter, here, slack.user, channel="#ops") is None


async def test_a_missing_scope_is_named(slack, adapter):
    slack.scopes.remove("groups:history")
    with pytest.raises(GiveUp, match="lacks groups:history"):
        await read(adapter, room(slack, "private_channel", slack.user), slack.user)
