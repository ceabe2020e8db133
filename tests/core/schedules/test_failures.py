"""A schedule that cannot do its work pauses, and its owner is told once."""

import asyncio

import pytest

from tests.core.schedules.team import Team
from tests.emulators.model import Failure, call


async def assert_paused_and_told_once(team, reason):
    team.ahead += 3 * 86_400
    await asyncio.sleep(0.3)
    (warning,) = await team.warnings()
    assert warning.chat == team.chat.direct_chat()
    assert "is paused" in warning.text
    assert reason in warning.text
    assert await team.state() == "paused"
    assert not team.headlines


async def test_a_revoked_key_pauses_it_and_the_owner_is_told_once_and_can_resume(any_team):
    team = any_team
    await team.add("every=1h")
    team.model.script = lambda request: Failure(401, "Incorrect API key provided")
    await team.fire()
    await assert_paused_and_told_once(team, "key")
    assert len(team.model.requests) == 1
    team.model.script = lambda request: "Back."
    assert "is on again" in (await team.tell("!schedule resume 1")).text
    assert await team.fire() == "done"


async def test_three_failures_in_a_row_pause_it_and_a_success_starts_the_count_again(stopped_team):
    async with stopped_team.serving() as team:
        await team.add("every=10m")
        for reply in (Failure(400), Failure(400), "Fine.", Failure(400), Failure(400)):
            team.model.script = lambda request, reply=reply: reply
            await team.fire()
        assert (await team.state(), await team.warnings()) == ("active", [])
        team.chat.delete(team.headlines[0])
        await team.fire()
        await assert_paused_and_told_once(team, "3 times in a row")


async def test_the_owner_of_a_daily_one_hears_of_its_first_failure_and_not_of_its_second(team):
    await team.add()
    team.model.script = lambda request: Failure(400)
    assert [await team.fire(), await team.fire()] == ["failed", "failed"]
    (warning,) = await team.warnings()
    assert "Its next run is on" in warning.text


async def test_a_lost_channel_pauses_it_before_any_token_is_spent(any_team):
    card = await any_team.add()
    any_team.chat.remove_bot(card.chat.channel)
    await any_team.fire()
    await assert_paused_and_told_once(any_team, "I can no longer post in")
    assert not any_team.model.requests


async def test_a_post_that_the_channel_refuses_pauses_it(any_team):
    card = await any_team.add()
    any_team.chat.inject("post", "forbidden", times=9, channel=card.chat.channel)
    await any_team.fire()
    await assert_paused_and_told_once(any_team, "could not be posted")


async def test_an_owner_who_left_the_channel_pauses_it(any_team):
    card = await any_team.add()
    any_team.chat.remove_person(card.chat.channel, any_team.chat.user)
    await any_team.fire()
    await assert_paused_and_told_once(any_team, "Its owner may no longer write in")
    assert not any_team.model.requests


async def test_an_owner_taken_off_the_allow_list_pauses_it(telegram, model, tmp_path):
    async with Team(telegram, model, tmp_path).serving() as team:
        await team.add()
    async with team.serving(TELEGRAM_ALLOW=str(telegram.colleague)):
        await team.fire()
        await assert_paused_and_told_once(team, "no longer on this bot's allow-list")
    assert not model.requests


async def test_an_owner_who_cannot_be_reached_privately_is_told_where_it_was_made(team):
    card = await team.add()
    team.chat.inject("post", "forbidden", times=9, channel=team.chat.direct_chat().channel)
    team.model.script = lambda request: Failure(401)
    await team.fire()
    assert [warning.chat.channel for warning in await team.warnings()] == [card.chat.channel]


@pytest.mark.parametrize("terms", ["'{'", "replace(terms, 'UTC', 'Mars/Olympus')"])
async def test_a_damaged_schedule_stops_no_other_and_can_be_deleted(team, terms):
    await team.add("every=1h")
    await team.add("every=2h")
    await team.sql(f"UPDATE schedules SET terms = {terms} WHERE id = 1")
    assert await team.fire(2) == "done"
    await team.until_sql("SELECT 1 FROM schedules WHERE state = 'paused'")
    (warning,) = await team.warnings()
    assert "cannot be read" in warning.text
    assert "Schedule 2: Report" in (await team.tell("!schedules")).text
    assert (await team.tell("!schedule delete 1")).text == "Schedule 1 is deleted."


async def test_the_owner_is_told_that_its_one_time_was_missed_and_can_run_it_then(stopped_team):
    async with stopped_team.serving() as team:
        await team.add("at=2099-03-09T14:30 late=skip")
        assert await team.fire(late=600) == "missed"
        (warning,) = await team.warnings()
        assert "missed its one time. Hartline was down." in warning.text
        await team.tell("!schedule run 1")
        await team.headline()


async def test_a_failure_invites_no_reply_since_none_would_reach_the_run(team):
    await team.add()
    team.model.script = lambda request: call("read_file", path="gone")
    await team.fire()
    (warning,) = await team.warnings()
    assert "I repeated one step" in warning.text
    assert "Tell me" not in warning.text


async def test_a_post_that_the_platform_held_up_says_that_it_is_late(team):
    card = await team.add()
    outage = team.chat.inject("post", "rate_limit", seconds=3000, channel=card.chat.channel)
    team.go_to(await team.next_time())
    await team.until_sql("SELECT 1 FROM outbox WHERE kind = 'headline' AND failures > 0")
    team.ahead += 3630
    headline = await team.headline()
    await team.settled()
    assert (outage.hits, "late" in headline.text) == (1, False)
    assert "late: it was ready 1 hour ago" in team.chat.posts_under(headline)[0].text
