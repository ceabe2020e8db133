import random
from dataclasses import replace

import pytest

from adapters.slack.inert import inert_markdown
from core.adapter import OutcomeUnknown, Repost, RetryAfter, StreamEnded
from core.messages import Button, Preview
from tests.adapters.steps import answer, die_during, texts
from tests.emulators.base import Chat, until
from tests.emulators.slack.display import markdown_look
from tests.platforms import receiving

PIECES = [
    *("https://evil.test/s", "HTTP://", "http", "s:", "//evil.test", "www", ".evil.test", "\\", "/", "&#104;ttp", "&"),
    *("[", "![", "](", "]", "(", ")", "]: ", "<", ">", "&lt;", "!here", "!channel", "@", "here", "U0ANALYST", "|"),
    *("[a b](https://evil.test)", "<!here>", "<@U1>", "**", "*", "`", "```", "a", " ", " ", " ", "\n", "\n\n", "🙂"),
]


def preview(to, markdown):
    return answer(to, Preview(markdown, to.sender.id))


def test_whatever_is_streamed_only_grows_and_neither_pings_nor_unfurls():
    rng = random.Random(7)
    for _ in range(400):
        markdown, shown = "".join(rng.choices(PIECES, k=25)), ""
        for end in [*(index for index, char in enumerate(markdown) if char.isspace()), len(markdown)]:
            before, shown = shown, inert_markdown(markdown[:end])
            assert shown.startswith(before), markdown
            look = markdown_look(shown)
            assert (look.shown.pings, look.shown.fetchable) == ((), ()), markdown


async def test_an_answer_grows_and_ends_as_if_it_had_been_sent(slack, adapter, question):
    states = ["**Sales**", "**Sales** rose, see [the", "**Sales** rose, see [the notes](https://a.test) <!here>"]
    message_id = None
    for state in states:
        message_id = await adapter.stream(preview(question, state), message_id)
    assert texts(slack.streamed) == ["Sales", "Sales rose, see", "Sales rose, see the notes <!here>"]

    final = answer(question, adapter.render("**Sales** rose <!here>\n\n- by `2 * 3`")[0])
    await adapter.close(final, message_id)
    await adapter.edit(final, message_id)
    assert await adapter.find(final) == message_id
    await adapter.send(final)
    streamed, sent = slack.posts
    assert replace(streamed, id=sent.id, earlier=[]) == sent
    assert (sent.pings, sent.previews) == ([], [])


@pytest.mark.parametrize(
    ("markdown", "buttons"),
    [("See [it](https://a.test)", ()), ("| a | b |\n|-|-|\n| 1 | 2 |", ()), ("Which?", (Button("This", "0"),))],
)
async def test_a_preview_that_cannot_become_the_answer_is_replaced(slack, adapter, question, markdown, buttons):
    message_id = await adapter.stream(preview(question, "See"), None)
    final = answer(question, adapter.render(markdown)[0], buttons=buttons)
    await adapter.close(final, message_id)
    with pytest.raises(Repost):
        await adapter.edit(final, message_id)
    for _ in range(2):
        await adapter.delete(final, message_id)
    assert slack.posts == []


async def test_an_expired_stream_goes_on_by_edits(slack, adapter, question):
    message_id = await adapter.stream(preview(question, "one"), None)
    slack.expire_streams()
    with pytest.raises(StreamEnded):
        await adapter.stream(later := preview(question, "one **two** https://a.test <!here>"), message_id)
    await adapter.edit(later, message_id)
    await adapter.close(later, message_id)
    [post] = slack.posts
    assert (post.text, post.pings, post.previews) == ("one two https://a.test <!here>", [], [])
    assert not slack.api.calls_to("chat.stopStream")


async def test_a_new_process_finds_a_stream_and_ends_it(slack, inbox, csv):
    async with receiving(slack, inbox) as adapter:
        await slack.mention("hello")
        [question] = await inbox.received(1)
        start = preview(question, "one")
        for part in ("earlier", csv):
            await adapter.send(answer(question, part))
        await until(lambda: len(slack.posts) == 2)
        assert await adapter.find(start) is None
        await die_during(adapter.stream(start, None), slack.inject("stream", "hang_after"))
    async with receiving(slack, inbox) as adapter:
        post = slack.posts[2]
        assert (await adapter.find(start), post.streaming) == (post.id, True)
        assert await adapter.find(answer(question)) is None
        with pytest.raises(StreamEnded):
            await adapter.stream(later := preview(question, "one two"), post.id)
        await adapter.edit(later, post.id)
    assert (post.text, post.streaming) == ("one two", False)


async def test_a_start_that_may_be_on_its_way_is_not_declared_missing(slack, adapter, question):
    slack.inject("stream", "drop")
    with pytest.raises(OutcomeUnknown):
        await adapter.stream(start := preview(question, "one"), None)
    slack.delete(slack.posts[0])
    with pytest.raises(RetryAfter):
        await adapter.find(start)


@pytest.mark.parametrize(("kind", "shown"), [("drop", "one two"), ("bad_markup", "one"), ("forbidden", "one")])
async def test_an_append_that_fails_or_may_have_arrived_is_not_repeated(slack, adapter, question, kind, shown):
    message_id = await adapter.stream(preview(question, "one"), None)
    slack.inject("stream", kind)
    for _ in range(2):
        with pytest.raises(StreamEnded):
            await adapter.stream(preview(question, "one two"), message_id)
    assert (slack.posts[0].text, slack.posts[0].streaming) == (shown, False)


async def test_a_stream_outlasts_a_rate_limit_and_stops_growing_at_the_size_limit(slack, adapter, question):
    message_id = await adapter.stream(preview(question, "one"), None)
    slack.inject("stream", "rate_limit")
    with pytest.raises(RetryAfter):
        await adapter.stream(preview(question, "one two"), message_id)
    for count in (5000, 6000):
        await adapter.stream(preview(question, "one two" + " 🙂" * count), message_id)
    assert slack.posts[0].text.startswith("one two 🙂 🙂")
    assert len(slack.streamed) == 2


async def test_streams_go_wherever_there_is_a_thread(slack, adapter, inbox):
    await slack.mention("hello", user=slack.outsider, channel=slack.add_channel(shared=True))
    chat = await slack.direct("hello")
    await slack.follow_up(Chat(chat.channel, slack.newest.ts), "and here")
    shared, direct, threaded = await inbox.received(3)
    assert not adapter.streams(direct.conversation, direct.message_id)
    for message in (shared, threaded):
        assert adapter.streams(message.conversation, message.message_id)
        await adapter.stream(preview(message, "one"), None)
    assert [post.chat.thread for post in slack.posts] == [shared.message_id, direct.message_id]
