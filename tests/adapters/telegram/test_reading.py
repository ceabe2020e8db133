"""Who wrote what, to whom, and in which conversation."""

import pytest

from core.messages import Quote, Sender
from tests.adapters.steps import chunks, download
from tests.adapters.telegram.steps import accepted
from tests.emulators.telegram.chats import BOT, COLLEAGUE, origin_of

pytestmark = pytest.mark.usefixtures("adapter")

AS_BOT = str(BOT["id"])
FORWARDED = origin_of({"from": COLLEAGUE, "date": 1})


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("🙂🙂 @hartline_TEST_bot sum 𝑥", "🙂🙂 sum 𝑥"),
        ("@Hartline_test_bot, sum it", "sum it"),
        ("thanks @Hartline_test_bot, now ask @the_analyst", "thanks, now ask @the_analyst"),
        ("@Hartline_test_bot @Hartline_test_bot twice", "twice"),
        ("@Hartline_test_bot /status", "/status"),
        ("/ask@hartline_test_bot sum it\n  by month", "sum it\n  by month"),
        ("/ask sum it", "sum it"),
        ("/Stop@Hartline_test_bot now", "/stop now"),
        ("/Weekly-Report@Hartline_test_bot for May", "/weekly-report for May"),
        ("/weekly_report@Hartline_test_bot for May", "/weekly_report for May"),
        ("/ask-sales@Hartline_test_bot for May", "/ask-sales for May"),
        ("/ask /weekly-report for May", "/weekly-report for May"),
    ],
)
async def test_the_bots_name_addresses_it_and_is_left_out(telegram, inbox, typed, read):
    telegram.say(telegram.group(), typed)
    [message] = await inbox.received(1)
    assert (message.text, message.addressed) == (read, True)


async def test_a_mention_by_display_name_counts_and_a_hidden_link_is_kept(telegram, inbox):
    entities = [
        {"type": "text_mention", "offset": 3, "length": 8, "user": BOT},
        {"type": "text_link", "offset": 17, "length": 4, "url": "https://example.com/q3"},
    ]
    telegram.say(telegram.group(), "🙂 Hartline read this", entities=entities, document=telegram.document("a", b"1"))
    [message] = await inbox.received(1)
    assert message.text == "🙂 read this (https://example.com/q3)"


async def test_what_is_meant_for_others_starts_nothing(telegram, inbox):
    room, telegram.bot_to_bot = telegram.group(), True
    for text in ("@Hartline_test_bot2 hi", "ops@Hartline_test_bot", "/roll", "/ask@other_bot hi", "see /ask"):
        telegram.say(room, text)
    for text in ("/stop-loss at 5", "/ask-sales hi", "/help-desk@other_bot hi"):
        telegram.say(room, text)
    telegram.say(room, "Colleague", entities=[{"type": "text_mention", "offset": 0, "length": 9, "user": COLLEAGUE}])
    await telegram.mention("beep", user=telegram.other_bot)
    assert await accepted(telegram, inbox) == []
    assert inbox.offered[-1].sender == Sender(telegram.other_bot, "Other", is_bot=True)


async def test_the_start_button_asks_for_help(telegram, inbox):
    for text in ("/start", "/start link-payload", "/start the weekly report"):
        await telegram.direct(text)
    assert [m.text for m in await inbox.received(3)] == ["/help", "/help link-payload", "/start the weekly report"]


async def test_a_topic_is_one_conversation_once_the_bot_is_in_it(telegram, inbox):
    chat = await telegram.in_topic("first")
    forum = telegram.rooms[int(chat.channel)]
    await telegram.follow_up(chat, "second")
    await telegram.follow_up(chat, "/roll@other_bot")
    telegram.say(forum, "in another topic", topic=telegram.topic(forum))
    await telegram.in_topic("third", channel=chat.channel)
    first, second, third = await accepted(telegram, inbox)
    assert (second.text, second.addressed, second.continues) == ("second", False, None)
    assert first.conversation == second.conversation != third.conversation


async def test_talk_in_a_topic_that_the_bot_created_is_not_a_reply_to_it(telegram, inbox):
    forum = telegram.group(forum=True)
    telegram.say(forum, "lunch?", topic=telegram.topic(forum, user=AS_BOT))
    assert await accepted(telegram, inbox) == []
    assert [message.text for message in inbox.offered] == ["lunch?"]


@pytest.mark.parametrize("kind", [{"forum": True}, {}, {"basic": True}], ids=["General", "supergroup", "basic"])
async def test_outside_topics_only_the_reply_chain_is_the_conversation(telegram, inbox, kind):
    room = telegram.group(**kind)
    lunch = telegram.say(room, "lunch?")
    mention = telegram.say(room, f"{telegram.handle} where?", reply_to=lunch)
    telegram.say(room, "noon", reply_to=lunch)
    telegram.say(room, "unrelated")
    nearby = telegram.say(room, "nearby", reply_to=mention)
    telegram.say(room, "and cheap", reply_to=nearby)
    messages = await accepted(telegram, inbox)
    assert [message.text for message in messages] == ["where?", "nearby", "and cheap"]
    assert {inbox.conversation_of(message).thread for message in messages} == {str(mention)}


async def test_a_reply_to_a_post_whose_id_was_never_learnt_finds_its_chain(telegram, inbox):
    room = telegram.group()
    answer = telegram.say(room, "12", user=AS_BOT, reply_to=telegram.say(room, f"{telegram.handle} sum it"))
    telegram.say(room, "and by month?", reply_to=answer)
    mention, reply = await inbox.received(2)
    assert (reply.addressed, reply.conversation) == (True, mention.conversation)


async def test_each_topic_of_a_private_chat_is_a_conversation(telegram, inbox):
    room = telegram.private()
    telegram.say(room, "outside")
    telegram.say(room, "inside", topic=telegram.topic(room))
    outside, inside = await inbox.received(2)
    assert inside.addressed
    assert inside.conversation != outside.conversation


async def test_anonymous_admins_and_channels_are_known_by_their_chat(telegram, inbox):
    room, channel = telegram.group(), {"id": -1009, "type": "channel", "title": "News"}
    telegram.say(room, f"{telegram.handle} copied here by Telegram", as_chat=channel, is_automatic_forward=True)
    telegram.say(room, f"{telegram.handle} hi", as_chat=room.info, author_signature="Owner")
    telegram.say(room, f"{telegram.handle} hi", as_chat=channel)
    senders = [message.sender for message in await accepted(telegram, inbox)]
    assert senders == [Sender(str(room.id), "Owner"), Sender("-1009", "News")]


async def test_media_arrive_as_named_attachments(telegram, adapter, inbox):
    room, clip = telegram.private(), {"duration": 1}
    sizes = [telegram.store(b"p" * side) | {"width": side, "height": side} for side in (1, 9, 3)]
    telegram.say(room, photo=sizes)
    telegram.say(room, audio=telegram.store(b"a") | clip | {"file_name": "call.m4a"})
    telegram.say(room, voice=telegram.store(b"o") | clip)
    telegram.say(room, video=telegram.store(b"v") | clip | {"width": 1, "height": 1})
    telegram.say(room, video_note=telegram.store(b"n") | clip | {"length": 1})
    files = {
        attachment.name: b"".join([chunk async for chunk in adapter.download(attachment)])
        for message in await accepted(telegram, inbox)
        for attachment in message.attachments
    }
    assert files == {
        "photo-1.jpg": b"p" * 9,
        "call.m4a": b"a",
        "voice-3.ogg": b"o",
        "video-4.mp4": b"v",
        "voice-5.mp4": b"n",
    }
    assert [message.attachments[0].voice for message in inbox.messages] == [False, False, True, False, True]


async def test_what_is_neither_text_nor_file_is_given_in_words(telegram, inbox):
    room, place = telegram.private(), {"latitude": 59.9, "longitude": 10.7}
    looks = {"type": "regular", "width": 1, "height": 1, "is_animated": False, "is_video": False}
    poll = {"id": "1", "question": "Lunch?", "total_voter_count": 0, "type": "regular", "is_closed": False}
    poll |= dict.fromkeys(("is_anonymous", "allows_multiple_answers", "allows_revoting", "members_only"), False)
    poll["options"] = [{"persistent_id": text, "text": text, "voter_count": 0} for text in ("Yes", "No")]
    telegram.say(room, sticker=telegram.store(b"s") | looks | {"emoji": "👍"})
    telegram.say(room, location=place)
    telegram.say(room, location=place, venue={"location": place, "title": "Depot", "address": "Quay 1"})
    telegram.say(room, contact={"first_name": "Helpdesk", "phone_number": "+1555"})
    telegram.say(room, poll=poll)
    telegram.say(room, dice={"emoji": "🎲", "value": 3})
    telegram.say(room, story={"chat": room.info, "id": 1})
    telegram.say(room, message_auto_delete_timer_changed={"message_auto_delete_time": 86400})
    assert [message.text for message in await accepted(telegram, inbox)] == [
        "[Sticker: 👍]",
        "[Location: 59.9, 10.7]",
        "[Place: Depot, Quay 1, at 59.9, 10.7]",
        "[Contact: Helpdesk, +1555]",
        "[Poll: Lunch? Options: Yes; No]",
        "[Dice: 🎲 3]",
        "[Story, which a bot cannot open]",
    ]


async def test_a_reply_brings_the_message_or_the_chosen_piece_and_its_file_as_a_quote(telegram, adapter, inbox):
    room = telegram.group()
    posted = telegram.say(room, "Q3 is out", user=telegram.colleague, document=telegram.document("q3.csv", b"1"))
    telegram.say(room, f"{telegram.handle} sum it", reply_to=posted)
    telegram.say(room, f"{telegram.handle} which?", reply_to=posted, quote={"text": "Q3", "position": 0})
    whole, piece = await inbox.received(2)
    [file] = whole.quotes[0].attachments
    assert (whole.text, whole.attachments, await download(adapter, file)) == ("sum it", (), b"1")
    assert whole.quotes + piece.quotes == tuple(Quote("reply", "Colleague", t, (file,)) for t in ("Q3 is out", "Q3"))


async def test_a_reply_to_an_alert_that_the_bot_was_never_sent_or_to_another_chat_is_quoted(telegram, inbox):
    room = telegram.group()
    telegram.say(room, f"{telegram.handle} why?", reply_to=telegram.say(room, "Disk full", user=telegram.other_bot))
    elsewhere = {"origin": origin_of({"from": COLLEAGUE, "date": 1}), "document": telegram.document("a.csv", b"1")}
    telegram.say(telegram.private(), "and this?", external_reply=elsewhere, quote={"text": "Q3", "position": 0})
    [alert], [external] = (message.quotes for message in await inbox.received(2))
    assert alert == Quote("reply", "Other", "Disk full")
    assert (external.author, external.text, external.attachments[0].name) == ("Colleague", "Q3", "a.csv")


async def test_the_bots_own_words_are_quoted_unless_the_reply_only_continues_a_chain(telegram, inbox):
    group, forum = telegram.group(), telegram.group(forum=True)
    for room, options in [
        (group, {}),
        (group, {"quote": {"text": "12", "position": 6}}),
        (forum, {"topic": telegram.topic(forum)}),
        (telegram.private(), {}),
    ]:
        own = telegram.say(room, "It is 12", user=AS_BOT, topic=options.get("topic"))
        telegram.say(room, "why?", reply_to=own, **options)
    quoted = [[quote.text for quote in message.quotes] for message in await inbox.received(4)]
    assert quoted == [[], ["12"], ["It is 12"], ["It is 12"]]


async def test_a_rich_message_is_read_as_lines(telegram, inbox):
    cells = [[{"text": text} for text in row] for row in (["City", "Sum"], ["Oslo", ["1", {"text": "2"}]])]
    intro = {"type": "paragraph", "text": ["See ", {"type": "url", "text": "this", "url": "https://example.com/"}]}
    telegram.say(telegram.private(), rich_message={"blocks": [intro, {"type": "table", "cells": cells}]})
    [message] = await inbox.received(1)
    assert message.text == "See this (https://example.com/)\nCity | Sum\nOslo | 12"


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


async def test_a_rich_message_addresses_the_bot_as_a_plain_one_does(telegram, inbox):
    steps = [{"label": f"{number}.", "blocks": [paragraph(step)]} for number, step in enumerate(["sum", "plot"], 1)]
    mention = {"type": "mention", "text": telegram.handle, "username": BOT["username"]}
    command = {"type": "bot_command", "text": f"/ask{telegram.handle}", "bot_command": f"ask{telegram.handle}"}
    picked = {"type": "text_mention", "text": "Hartline", "user": BOT}
    colleague = {"type": "text_mention", "text": "Colleague", "user": COLLEAGUE}
    for call in (colleague, {"type": "bold", "text": mention}, picked, command):
        blocks = [paragraph(call, " do this:"), {"type": "list", "items": steps}]
        telegram.say(telegram.group(), rich_message={"blocks": blocks})
    telegram.say(telegram.group(), rich_message={"blocks": [paragraph(mention)]}, forward_origin=FORWARDED)
    messages = await accepted(telegram, inbox)
    assert [(message.text, message.to_others) for message in messages] == [("do this:\n1. sum\n2. plot", False)] * 3
    assert inbox.offered[0].to_others


async def test_the_pictures_in_a_rich_message_are_its_files(telegram, adapter, inbox):
    photos = [{"type": "photo", "photo": telegram._sizes(content)} for content in (b"one", b"two")]
    telegram.say(telegram.private(), rich_message={"blocks": [{"type": "collage", "blocks": photos}]})
    [message] = await inbox.received(1)
    files = {file.name: b"".join(await chunks(adapter, file)) for file in message.attachments}
    assert files == {"photo-1.jpg": b"one", "photo-1-2.jpg": b"two"}


async def test_a_forward_is_anothers_words_and_neither_commands_nor_addresses_the_bot(telegram, inbox):
    await telegram.forward(f"{telegram.handle} hi", room=telegram.group())
    await telegram.forward("/new@other_bot", files={"a.csv": b"1"})
    [message] = await accepted(telegram, inbox)
    [quote] = message.quotes
    assert (message.text, message.attachments) == ("", ())
    assert (quote.kind, quote.author, quote.text) == ("forward", "Colleague", "/new@other_bot")
    assert [file.name for file in quote.attachments] == ["a.csv"]


async def test_talk_to_other_people_is_marked(telegram, inbox):
    topic = await telegram.in_topic("sum it")
    forum, number = telegram.rooms[int(topic.channel)], int(topic.thread)
    own = telegram.say(forum, "by month", topic=number)
    telegram.say(forum, "and year", topic=number, reply_to=own)
    telegram.say(forum, "why?", topic=number, reply_to=own, user=telegram.colleague)
    for user in (telegram.user, telegram.colleague):
        await telegram.follow_up(topic, f"ask {telegram.tag(user)}")
    messages = await inbox.received(6)
    assert [message.to_others for message in messages] == [False, False, False, True, True, True]
    assert messages[-1].text == "ask Colleague"


async def test_an_edit_keeps_the_key_and_a_live_location_is_no_edit(telegram, inbox):
    room = telegram.private()
    moving = telegram.say(room, location={"latitude": 1.0, "longitude": 2.0, "live_period": 900})
    telegram.updates.add("edited_message", room.messages[moving] | {"edit_date": 1})
    await telegram.mention("sum Q2")
    await telegram.edit_last("sum Q3")
    _, first = await accepted(telegram, inbox)
    assert [(edit.key, edit.sent_at, edit.text) for edit in inbox.revised] == [(first.key, first.sent_at, "sum Q3")]
