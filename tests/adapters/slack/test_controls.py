"""Cards, buttons, slash commands and signs of life."""

import asyncio
from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from core.adapter import COMMANDS, OutcomeUnknown, Repost, RetryAfter
from core.cards import Card, Todo
from core.messages import Button, Click, Conversation, Sender
from tests.adapters.steps import answer, texts
from tests.emulators.base import Chat, until
from tests.emulators.slack.installation import MANIFEST
from tests.emulators.slack.workspace import OUTSIDE_TEAM
from tests.platforms import receiving

STOP = (Button("Stop", "stop:1", danger=True),)
CHOICES = (Button("Net", "pick:0"), Button("Gross <& tax>", "pick:1"))
HOSTILE = "<!channel> <@U0ANALYST> @here *a* &amp; https://evil.test/?s=1 <https://evil.test|x>"


async def test_a_card_is_text_that_neither_pings_nor_unfurls_in_any_state(slack, adapter, question):
    states = [Card("working", 4, (HOSTILE,), 1), Card("working", 8, (HOSTILE,), 2, (Todo(HOSTILE),))]
    message_id = await adapter.send(card := answer(question, states[0], buttons=STOP))
    await adapter.edit(replace(card, part=states[1]), message_id)
    [post] = slack.posts
    assert post.buttons == ["Stop"]
    states.append(Card("stopped", 9, stopped_by=HOSTILE))
    await adapter.edit(replace(card, part=states[2], buttons=()), message_id)
    assert [*post.earlier, post.text] == ["\n".join([state.headline, *state.lines]) for state in states]
    assert (post.buttons, post.pings, post.previews) == ([], [], [])


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("words", [3, 700])
async def test_a_question_with_a_link_loses_its_buttons_in_place(slack, adapter, question, words, plain):
    [text] = adapter.render("**Which** of [these](https://example.com/a)? " + "word " * words)
    message_id = await adapter.send(asking := answer(question, text, buttons=CHOICES, plain=plain))
    [post] = slack.posts
    assert post.buttons == ["Net", "Gross <& tax>"]
    assert await adapter.find(asking) == message_id
    await adapter.edit(replace(asking, buttons=()), message_id)
    assert post.text == ("Which of these (https://example.com/a)? " + "word " * words).strip()
    assert (post.buttons, post.previews) == ([], [])


async def test_no_other_text_is_edited_into_one_with_a_link(slack, adapter, question):
    message_id = await adapter.send(answer(question, "soon"))
    with pytest.raises(Repost):
        await adapter.edit(answer(question, adapter.render("`https://example.com`")[0]), message_id)
    assert slack.posts[0].text == "soon"


async def test_a_click_is_committed_then_acknowledged_and_answered_to_the_clicker_alone(
    slack, adapter, inbox, question
):
    await adapter.send(answer(question, "Which?", buttons=CHOICES))
    [post], database = slack.posts, asyncio.Event()

    async def slowly(click):
        inbox.clicks.append(click)
        await database.wait()
        return HOSTILE

    inbox.click = slowly
    clicking = asyncio.create_task(slack.click(post, "Gross <& tax>", user=slack.outsider))
    await until(lambda: inbox.clicks)
    assert "interactive" in [envelope["type"] for envelope in slack.sockets.unacknowledged]
    database.set()
    assert await clicking == HOSTILE
    assert inbox.clicks == [Click("pick:1", Sender(slack.outsider, "partner", is_outsider=True), (OUTSIDE_TEAM,))]
    [(_, told)] = slack.interactions.whispers
    assert (told.chat, told.pings, told.previews, slack.posts) == (post.chat, [], [], [post])


async def test_a_reply_to_a_click_that_hangs_holds_up_nothing(slack, adapter, inbox, question):
    await adapter.send(answer(question, Card("working", 4), buttons=STOP))
    stuck = slack.inject("whisper", "hang_before")
    first = asyncio.create_task(slack.click(slack.posts[0], "Stop", user=slack.colleague))
    await until(lambda: stuck.hits)
    assert await slack.click(slack.posts[0], "Stop") == "Noted."
    first.cancel()


async def test_commands_arrive_as_text(slack, adapter, inbox):
    chat = Chat(slack.add_channel())
    given = [*((name, "") for name in COMMANDS), ("FILES", "a  & b.csv"), ("", ""), ("dance", "now")]
    for name, argument in given:
        await slack.command(chat, name, argument)
    assert texts(inbox.messages) == [*(f"/{name}" for name in COMMANDS), "/files a  & b.csv", "/help", "/help"]
    command = inbox.messages[0]
    assert command.origin == command.conversation == Conversation("slack", slack.team, chat.channel)
    assert (command.sender, command.places) == (
        Sender(slack.user, "analyst"),
        (chat.channel, f"{slack.team}-members", slack.team),
    )
    assert all(name in MANIFEST["features"]["slash_commands"][0]["usage_hint"] for name in COMMANDS)


async def test_a_command_in_a_dm_is_in_its_conversation_and_the_answer_to_a_request_in_it_stays_there(
    slack, adapter, inbox
):
    chat = await slack.direct("hello")
    await slack.command(chat, "status")
    await slack.command(chat, "new", "add it up")
    await slack.command(chat, "weekly-report", "for May")
    await slack.command(chat, "stauts")
    hello, *commands = await inbox.received(5)
    assert texts(commands) == ["/status", "/new add it up", "/weekly-report for May", "/help"]
    for command in commands:
        assert (command.conversation, command.origin) == (hello.conversation, None)
        await adapter.signal(command.conversation, command.message_id, first=True)
        await adapter.send(answer(command))
    assert [post.private for post in slack.posts_in(chat)] == [True, False, False, True]


async def test_a_reply_is_private_even_where_the_bot_is_no_member_and_its_address_is_not_kept(slack, adapter, inbox):
    with capture_logs() as logs:
        chat = await slack.command(Chat(slack.add_channel(member=False)), "help")
        await adapter.send(answer(inbox.messages[0], adapter.render("**See** https://example.com <!here>")[0]))
    [post], [secret] = slack.posts_in(chat), slack.interactions.responders
    assert (post.text, post.private, post.pings, post.previews) == ("See https://example.com <!here>", True, [], [])
    assert secret not in repr((inbox.messages, inbox.notes, logs))


@pytest.mark.parametrize("cause", ["expired", "used up", "unavailable", "restart"])
async def test_a_reply_that_cannot_be_private_is_posted(slack, inbox, cause):
    async with receiving(slack, inbox) as adapter:
        chat = await slack.command(Chat(slack.add_channel()), "help")
        [command] = inbox.messages
        slack.clock_offset += 1801 * (cause == "expired")
        slack.inject("respond", "unavailable", times=cause == "unavailable")
        for _ in range(5 * (cause == "used up")):
            await adapter.send(answer(command))
        if cause != "restart":
            await adapter.send(answer(command, "last"))
    if cause == "restart":
        async with receiving(slack, inbox) as adapter:
            await adapter.send(answer(command, "last"))
    assert [post.text for post in slack.posts_in(chat) if not post.private] == ["last"]


async def test_a_private_reply_waits_out_a_rate_and_is_never_declared_missing(slack, adapter, inbox):
    await slack.command(Chat(slack.add_channel()), "help")
    slack.inject("respond", "rate_limit", seconds=7)
    slack.inject("respond", "drop")
    with pytest.raises(RetryAfter):
        await adapter.send(reply := answer(inbox.messages[0]))
    for call in (adapter.send, adapter.find):
        with pytest.raises(OutcomeUnknown):
            await call(reply)
    assert [post.private for post in slack.posts] == [True]


async def test_a_reply_goes_to_no_other_server(slack, adapter, inbox, elsewhere):
    slack.interactions.response_host = elsewhere.url
    await slack.command(Chat(slack.add_channel()), "help")
    await adapter.send(answer(inbox.messages[0]))
    assert (elsewhere.visits, texts(slack.posts)) == (0, ["Done."])


@pytest.mark.parametrize(("how", "kind", "renewed"), [("mention", "status", True), ("direct", "reaction", False)])
async def test_a_sign_of_life_comes_and_goes(slack, adapter, inbox, how, kind, renewed):
    chat = await getattr(slack, how)("hello")
    [message] = await inbox.received(1)
    for _ in range(2):
        seconds = await adapter.signal(message.conversation, message.message_id, first=True)
    assert seconds < 120 if renewed else seconds is None
    assert [(sign.chat, sign.kind) for sign in slack.signs if sign.lasting] == [(chat, kind)]
    for _ in range(2):
        await adapter.unsignal(message.conversation, message.message_id)
    assert not any(sign.lasting for sign in slack.signs)


async def test_once_the_status_line_is_retired_a_thread_gets_a_reaction(slack, adapter, question):
    slack.api.withdrawn.add("assistant.threads.setStatus")
    assert await adapter.signal(question.conversation, question.message_id, first=True) is None
    assert [(sign.kind, sign.lasting) for sign in slack.signs] == [("reaction", True)]
    await adapter.unsignal(question.conversation, question.message_id)
    assert not slack.signs[0].lasting


async def test_an_app_without_the_newer_scopes_works_without_them(slack, inbox):
    slack.scopes -= {"commands", "reactions:write", "usergroups:read"}
    with capture_logs() as logs:
        async with receiving(slack, inbox) as adapter:
            chat = await slack.direct("hello")
            await slack.write(chat.channel, "ask <!subteam^S0ONCALL>")
            for message in await inbox.received(2):
                await adapter.signal(message.conversation, message.message_id, first=True)
    assert (texts(inbox.messages), slack.signs) == (["hello", "ask @S0ONCALL"], [])
    [warning] = [entry for entry in logs if entry["log_level"] == "warning"]
    assert warning["missing"] == ["commands", "reactions:write", "usergroups:read"]


@pytest.mark.parametrize("kind", ["forbidden", "firewall"])
async def test_a_thread_whose_status_line_is_refused_gets_a_reaction_that_goes_again(slack, adapter, question, kind):
    slack.inject("signal", kind)
    await adapter.signal(question.conversation, question.message_id, first=True)
    assert [(sign.kind, sign.lasting) for sign in slack.signs] == [("reaction", True)]
    await adapter.unsignal(question.conversation, question.message_id)
    assert not slack.signs[0].lasting


async def test_a_question_whose_blocks_are_refused_even_plain_is_asked_in_words(slack, adapter, question):
    slack.inject("post", "bad_markup")
    await adapter.send(answer(question, "Which?", buttons=CHOICES, plain=True))
    assert [(post.text, post.buttons) for post in slack.posts] == [("Which?\n• Net\n• Gross <& tax>", [])]


async def test_a_click_with_a_bare_container_and_user_is_placed_by_its_other_fields(slack, adapter, inbox, question):
    await adapter.send(answer(question, "Which?", buttons=CHOICES))
    [post] = slack.posts
    click = {
        "type": "block_actions",
        "user": {"id": slack.user},
        "team": {"id": slack.team},
        "channel": {"id": post.chat.channel},
        "container": {"type": "message", "message_ts": post.id},
        "message": {"ts": post.id, "thread_ts": post.chat.thread},
        "actions": [{"type": "button", "action_id": "button0", "block_id": "b1", "value": "pick:0"}],
    }
    await slack.sockets.ask("interactive", click)
    [(_, told)] = await until(lambda: slack.interactions.whispers)
    assert (inbox.clicks[0].places, told.chat) == ((post.chat.channel, f"{slack.team}-members", slack.team), post.chat)


async def test_a_click_goes_ahead_of_the_messages_that_wait(slack, adapter, inbox, question, monkeypatch):
    await adapter.send(answer(question, Card("working", 4), buttons=STOP))
    accept, clicks_before = inbox.accept, []

    async def slowly(message):
        await asyncio.sleep(0.1)
        clicks_before.append(len(inbox.clicks))
        return await accept(message)

    monkeypatch.setattr(inbox, "accept", slowly)
    for _ in range(6):
        await slack.direct("more")
    await slack.click(slack.posts[0], "Stop")
    await inbox.received(7)
    assert clicks_before[-1] == 1
