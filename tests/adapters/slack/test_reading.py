"""What people and other bots send."""

from dataclasses import replace

import pytest

from adapters.slack.settings import ID
from core.adapter import GiveUp
from core.messages import Quote, Sender
from tests.adapters.steps import answer, download, texts
from tests.emulators.base import Chat, until
from tests.emulators.slack.workspace import User
from tests.platforms import receiving


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


async def settled(slack):
    await until(lambda: not slack.sockets.unacknowledged)


async def test_a_forward_and_a_linked_message_are_quotes(slack, adapter, inbox):
    await slack.forward(f"{slack.tag(slack.stranger)} says 1 < 2", files={"a.csv": b"1"})
    await slack.quote("sales fell", "true?")
    forward, link = await inbox.received(2)
    [quote] = forward.quotes
    assert (forward.text, forward.to_others) == ("", False)
    assert (quote.kind, quote.author, quote.text) == ("forward", "colleague", "@stranger says 1 < 2")
    assert await download(adapter, quote.attachments[0]) == b"1"
    assert link.quotes == (Quote("reply", "colleague", "sales fell"),)
    assert link.text.startswith("true? https://")


async def test_a_mention_inside_a_forward_addresses_nobody(slack, adapter, inbox, question):
    await slack.write(slack.add_channel(), "look", attachments=[slack.newest.as_attachment(is_share=True)])
    await settled(slack)
    assert set(inbox.offered) == {question}


async def test_every_id_gets_its_name(slack, adapter, inbox):
    people = {f"U0P{number}": User(f"U0P{number}", f"p&lt;{number}") for number in range(12)}
    slack.users |= people
    public, private = slack.add_channel(name="sales", member=False), slack.add_channel("private_channel", name="deal")
    tags = " ".join(f"<@{person}>" for person in people)
    await slack.write(private, f"<@{slack.bot}> {tags} <#{public}|> <#{private}> <!subteam^S0ONCALL> <@U0GONE>")
    [message] = await inbox.received(1)
    names = " ".join(f"@{person.name}" for person in people.values())
    assert message.text == f"{names} #sales #private-channel-{private} @oncall @U0GONE"


async def test_a_message_says_whom_it_is_for_and_where_it_stands(slack, adapter, inbox):
    chat = await slack.mention("start")
    for text in ("plain <#C1|a>", f"<@{slack.colleague}> you?", "<!subteam^S1|@team>", "<!here>"):
        await slack.write(chat.channel, text, thread=chat.thread)
    await slack.follow_up(chat, "you", mention=True, broadcast=True)
    messages = await inbox.received(6)
    assert [message.to_others for message in messages] == [False, False, True, True, True, False]
    assert [message.addressed for message in messages] == [True, False, False, False, False, True]
    assert [message.midway for message in messages] == [False, *[True] * 5]


async def test_only_a_recorded_clip_is_a_voice_note(slack, adapter, inbox):
    await slack.voice(b"clip")
    await slack.direct("", files={"song.m4a": b"song"})
    assert [message.attachments[0].voice for message in await inbox.received(2)] == [True, False]


async def test_edits_are_handed_over_and_unfurls_are_not(slack, adapter, inbox, question):
    await slack.unfurl_last("https://example.com", "Example")
    await slack.edit_last("add it up by month")
    await slack.edit_last("never mind", mention=False)
    await slack.chatter("lunch?")
    await slack.edit_last("dinner?")
    await adapter.edit(answer(question, "b"), await adapter.send(answer(question, "a")))
    await settled(slack)
    assert [(edit.text, edit.addressed) for edit in inbox.revised] == [
        ("add it up by month", True),
        ("never mind", False),
    ]
    assert {(edit.key, edit.sent_at) for edit in inbox.revised} == {(question.key, question.sent_at)}


@pytest.mark.parametrize("answered", [False, True])
async def test_a_deletion_is_handed_over_also_when_it_leaves_a_tombstone(slack, adapter, inbox, question, answered):
    await adapter.delete(reply := answer(question), await adapter.send(reply))
    if answered:
        await adapter.send(answer(question))
    await slack.delete_last()
    await settled(slack)
    assert (inbox.withdrawn, inbox.revised) == ([question.key], [])


@pytest.mark.parametrize("live", [True, False])
async def test_a_paste_that_the_client_cut_is_one_conversation(slack, inbox, live):
    async def write():
        chat = await slack.paste("a" * 4000 + "b" * 4000 + "c" * 900)
        await slack.write(chat.channel, "that is long", user=slack.colleague)
        slack.clock_offset += 5
        await slack.write(chat.channel, "lunch?")
        await slack.mention("short", channel=chat.channel)
        await slack.write(chat.channel, "anyone?")
        await slack.mention("last", channel=chat.channel)

    if not live:
        async with receiving(slack, inbox):
            pass
        await until(lambda: not slack.connections)
        await write()
    async with receiving(slack, inbox):
        if live:
            await write()
        messages = await inbox.received(5)
    assert texts(messages) == ["a" * 4000, "b" * 4000, "c" * 900, "short", "last"]
    assert [message.linger > 0 for message in messages] == [True, True, False, False, False]
    assert {(piece.conversation, piece.addressed) for piece in messages[:3]} == {(messages[0].conversation, True)}


@pytest.mark.parametrize(("bot", "name"), [("other_bot", "deploybot"), ("webhook", "alertmanager")])
async def test_another_bot_is_handed_over_with_all_its_words(slack, adapter, inbox, bot, name):
    link = {"type": "link", "url": "https://a.test/log", "text": "log"}
    rich = {"type": "rich_text_section", "elements": [{"type": "text", "text": "p99 < 2 "}, link]}
    buttons = [
        {"type": "button", "text": {"type": "plain_text", "text": "Mute"}},
        {"type": "button", "text": {"type": "plain_text", "text": "Graph"}, "url": "https://a.test/graph"},
    ]
    blocks = [
        {"type": "header", "text": {"type": "plain_text", "text": "Disk full"}},
        {"type": "section", "text": mrkdwn(f"<@{slack.bot}> look"), "fields": [mrkdwn("*Host* db1")]},
        {"type": "context", "elements": [mrkdwn("since"), mrkdwn("09:00")]},
        {"type": "rich_text", "elements": [rich]},
        {"type": "table", "rows": [[{"type": "raw_text", "text": cell} for cell in ("/var", "99%")]]},
        {"type": "actions", "elements": buttons},
    ]
    attachments = [
        {
            "title": "Runbook",
            "title_link": "https://a.test",
            "text": "Free space",
            "fields": [{"title": "Left", "value": 0}],
        },
        {"fallback": "Only a fallback"},
    ]
    await slack.write(
        slack.add_channel(), "Disk full", user=getattr(slack, bot), blocks=blocks, attachments=attachments
    )
    [message] = await until(lambda: inbox.offered)
    assert (message.sender, message.addressed) == (Sender(getattr(slack, bot), name, is_bot=True), True)
    assert ID.fullmatch(message.sender.id)
    assert message.text.splitlines() == [
        *("Disk full", "look", "*Host* db1", "since 09:00", "p99 < 2 log (https://a.test/log)", "/var | 99%"),
        *("Graph (https://a.test/graph)", "Runbook (https://a.test)", "Free space", "Left: 0", "Only a fallback"),
    ]


async def test_the_earlier_thread_is_its_root_and_the_newest_of_others_words(slack, adapter, inbox):
    slack.page_size = 3
    chat = await slack.alert("Disk full", "db1 < 1 GB")
    for number in range(4):
        await slack.follow_up(chat, f"talk {number}", user=slack.stranger, files={f"{number}.log": b"log"})
    await settled(slack)
    live = inbox.offered[-1]
    await adapter.send(answer(live))
    await slack.follow_up(chat, "why?", mention=True)
    await slack.follow_up(chat, "later")
    asked = (await inbox.received(2))[0]
    alert, *talk = await adapter.earlier(asked.conversation, asked.message_id, 3)
    assert (alert.text, alert.sender.name, alert.sender.is_bot) == ("Disk full\nDetail: db1 < 1 GB", "deploybot", True)
    # History does not say whether the channel is shared.
    assert (texts(talk), talk[-1]) == (["talk 2", "talk 3"], replace(live, readers=None))
    assert await download(adapter, talk[0].attachments[0]) == b"log"

    slack.scopes.remove("channels:history")
    with pytest.raises(GiveUp, match="lacks channels:history"):
        await adapter.earlier(asked.conversation, asked.message_id, 3)


async def test_a_dm_has_an_earlier_thread_only_inside_one(slack, adapter, inbox):
    chat = await slack.direct("one")
    await slack.follow_up(Chat(chat.channel, slack.newest.ts), "two")
    one, two = await inbox.received(2)
    assert await adapter.earlier(one.conversation, one.message_id, 5) == []
    assert texts(await adapter.earlier(two.conversation, two.message_id, 5)) == ["one"]


async def test_a_crowd_of_ids_costs_a_bounded_number_of_lookups(slack, adapter, inbox):
    chat = await slack.direct("hello")
    await slack.write(chat.channel, " ".join(f"<@U9{number}>" for number in range(150)))
    _, crowd = await inbox.received(2)
    assert (crowd.sender.name, crowd.text.count("@"), slack.rate_limited) == ("analyst", 150, [])


async def test_slacks_own_notices_are_not_a_persons_requests(slack, adapter, inbox):
    for system in ("USLACKBOT", "USLACK"):
        slack.users[system] = User(system, "slack")
        await slack.direct("You have been removed from #sales", user=system)
    await until(lambda: len(inbox.offered) == 2)
    assert [message.sender.is_bot for message in inbox.offered] == [True, True]
