from dataclasses import replace

import pytest

from core.adapter import GiveUp, OutcomeUnknown, Repost, RetryAfter
from core.cards import Card
from core.messages import File
from tests.adapters.steps import answer, die_during, texts
from tests.emulators.discord import Permission
from tests.platforms import receiving


@pytest.fixture
async def message(emulator, adapter, inbox):
    await emulator.mention("go")
    return (await inbox.received(1))[0]


@pytest.mark.parametrize("arrived", [False, True])
@pytest.mark.parametrize("call", ["post", "upload"])
async def test_a_new_process_tells_a_post_from_an_identical_earlier_one(emulator, inbox, tmp_path, call, arrived):
    (path := tmp_path / "blob").write_bytes(b"1,2")
    async with receiving(emulator, inbox) as adapter:
        chat = await emulator.mention("go")
        first = answer(*await inbox.received(1), File("é.csv", path, 3) if call == "upload" else "Same. ")
        second = replace(first, key="second")
        await adapter.send(first)
        await die_during(adapter.send(second), emulator.inject(call, "hang_after" if arrived else "hang_before"))
    emulator.pass_time(7 * 86_400)
    for _ in range(120):
        await emulator.follow_up(chat, "Same.", user=emulator.other_bot)
    async with receiving(emulator, inbox) as adapter:
        assert await adapter.find(second) == (emulator.posts[1].id if arrived else None)


async def test_a_photo_is_found_though_discord_has_changed_its_size(emulator, adapter, message, tmp_path):
    (path := tmp_path / "blob").write_bytes(b"\xff\xd8\xff\xe1\x00\x08Exif\x00\x00\xff\xd9")
    photo = answer(message, File("Site.JPG", path, path.stat().st_size))
    await die_during(adapter.send(photo), emulator.inject("upload", "hang_after"))
    assert emulator.posts[0].files == {"Site.JPG": b"\xff\xd8\xff\xd9"}
    assert await adapter.find(photo) == emulator.posts[0].id


async def test_a_post_that_was_confirmed_is_found_without_asking(emulator, adapter, message):
    posted = await adapter.send(outgoing := answer(message))
    emulator.inject("history", "unavailable", times=10)
    assert await adapter.find(outgoing) == posted


async def test_a_card_is_found_though_it_has_moved_on_and_an_answer_came_between(emulator, adapter, message):
    card = answer(message, Card("working", 4))
    await die_during(adapter.send(card), emulator.inject("post", "hang_after"))
    await adapter.send(answer(message))
    assert await adapter.find(replace(card, part=Card("done", 9))) == emulator.posts[0].id


async def test_conversations_that_share_a_channel_do_not_claim_each_others_posts(emulator, adapter, inbox):
    for _ in range(2):
        await emulator.mention("go", channel=emulator.voice_chat)
    lost, sent = map(answer, await inbox.received(2))
    await die_during(adapter.send(lost), emulator.inject("post", "hang_before"))
    await adapter.send(sent)
    assert await adapter.find(lost) is None


async def test_of_two_identical_unconfirmed_posts_neither_is_claimed(emulator, adapter, message):
    first, second = answer(message), answer(message)
    await die_during(adapter.send(first), emulator.inject("post", "hang_after"))
    await die_during(adapter.send(second), emulator.inject("post", "hang_before"))
    for outgoing in (first, second):
        with pytest.raises(OutcomeUnknown):
            await adapter.find(outgoing)


async def test_without_history_the_outcome_is_unknown_and_the_nonce_stops_a_repeat(emulator, adapter, message):
    emulator.deny(message.conversation.channel, Permission.READ_MESSAGE_HISTORY)
    await die_during(adapter.send(outgoing := answer(message)), emulator.inject("post", "hang_after"))
    with pytest.raises(OutcomeUnknown, match="Read Message History"):
        await adapter.find(outgoing)
    assert await adapter.send(replace(outgoing, repeat=True)) == emulator.posts[0].id
    assert texts(emulator.posts) == ["Done."]


async def test_a_bad_gateway_is_an_unknown_outcome_and_is_not_retried(emulator, adapter, message):
    fault = emulator.inject("post", "bad_gateway", times=10)
    with pytest.raises(OutcomeUnknown):
        await adapter.send(answer(message))
    assert fault.hits == 1


async def test_a_deleted_card_can_be_posted_again_under_its_key(emulator, adapter, message):
    first = await adapter.send(card := answer(message, Card("working", 4)))
    emulator.delete(emulator.posts[0])
    assert await adapter.send(card) == emulator.posts[0].id != first


async def test_at_the_cap_on_old_edits_a_card_makes_way_for_a_new_one_and_a_text_waits(emulator, adapter, message):
    card, question = answer(message, Card("working", 4)), answer(message, "Which?")
    card_id, question_id = await adapter.send(card), await adapter.send(question)
    emulator.pass_time(3700)
    for _ in range(3):
        await adapter.edit(card, card_id)
    with pytest.raises(RetryAfter):
        await adapter.edit(question, question_id)
    with pytest.raises(Repost):
        await adapter.edit(card, card_id)
    await adapter.send(answer(message, Card("working", 3700)))
    assert texts(emulator.posts) == ["Which?", "⏳ Working… 61 min 40 s"]


async def test_a_spent_rate_limit_is_reported_without_running_into_it(emulator, adapter, message):
    for _ in range(5):
        await adapter.send(answer(message))
    with pytest.raises(RetryAfter) as raised:
        await adapter.send(answer(message))
    assert 0 < raised.value.seconds <= 5.01
    assert not emulator.rate_limited


async def test_sends_and_edits_forbid_pings_and_previews_whatever_the_text(emulator, adapter, message):
    posted = await adapter.send(outgoing := answer(message, f"@everyone <@{emulator.user}> https://example.com"))
    stored = emulator.world.channels[message.conversation.thread].messages[posted]
    assert stored.flags == 4
    await adapter.edit(outgoing, posted)
    assert (emulator.posts[0].pings, emulator.posts[0].previews, stored.flags) == ([], [], 4)


async def test_a_file_keeps_its_name_less_what_would_break_a_header(emulator, adapter, message, tmp_path):
    (path := tmp_path / "blob").write_bytes(b"1")
    await adapter.send(answer(message, File('売上 "a"\r\n.csv', path, 1)))
    assert emulator.posts[0].files == {"売上 _a___.csv": b"1"}
    emulator.deny(message.conversation.channel, Permission.ATTACH_FILES)
    with pytest.raises(GiveUp, match="Attach Files"):
        await adapter.send(answer(message, File("a.csv", path, 1)))


async def test_a_file_at_the_limit_is_taken_and_a_larger_one_is_named_as_too_large(
    emulator, adapter, message, tmp_path
):
    most = adapter.limits.upload_bytes
    (path := tmp_path / "blob").write_bytes(bytes(most))
    await adapter.send(answer(message, File("a.bin", path, most)))
    path.write_bytes(bytes(most + 1))
    with pytest.raises(GiveUp, match="larger"):
        await adapter.send(answer(message, File("a.bin", path, most + 1)))
    assert "40005" in emulator.violations.pop()


@pytest.mark.parametrize("kind", ["banned", "firewall", "cloudflare", "paused"])
async def test_an_answer_outlasts_a_block_in_front_of_discord(emulator, adapter, message, kind):
    emulator.inject("post", kind)
    with pytest.raises(RetryAfter) as raised:
        await adapter.send(answer(message))
    assert raised.value.seconds == 60


async def test_opening_direct_conversations_too_fast_is_waited_out(emulator, adapter):
    emulator.inject("direct", "too_many_dms")
    with pytest.raises(RetryAfter):
        await adapter.direct(emulator.user)
