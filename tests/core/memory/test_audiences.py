"""What is recalled where: only what everyone who can read the answer may know."""

import pytest

from tests.emulators.base import Chat, until
from tests.emulators.discord.world import PRIVATE_THREAD
from tests.emulators.model import call

SECRET, CUSTOM, POLICY = "My interview is on Monday.", "We deploy on Tuesdays.", "Invoices go to finance."


def channels(mind, count=1):
    return [mind.chat.spare_channel()[0] for _ in range(count)]


async def test_what_was_said_in_private_stays_there_and_a_channels_fact_stays_in_it(any_mind):
    here, elsewhere = channels(any_mind, 2)
    async with any_mind.serving() as mind:
        await mind.remember(SECRET)
        await mind.remember(CUSTOM, where=here)
        seen = [
            await mind.recalled(where=where, user=user)
            for where in (None, here, elsewhere)
            for user in (mind.chat.user, mind.chat.colleague)
        ]
        assert [SECRET in each for each in seen] == [True, False, False, False, False, False]
        # What a person said in a channel follows them into their own chat with the bot.
        assert [CUSTOM in each for each in seen] == [True, False, True, True, False, False]
        await mind.settled()
        before = len(mind.chat.posts)
        await mind.chat.command(Chat(here), "memory")
        (shown,) = await until(lambda: mind.chat.posts[before:])
    assert (CUSTOM in shown.text, SECRET in shown.text) == (True, False)


async def test_a_fact_that_a_person_keeps_for_themselves_from_a_channel_is_not_recalled_there(mind):
    (here,) = channels(mind)
    async with mind.serving():
        await mind.remember(SECRET, where=here, scope="person")
        assert (await mind.recalled(where=here), SECRET in await mind.recalled()) == ("", True)


async def test_telling_the_whole_team_needs_the_persons_approval(mind):
    async with mind.serving():
        await mind.turn(f"Everyone should know: {POLICY}", call("remember", fact=POLICY, scope="team"))
        card = await mind.card()
        assert (POLICY in card.text, "whole team" in card.text, await mind.facts()) == (True, True, [])
        await mind.chat.click(card, "Approve")
        await mind.says(mind.last, "Done.")
        assert POLICY in await mind.recalled(user=mind.chat.colleague)
    assert await mind.sql("SELECT scope, author FROM facts") == [("team", mind.principal(mind.chat.user))]


@pytest.mark.parametrize("emulator", ["telegram", "discord"], indirect=True)
async def test_where_anyone_may_join_the_teams_facts_need_the_group_to_be_admitted(any_mind):
    listed, vouched, unlisted, barred = channels(any_mind, 4)
    any_mind.admit(listed, barred)
    place = any_mind.principal
    any_mind.set_up(f"channels:\n  {place(vouched)}: {{team_memory: true}}\n  {place(barred)}: {{team_memory: false}}")
    async with any_mind.serving() as mind:
        await mind.operate("memory", "add", POLICY)
        seen = [POLICY in await mind.recalled(where=where) for where in (listed, vouched, unlisted, barred)]
        assert seen == [True, True, False, False]
        assert f"channels.{place(unlisted)}.team_memory" in await mind.order("!memory", where=unlisted)


@pytest.mark.parametrize("emulator", ["slack"], indirect=True)
async def test_a_channel_that_is_shared_with_another_company_loses_the_teams_facts_at_once(any_mind):
    (here,) = channels(any_mind)
    async with any_mind.serving() as mind:
        await mind.operate("memory", "add", POLICY)
        assert POLICY in await mind.recalled(where=here)
        mind.chat.channels[here].shared = True
        assert POLICY not in str((await mind.turn("And now?", where=mind.last)).messages)
        await mind.chat.command(Chat(here), "memory")
        (shown,) = await until(lambda: [post for post in mind.chat.posts if post.private])
    assert ("outside the team" in shown.text, POLICY in shown.text) == (True, False)


async def test_a_guest_gets_none_of_the_teams_facts_and_nor_does_a_channel_where_one_has_written(mind):
    (here,) = channels(mind)
    mind.admit(here)
    async with mind.set_up(guest=(guest := mind.chat.stranger)).serving():
        await mind.operate("memory", "add", POLICY)
        assert POLICY in await mind.recalled(where=here)
        assert await mind.recalled(user=guest) == await mind.recalled(where=here, user=guest) == ""
        assert await mind.recalled(where=here) == ""
        assert "may not use it" in await mind.remember(CUSTOM, where=here, user=guest)
        await mind.operate("access", "revoke", mind.principal(guest))
        assert await mind.recalled(where=here) == ""


@pytest.mark.parametrize("emulator", ["discord"], indirect=True)
async def test_a_private_thread_knows_its_channels_facts_but_keeps_its_own(any_mind):
    (here,) = channels(any_mind)
    async with any_mind.serving() as mind:
        world = mind.chat.world
        thread = world.add_channel(PRIVATE_THREAD, "hush", parent=world.channels[here], owner=mind.chat.user)
        mind.chat.gateway.announce_thread("THREAD_CREATE", thread, newly_created=True)
        await mind.remember(CUSTOM, where=here)
        await mind.remember(SECRET, where=(inside := Chat(here, thread.id)))
        within, without = await mind.recalled(where=inside), await mind.recalled(where=here)
    assert [fact in seen for seen in (within, without) for fact in (CUSTOM, SECRET)] == [True, True, True, False]


async def test_a_scheduled_run_recalls_for_the_place_where_it_posts(any_mind):
    here, name = any_mind.chat.spare_channel()
    async with any_mind.serving() as mind:
        await mind.remember(SECRET)
        await mind.remember(CUSTOM, where=here)
        await mind.settled()
        mind.calls = ()
        await mind.tell("!schedule add every=1d Report")
        await mind.fire()
        assert SECRET in str((privately := mind.model.requests[-1]).messages)
        await mind.tell(f"!schedule edit 1 channel={name}")
        await mind.fire()
        moved = str(mind.model.requests[-1].messages)
    # Nor is its last result carried over, which could repeat the fact.
    assert (SECRET in moved, "Done." in moved, CUSTOM in moved, "remember" in privately.tools) == (
        False,
        False,
        True,
        False,
    )


async def test_a_group_that_gets_a_new_id_keeps_its_facts_and_its_setting(mind):
    group = mind.chat.group(basic=True)
    mind.admit(group.id)
    async with mind.set_up(f"channels:\n  {mind.principal(group.id)}: {{team_memory: false}}").serving():
        await mind.operate("memory", "add", POLICY)
        await mind.remember(CUSTOM, where=str(group.id))
        await mind.settled()
        seen = await mind.recalled(where=str(mind.chat.upgrade(group).id))
    assert (CUSTOM in seen, POLICY in seen) == (True, False)
