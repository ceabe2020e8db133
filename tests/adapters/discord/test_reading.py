"""What people and other bots send, and how it reaches the gateway."""

import pytest

from adapters.discord import readable
from core.adapter import Receipt
from core.messages import Quote, Sender
from tests.adapters.steps import answer, download, texts
from tests.emulators.base import Chat, until
from tests.emulators.discord.bodies import COMPONENTS_V2
from tests.emulators.discord.world import REPLY
from tests.platforms import receiving

FULL = "x" * 1950


async def test_ids_read_as_names_but_not_in_code(emulator, adapter, inbox):
    role = emulator.world.team_role
    await emulator.mention(
        f"<@!{emulator.colleague}> <@&{role}> <@&1> <#1> <@1> <:yes:12><a:party:13> </files:14> "
        f"<t:86400:R> <t:9999999999999> `<@&{role}>`"
    )
    assert (await inbox.received(1))[0].text == (
        "@colleague @on-call @unknown-role #unknown-channel-1 @unknown-user :yes::party: /files "
        f"1970-01-02 00:00:00 UTC 9999999999999 (Unix time) `<@&{role}>`"
    )


async def test_a_name_that_is_not_given_is_looked_up_once_and_never_waited_for_long(
    emulator, adapter, inbox, monkeypatch
):
    for _ in range(2):
        await emulator.forward(f"ask {emulator.tag(emulator.stranger)}")
    await inbox.received(2)
    monkeypatch.setattr(readable, "LOOKUP_SECONDS", 0.1)
    emulator.inject("user", "hang_before")
    await emulator.forward(f"{emulator.tag(emulator.stranger)} or {emulator.tag(emulator.other_bot)}")
    quoted = [message.quotes[0].text for message in await inbox.received(3)]
    assert quoted == ["ask @stranger", "ask @stranger", "@stranger or @unknown-user"]


async def test_a_reply_quotes_its_message_with_the_files(emulator, adapter, inbox):
    earlier = emulator.say(emulator.new_channel(), "it is down", files={"log.txt": b"500"}, user=emulator.colleague)
    emulator.say(earlier.channel.id, f"{emulator.tag(emulator.world.bot)} why?", type=REPLY, reply_to=earlier)
    [message] = await inbox.received(1)
    [quote] = message.quotes
    assert (message.text, quote.kind, quote.author, quote.text) == ("why?", "reply", "colleague", "it is down")
    emulator.pass_time(2 * 86_400)
    assert await download(adapter, quote.attachments[0]) == b"500"


async def test_a_forward_is_a_quote_with_its_embeds_and_files_whose_links_are_renewed(emulator, adapter, inbox):
    embeds = [{"type": "rich", "title": "Disk full"}, {"type": "article", "title": "A link's preview"}]
    await emulator.forward("look", files={"log.txt": b"500"}, embeds=embeds)
    [message] = await inbox.received(1)
    [quote] = message.quotes
    assert (message.text, quote.kind, quote.author, quote.text) == ("", "forward", "", "look\nDisk full")
    emulator.pass_time(2 * 86_400)
    assert await download(adapter, quote.attachments[0]) == b"500"


async def test_a_reply_to_a_forward_brings_what_was_forwarded(emulator, adapter, inbox):
    await emulator.forward("it is down", channel=(channel := emulator.new_channel()))
    [forward] = emulator.world.channels[channel].messages.values()
    emulator.say(channel, emulator.tag(emulator.world.bot), type=REPLY, reply_to=forward)
    assert (await inbox.received(1))[0].quotes == (Quote("forward", "", "it is down"),)


async def test_a_message_is_to_others_if_it_names_or_answers_someone_else(emulator, adapter, inbox):
    chat = await emulator.mention("go")
    await adapter.send(answer(*await inbox.received(1)))
    own = emulator.say(chat.thread, "plain")
    emulator.say(chat.thread, "to myself", type=REPLY, reply_to=own, mentions={f"user:{emulator.user}"})
    await emulator.reply(emulator.posts[0], "to the bot")
    emulator.say(chat.thread, "unpinged", user=emulator.colleague, type=REPLY, reply_to=own)
    for text in (emulator.tag(emulator.colleague), f"<@&{emulator.world.team_role}>", "@here"):
        emulator.say(chat.thread, text)
    assert [message.to_others for message in await inbox.received(8)] == [False] * 4 + [True] * 4


async def test_only_a_message_in_a_thread_that_was_there_before_it_is_midway(emulator, adapter, inbox):
    await emulator.mention("top")
    await emulator.direct("direct")
    post = await emulator.forum_post("Sales", f"{emulator.tag(emulator.world.bot)} first")
    await emulator.follow_up(post, "later", mention=True)
    await emulator.follow_up(thread := await emulator.discussion("start"), "called in", mention=True)
    await inbox.received(5)
    await emulator.ask("asked", channel=thread.thread)
    assert [message.text for message in await inbox.received(6) if message.midway] == ["later", "called in", "asked"]


async def test_only_a_recorded_message_is_voice(emulator, adapter, inbox):
    await emulator.voice(b"OggS")
    await emulator.direct("", files={"song.ogg": b"OggS"})
    assert [message.attachments[0].voice for message in await inbox.received(2)] == [True, False]


async def test_a_webhooks_embeds_and_components_are_its_text(emulator, adapter, inbox):
    chat, hook = await emulator.discussion("start"), emulator.world.add_webhook("deploys")
    fields = [{"name": "Owner", "value": emulator.tag(emulator.colleague)}, {"name": "\u200b", "value": "\u200b"}]
    embed = {"type": "rich", "author": {"name": "CI"}, "title": "Failed", "description": "exit 1", "fields": fields}
    emulator.say(chat.thread, "Heads up", user=hook, embeds=[embed | {"footer": {"text": "main"}}])
    link = {"type": 2, "style": 5, "label": "Logs", "url": "https://example.com/1"}
    section = {"type": 9, "components": [{"type": 10, "content": "Rolled back"}], "accessory": link}
    row = {"type": 1, "components": [{"type": 2, "style": 1, "label": "Retry", "custom_id": "r"}]}
    components = [{"type": 17, "components": [section, {"type": 14}, row]}]
    emulator.say(chat.thread, "", user=hook, components=components, flags=COMPONENTS_V2)
    await until(lambda: len(inbox.offered) == 2)
    assert texts(inbox.offered) == [
        "Heads up\nCI\nFailed\nexit 1\nOwner: @colleague\nmain",
        "Rolled back\n[Logs](https://example.com/1)\n[Retry]",
    ]
    assert inbox.offered[0].sender == Sender(hook, "deploys", is_bot=True)


async def test_an_edit_is_handed_over_once_and_names_the_thread_and_a_preview_is_no_edit(emulator, adapter, inbox):
    sent = emulator.say(emulator.new_channel(), f"{emulator.tag(emulator.world.bot)} sum https://example.com")
    emulator.unfurl(sent, "https://example.com", "Example")
    await emulator.edit_last("average it")
    emulator.unfurl(sent, "https://example.com", "Example")
    await emulator.chatter("lunch?")
    await emulator.edit_last("dinner?")
    await emulator.direct("last")
    first, _ = await inbox.received(2)
    [edit] = inbox.revised
    assert (edit.text, edit.key, edit.sent_at) == ("average it", first.key, first.sent_at)
    await adapter.edit(card := answer(first), await adapter.send(card))
    emulator.edit(sent, "never mind")
    await until(lambda: len(inbox.revised) == 2)
    assert (inbox.revised[1].text, inbox.revised[1].addressed) == ("never mind", False)
    assert [thread.name for thread in emulator.threads] == ["average it"]


async def test_a_mention_that_is_edited_in_gets_a_thread_or_if_it_is_not_taken_leaves_nothing(
    emulator, adapter, inbox, monkeypatch
):
    ours, channel = emulator.tag(emulator.world.bot), emulator.new_channel()
    emulator.edit(emulator.say(channel, "buy", user=emulator.stranger), f"{ours} buy my coin")
    await until(lambda: inbox.revised)
    monkeypatch.setattr(inbox, "revise", inbox.accept)
    emulator.edit(sent := emulator.say(channel, "sum it"), f"{ours} sum it")
    await adapter.send(answer(*await inbox.received(1)))
    assert texts(emulator.posts_in(Chat(channel, sent.id))) == ["Done."]
    assert "coin" not in str(inbox.notes)


async def test_deletions_are_handed_over_singly_and_in_bulk(emulator, adapter, inbox):
    await emulator.direct("one")
    await emulator.delete_last()
    channel = emulator.new_channel()
    emulator.delete_message(channel, *[(await emulator.mention(text, channel=channel)).thread for text in "ab"])
    await until(lambda: len(inbox.withdrawn) == 3)
    assert inbox.withdrawn == [message.key for message in inbox.messages]


@pytest.mark.parametrize("failing", ["accept", "revise", "withdraw"])
async def test_changes_keep_their_order_when_a_commit_fails(emulator, adapter, inbox, monkeypatch, failing):
    committed, failures = [], [failing]

    def recorded(name, commit):
        async def call(*arguments):
            if name in failures:
                raise OSError(failures.pop())
            committed.append(name)
            return await commit(*arguments)

        return call

    monkeypatch.setattr("adapters.discord.intake.FIRST_RETRY", 0.02)
    for name in ("accept", "revise", "withdraw"):
        monkeypatch.setattr(inbox, name, recorded(name, getattr(inbox, name)))
    await emulator.mention("one")
    await emulator.edit_last("two")
    await emulator.delete_last()
    await until(lambda: inbox.withdrawn)
    assert (committed, failures) == (["accept", "revise", "withdraw"], [])


async def test_a_paste_that_became_a_file_arrives_whole_and_only_a_full_message_lingers(emulator, adapter, inbox):
    await emulator.mention(pasted := "é 12\n" * 2000)
    for length in (5, 1800, 2000, 2500, 4000):
        await emulator.direct("x" * length)
    paste, *others = await inbox.received(6)
    assert (paste.attachments[0].name, paste.linger) == ("message.txt", 0)
    assert await download(adapter, paste.attachments[0]) == pasted.encode()
    assert [bool(message.linger) for message in others] == [False, False, True, False, True]


async def test_what_follows_a_full_mention_joins_it_even_across_a_restart(emulator, inbox):
    async with receiving(emulator, inbox):
        chat = await emulator.mention(FULL)
        emulator.say(chat.channel, "someone else", user=emulator.colleague)
        emulator.say(chat.channel, FULL)
        await inbox.received(2)
    emulator.say(chat.channel, "the end")
    emulator.pass_time(60)
    emulator.say(chat.channel, "lunch?")
    await emulator.mention("short", channel=chat.channel)
    emulator.say(chat.channel, "coffee?")
    await emulator.mention("last", channel=chat.channel)
    async with receiving(emulator, inbox) as adapter:
        *pieces, _, _ = await inbox.received(5)
        await adapter.send(answer(pieces[-1]))
    assert texts(inbox.offered) == [FULL, FULL, "the end", "short", "last"]
    assert {piece.conversation for piece in pieces} == {pieces[0].conversation}
    assert [post.chat for post in emulator.posts] == [Chat(chat.channel, chat.thread)]


async def test_a_sticker_and_a_poll_are_described(emulator, adapter, inbox):
    answers = [{"answer_id": id, "poll_media": {"text": text}} for id, text in enumerate(("Mon", "Tue"), 1)]
    poll = {"question": {"text": "When?"}, "answers": answers, "allow_multiselect": False, "layout_type": 1}
    poll["expiry"] = "2099-01-01T00:00:00+00:00"
    for extra in ({"sticker_items": [{"id": "7", "name": "Wave", "format_type": 1}]}, {"poll": poll}):
        emulator.say(emulator.direct_channel(), "", extra=extra)
    assert texts(await inbox.received(2)) == ["[Sticker: Wave]", "[Poll: When? Options: Mon; Tue]"]


async def test_an_embed_need_not_name_its_type(emulator, adapter, inbox):
    await emulator.forward("look", embeds=[{"title": "Disk full"}])
    assert (await inbox.received(1))[0].quotes[0].text == "look\nDisk full"


async def test_a_strangers_words_are_not_noted_even_for_a_moment(emulator, adapter, inbox, monkeypatch):
    written, note, offered = [], inbox.note, []

    async def record(key, value):
        written.append(value)
        await note(key, value)

    async def refuse(message):
        offered.append(message)
        return Receipt.REFUSED

    for name, call in (("note", record), ("accept", refuse), ("revise", refuse)):
        monkeypatch.setattr(inbox, name, call)
    await emulator.mention("buy my coin", user=emulator.stranger)
    await emulator.edit_last("buy two coins")
    await emulator.ask("buy three coins", user=emulator.stranger)
    await until(lambda: len(offered) == 3 and written.count(None) == 3)
    assert "coin" not in str(written)
