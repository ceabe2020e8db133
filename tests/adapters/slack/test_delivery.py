from dataclasses import replace

import aiohttp
import pytest

from adapters.slack import api, uploads
from adapters.slack.payloads import SharedFile
from core.adapter import GiveUp, OutcomeUnknown, Reformat, RetryAfter
from core.messages import REPEAT_MARK, Attachment, Button, Text
from tests.adapters.steps import answer, chunks, die_during
from tests.emulators.markup import Shown
from tests.emulators.slack import SlackEmulator
from tests.emulators.slack.display import Look
from tests.platforms import receiving

TEXT = Text("See <https://example.com/report>", "See https://example.com/report")
PAGE = b"<!DOCTYPE html><html><body>Sign in to see the report</body></html>"


@pytest.fixture
async def asked(slack, adapter, inbox):
    await slack.mention("add it up", files={"page.html": PAGE, "big.csv": b"1,2\n" * 100_000})
    return (await inbox.received(1))[0]


@pytest.mark.parametrize("plain", [False, True])
async def test_a_table_is_native_unless_it_is_sent_plain(slack, adapter, asked, plain):
    [part] = adapter.render("Totals:\n\n| City | Sum |\n|-|-:|\n| <!here> | [12](https://example.com) |")
    await adapter.send(answer(asked, part, plain=plain, repeat=True, buttons=(Button("More", "more"),)))
    [post] = slack.posts
    assert post.tables == ([] if plain else [[["City", "Sum"], ["<!here>", "12"]]])
    assert all(words in post.text for words in ("Totals:", "<!here>", REPEAT_MARK))
    assert (post.buttons, post.pings, post.previews) == (["More"], [], [])


async def test_links_are_not_unfurled(slack, adapter, asked):
    await adapter.send(answer(asked, TEXT))
    assert (slack.posts[0].text, slack.posts[0].previews) == ("See https://example.com/report", [])


@pytest.mark.parametrize("kind", ["fatal", "server_error"])
async def test_a_failure_inside_slack_may_have_posted(slack, adapter, asked, kind):
    slack.inject("post", kind)
    with pytest.raises(OutcomeUnknown):
        await adapter.send(message := answer(asked, TEXT))
    assert await adapter.find(message) == slack.posts[0].id


async def test_a_post_that_timed_out_is_not_declared_missing_at_once(slack, inbox, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT", aiohttp.ClientTimeout(total=0.7))
    async with receiving(slack, inbox) as adapter:
        await slack.direct("hello")
        slack.inject("post", "hang_before")
        with pytest.raises(OutcomeUnknown):
            await adapter.send(message := answer((await inbox.received(1))[0], TEXT))
        with pytest.raises(RetryAfter):
            await adapter.find(message)


async def test_a_connection_that_cannot_be_opened_can_be_retried(inbox):
    slack = await SlackEmulator().__aenter__()
    async with receiving(slack, inbox) as adapter:
        await slack.direct("hello")
        message = answer((await inbox.received(1))[0], TEXT)
        slack.inject("post", "drop")
        with pytest.raises(OutcomeUnknown):
            await adapter.send(message)
        # That took the only pooled connection. Now the port closes, and the socket stays.
        await next(iter(slack._runner.sites)).stop()
        with pytest.raises(RetryAfter, match="could not be reached"):
            await adapter.send(message)
    await slack.__aexit__()


async def test_an_answer_is_not_given_up_over_a_refusal_that_passes_or_that_plain_text_avoids(slack, adapter, asked):
    remedies = dict.fromkeys(["org_login_required", "message_limit_exceeded", "accesslimited"], RetryAfter)
    for code, remedy in (remedies | {"invalid_attachments": Reformat}).items():
        slack.inject("post", f"error:{code}")
        with pytest.raises(remedy, match=code):
            await adapter.send(answer(asked, TEXT))


async def test_answers_outlast_a_firewall_in_front_of_slack(slack, adapter, asked):
    slack.inject("post", "firewall")
    with pytest.raises(RetryAfter, match="403"):
        await adapter.send(answer(asked, TEXT))


async def test_answers_wait_for_a_revoked_token_to_be_replaced(slack, adapter, asked):
    slack.bot_token = "xoxb-new"
    with pytest.raises(RetryAfter, match="invalid_auth"):
        await adapter.send(answer(asked, TEXT))


async def test_refusals_say_what_to_do(slack, adapter, asked, csv):
    with pytest.raises(GiveUp, match="empty"):
        await adapter.send(answer(asked, replace(csv, size=0)))
    slack.scopes.remove("files:write")
    with pytest.raises(GiveUp, match="lacks files:write"):
        await adapter.send(answer(asked, csv))
    slack.channels[asked.conversation.channel].member = False
    with pytest.raises(GiveUp, match="Invite it"):
        await adapter.send(answer(asked, TEXT))


@pytest.mark.parametrize("direct", [False, True])
async def test_a_new_process_finds_a_text_on_a_later_page_though_the_clocks_differ(slack, inbox, direct):
    slack.clock_offset, slack.page_size = -7200, 5
    async with receiving(slack, inbox) as adapter:
        chat = await (slack.direct if direct else slack.mention)("hello")
        message = answer((await inbox.received(1))[0], TEXT)
        for _ in range(6):
            await slack.follow_up(chat, "well?")
        await die_during(adapter.send(message), slack.inject("post", "hang_after"))
        for _ in range(6):
            await slack.follow_up(chat, "thanks")
    async with receiving(slack, inbox) as adapter:
        assert await adapter.find(message) == slack.posts[0].id
        assert await adapter.find(replace(message, key="another")) is None


async def test_without_history_or_file_access_an_outcome_stays_unknown(slack, adapter, asked, csv):
    messages = [answer(asked, TEXT), answer(asked, csv)]
    slack.scopes -= {"channels:history", "files:read"}
    for message in messages:
        await adapter.send(message)
        with pytest.raises(OutcomeUnknown, match="lacks"):
            await adapter.find(message)


async def test_a_new_process_finds_a_file_once_slack_has_shared_it(slack, inbox, csv):
    slack.files.share_seconds = 3600
    async with receiving(slack, inbox) as adapter:
        chat = await slack.mention("hello")
        message = answer((await inbox.received(1))[0], csv)
        await die_during(adapter.send(message), slack.inject("upload", "hang_after"))
    async with receiving(slack, inbox) as adapter:
        with pytest.raises(RetryAfter, match="not shared it yet"):
            await adapter.find(message)
        [file] = slack.files.stored.values()
        await slack.post_as_bot(slack.channels[chat.channel], Look("", Shown("")), thread=chat.thread, files=[file])
        assert await adapter.find(message) == file.id
        slack.delete(slack.posts[0])
        assert await adapter.find(message) == file.id


async def test_an_upload_that_was_never_completed_is_missing(slack, adapter, asked, csv, monkeypatch):
    await die_during(adapter.send(message := answer(asked, csv)), slack.inject("upload", "hang_before"))
    monkeypatch.setattr(uploads, "COMPLETE_SECONDS", 3600)
    with pytest.raises(RetryAfter):
        await adapter.find(message)
    monkeypatch.setattr(uploads, "COMPLETE_SECONDS", 0)
    assert await adapter.find(message) is None


async def test_upload_notes_are_bounded_and_a_lost_one_is_not_taken_for_a_missing_file(
    slack, adapter, inbox, asked, csv, monkeypatch
):
    monkeypatch.setattr(uploads, "SLOTS", 1)
    before = len(inbox.notes)
    await adapter.send(first := answer(asked, csv))
    await adapter.send(answer(asked, csv))
    assert len(inbox.notes) == before + 1
    with pytest.raises(OutcomeUnknown):
        await adapter.find(first)
    assert await adapter.find(answer(asked, csv)) is None


async def test_a_file_comes_in_pieces_and_half_of_one_is_an_error(slack, adapter, asked):
    pieces = await chunks(adapter, asked.attachments[1])
    assert len(pieces) > 1
    assert b"".join(pieces) == b"1,2\n" * 100_000
    slack.inject("download", "drop")
    with pytest.raises(RetryAfter):
        await chunks(adapter, asked.attachments[1])


async def test_a_login_page_is_not_taken_for_the_file_though_html_is(slack, adapter, asked):
    page = asked.attachments[0]
    assert await chunks(adapter, page) == [PAGE]
    slack.files.redirect_to = SharedFile.model_validate_json(page.ref).url_private
    assert await chunks(adapter, page) == [PAGE]
    slack.inject("download", "login_page")
    with pytest.raises(GiveUp, match="login page"):
        await chunks(adapter, asked.attachments[1])
    slack.scopes.remove("files:read")
    for attachment in asked.attachments:
        with pytest.raises(GiveUp, match=r"login page.*files:read"):
            await chunks(adapter, attachment)


async def test_a_file_in_a_shared_channel_is_looked_up(slack, adapter, inbox):
    await slack.mention("", files={"a.csv": b"1"}, channel=slack.add_channel(shared=True))
    [message] = await inbox.received(1)
    assert await chunks(adapter, message.attachments[0]) == [b"1"]


async def test_no_other_server_is_asked_for_a_file(slack, adapter, asked, elsewhere):
    url = f"{elsewhere.url}/file"
    with pytest.raises(GiveUp, match="not stored in Slack"):
        await chunks(adapter, Attachment("a", SharedFile(id="F1", url_private=url).model_dump_json()))
    slack.files.redirect_to = url
    with pytest.raises(GiveUp, match="not one of its file hosts"):
        await chunks(adapter, asked.attachments[0])
    assert elsewhere.visits == 0


async def test_posts_are_paced_by_channel_and_edits_by_workspace(adapter, asked):
    here, there = asked.conversation, replace(asked.conversation, channel="C0ELSEWHERE")
    assert [(r.calls, r.seconds) for r in set(adapter.rates(here, "post")) - set(adapter.rates(there, "post"))] == [
        (1, 1)
    ]
    assert adapter.rates(here, "edit") == adapter.rates(there, "edit")


async def test_what_follows_a_file_appears_after_it(slack, adapter, asked, csv):
    for name, seconds in (("slow.csv", 0.5), ("quick.csv", 0.1)):
        slack.files.share_seconds = seconds
        await adapter.send(answer(asked, replace(csv, name=name)))
    await adapter.send(answer(asked, "That is all."))
    assert [post.text or next(iter(post.files)) for post in slack.posts] == ["slow.csv", "quick.csv", "That is all."]


@pytest.mark.parametrize("may_ask", [True, False])
async def test_a_file_that_is_never_shared_holds_up_nothing_for_long(slack, adapter, asked, csv, monkeypatch, may_ask):
    monkeypatch.setattr(uploads, "LOOKS_AFTER", (0.2, 0.3))
    slack.files.share_seconds = 3600
    slack.scopes -= set() if may_ask else {"files:read"}
    for part in (csv, "one", "two"):
        await adapter.send(answer(asked, part))
    assert [post.text for post in slack.posts] == ["one", "two"]
    assert len(slack.api.calls_to("files.info")) <= 1 + may_ask
