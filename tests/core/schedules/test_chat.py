"""Making and managing schedules from a chat: who may, and who sees what."""

import asyncio

import pytest

from core.schedules.chat import parse
from core.schedules.draft import Refusal
from tests.core.bot import held
from tests.core.schedules.team import Team
from tests.emulators.base import Chat, until
from tests.emulators.model import Reply, call, in_turn


def asks_the_desk(**arguments):
    return in_turn(call("schedule", **arguments), lambda request: request.results[0])


async def test_plain_words_make_one_in_the_persons_zone_or_else_the_default(emulator, model, tmp_path):
    model.script = in_turn(call("schedule", action="create", goal="Chart sign-ups", cron="0 9 * * 1-5"), "Set.")
    async with Team(emulator, model, tmp_path).serving(HARTLINE_TIMEZONE="Asia/Tokyo") as team:
        card, _ = await team.answers(await emulator.mention("every weekday at 9, chart sign-ups"), 2)
    zone = "America/Los_Angeles" if emulator.platform == "slack" else "Asia/Tokyo"
    assert f"At 09:00 on Monday through Friday, {zone} time" in card.text
    assert card.text.count(" 09:00") == 4
    assert card.buttons == ["Pause", "Run now", "History", "Edit", "Delete"]


async def test_asking_twice_makes_one_and_a_refusal_reaches_the_model(team):
    good = {"action": "create", "goal": "Report", "every_seconds": 3600}
    team.model.script = in_turn(
        call("schedule", **good | {"timezone": "Mars"}),
        call("schedule", **good),
        Reply(calls=(("schedule", good),)),
        ".",
    )
    await team.answers(await team.chat.direct("hourly"), 2)
    refused, made, again = team.model.requests[-1].results
    assert "not an IANA time zone" in refused
    assert (made[:10], again[:29]) == ("Scheduled.", "That schedule exists already.")
    assert await team.sql("SELECT count(*) FROM schedules") == [(1,)]


async def test_the_native_command_makes_and_lists_without_a_model(any_team):
    team, chat = any_team, await any_team.open_thread()
    await team.says(await team.chat.command(chat, "schedule", 'add every=2h title="Lamps" Count them'), "Scheduled.")
    await team.says(await team.chat.command(chat, "schedules"), "Every 2 hours")
    assert len(team.model.requests) == 1


async def test_the_buttons_obey_the_owner_and_refuse_a_colleague(any_team):
    team, chat = any_team, any_team.chat
    card = await team.add()
    for label in ("Pause", "Run now", "Edit", "Delete"):
        assert "Only its owner or an admin" in await chat.click(card, label, user=chat.colleague)
    assert await team.state() == "active"
    await chat.click(card, "Pause")
    await until(lambda: "Resume" in card.buttons)
    assert await team.state() == "paused"
    await chat.click(card, "Run now")
    assert f"asked for by {chat.name_of(chat.user)}" in (await team.headline()).text
    await chat.click(card, "Delete")
    await until(lambda: card.buttons == ["Yes, delete it", "Keep it"])
    assert await team.state() == "paused"
    await chat.click(card, "Yes, delete it")
    await until(lambda: not card.buttons)
    assert await team.state() == "deleted"


async def test_buttons_lead_from_the_listing_to_a_schedule_its_history_and_its_resuming(team):
    await team.tell("!schedule add every=1d Report")
    await team.fire()
    await team.tell("!schedule pause 1")
    await team.chat.click(await team.tell("!schedules"), "1: Report")
    await team.settled()
    card = team.chat.posts[-1]
    assert "State: Paused." in card.text
    await team.chat.click(card, "History")
    assert ": done." in (await team.says(card.chat, "newest first")).text
    await team.chat.click(card, "Resume")
    await until(lambda: "Pause" in card.buttons)
    assert await team.state() == "active"


async def test_the_edit_button_starts_a_talk_that_changes_it(team):
    assert "Mention me" in await team.chat.click(await team.add(), "Edit")
    card = await team.tell("!schedule show 1")
    team.model.script = asks_the_desk(action="edit", id=1, cron="0 10 * * *")
    await team.chat.click(card, "Edit")
    assert "At 10:00 every day" in (await team.says(card.chat, "Schedule 1 is changed.")).text


async def test_the_agent_changes_nothing_for_a_colleague_and_an_admin_may(telegram, model, tmp_path):
    model.script = asks_the_desk(action="delete", id=1)
    async with Team(telegram, model, tmp_path).serving() as team:
        card = await team.add()
        refusal = await team.tell("delete it", chat=card.chat, user=telegram.colleague)
        assert "Only its owner or an admin" in refusal.text
    async with team.serving(HARTLINE_ADMINS=f"telegram:{telegram.colleague}"):
        await team.tell("!schedule pause 1", chat=card.chat, user=telegram.colleague)
        assert await team.state() == "paused"


async def test_a_colleague_who_steers_the_owners_run_does_not_gain_the_owners_say(team):
    card, gate = await team.add(), asyncio.Event()
    team.model.script = held(
        gate, in_turn(call("ls", path="/mnt/user-data"), call("schedule", action="delete", id=1), ".")
    )
    await team.chat.follow_up(card.chat, "look around", mention=True)
    await until(lambda: team.model.requests)
    await team.chat.follow_up(card.chat, "and delete it", mention=True, user=team.chat.colleague)
    await team.accepted(3)
    gate.set()
    await team.settled()
    assert "Only its owner or an admin" in team.model.requests[-1].results[-1]
    assert await team.state() == "active"


async def test_a_listing_shows_nothing_from_other_conversations(any_team):
    team, colleague = any_team, any_team.chat.colleague
    await team.tell("!schedule add every=1d Private plans")
    card = await team.add(goal="Public news")
    here = (await team.tell("!schedules", chat=card.chat)).text
    assert ("Public news" in here, "Private plans" in here) == (True, False)
    own = (await team.tell("!schedules")).text
    assert ("Public news" in own, "Private plans" in own) == (True, True)
    assert (await team.announce("!schedules")).text == "There are no schedules here."
    assert (await team.tell("!schedules", user=colleague)).text == "There are no schedules here."
    for words in ("show 1", "history 1"):
        assert (await team.tell(f"!schedule {words}", user=colleague)).text == "There is no schedule 1 here."


async def test_a_history_keeps_results_from_the_channel_that_it_was_moved_to(any_team):
    team = any_team
    await team.tell("!schedule add every=1d Report")
    team.model.script = lambda request: "A private result."
    await team.fire()
    assert "A private result." in (await team.tell("!schedule history 1")).text
    card = await team.announce("!schedule edit 1 channel=here")
    team.model.script = lambda request: "A public result."
    await team.fire()
    history = (await team.tell("!schedule history 1", chat=card.chat, user=team.chat.colleague)).text
    assert ("A public result." in history, "A private result." in history) == (True, False)


async def test_it_posts_in_another_channel_only_if_its_owner_may(any_team):
    team, chat = any_team, any_team.chat
    channel, named = chat.spare_channel()
    chat.remove_person(channel, chat.colleague)
    words = f"!schedule add every=1d channel={named} Report"
    assert "I find no channel" in (await team.tell(words, user=chat.colleague)).text
    assert (await team.tell(words)).text.startswith("Scheduled.")
    await team.fire()
    assert [post.chat for post in team.headlines] == [Chat(channel)]


async def test_a_refusal_does_not_show_an_outsider_that_a_channel_exists(any_team):
    chat = any_team.chat
    channel, named = chat.spare_channel()
    chat.remove_person(channel, chat.colleague)
    chat.remove_bot(channel)
    refusal = await any_team.tell(f"!schedule add every=1d channel={named} Report", user=chat.colleague)
    assert "I find no channel" in refusal.text


async def test_one_made_privately_posts_there_and_takes_a_reply(any_team):
    team = any_team
    await team.tell("!schedule add every=1d Count the lamps")
    team.model.script = lambda request: "There are 41."
    await team.fire()
    (headline,) = team.headlines
    assert headline.chat == team.chat.direct_chat()
    await team.chat.answer_post(headline, "why so many?")
    await until(lambda: len(team.model.requests) == 2)
    assert "There are 41." in [message.get("content") for message in team.model.requests[-1].messages]


async def test_pausing_stops_its_run_and_nothing_is_posted(team):
    await team.add()
    team.model.script = held(asyncio.Event(), lambda request: "Never.")
    team.go_to(await team.next_time())
    await until(lambda: team.model.requests)
    assert "is running already" in (await team.tell("!schedule run 1")).text
    assert "Its run is stopped." in (await team.tell("!schedule pause 1")).text
    assert await team.warnings() == team.headlines == []
    assert await team.sql("SELECT outcome FROM firings") == [("stopped",)]


async def test_the_number_for_one_person_is_limited(telegram, model, tmp_path):
    async with Team(telegram, model, tmp_path).serving(HARTLINE_MAX_SCHEDULES="1") as team:
        await team.add()
        assert "schedules is 1:" in await team.ask("!schedule add every=1d Another")
        assert (await team.ask("!schedule add every=1d Mine", user=telegram.colleague)).startswith("Scheduled.")


async def test_a_goal_stays_text_in_its_card_and_its_headline(any_team):
    goal = "@everyone *all* [a](b) `c`"
    card = await any_team.add(goal=goal)
    any_team.model.script = lambda request: "Done."
    await any_team.fire()
    for post in (card, *any_team.headlines):
        assert "[a](b) `c`" in post.text
        assert not post.pings


@pytest.mark.parametrize(
    ("words", "action", "number", "draft"),
    [
        ("add cron=“0 9 * * 1” Say x=1", "create", None, {"cron": "0 9 * * 1", "goal": "Say x=1"}),
        ("every=90m criteria=short criteria='in French' Sum", "create", None, {"criteria": ("short", "in French")}),
        ("add every=1d Week in review", "create", None, {"goal": "Week in review"}),
        ('add every=1d goal="Find late=1 rows"', "create", None, {"goal": "Find late=1 rows"}),
        ("Run now #7", "run", 7, {}),
        ('edit 7 skill="" late=2h', "edit", 7, {"skill": "", "late": "7200"}),
        ("7", "show", 7, {}),
    ],
)
def test_exact_commands_are_read(words, action, number, draft):
    order = parse(words)
    assert (order.action, order.id) == (action, number)
    assert order.draft.model_dump(include=set(draft)) == draft


@pytest.mark.parametrize("words", ["every day at 9, chart it", "run the backup check nightly", "add a weekly digest"])
def test_plain_words_are_left_to_the_agent(words):
    assert parse(words) is None


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ('add cron="0 9 * * * Go', "not closed"),
        ("add evry=1h Go", "no option “evry”"),
        ("edit 1 goal=a b", "quotes"),
        ("add every=90 minutes Go", "“minutes” would be taken as part of the goal"),
        ("add every=1d late=2 hours Go", "like late=2h"),
        ("add at=2031-03-09T02:30 pm Go", "“pm” would be taken"),
        ("add every=1d Go timezone=Europe/Berlin", "Put timezone= before the goal"),
        ("add every=1d Channel=#sales Go", "Put channel= before the goal"),
    ],
)
def test_a_slip_in_a_command_is_named(words, reason):
    with pytest.raises(Refusal, match=reason):
        parse(words)


async def test_a_click_that_is_read_again_acts_once_and_another_click_acts_again(team):
    card = await team.add()
    await team.chat.click(card, "Run now")
    await team.headline()
    await team.until_sql("SELECT 1 FROM firings WHERE closed_at > 0")
    await team.chat.redeliver()
    await team.tell("!schedules")
    assert await team.sql("SELECT count(*) FROM firings") == [(1,)]
    await team.chat.click(card, "Run now")
    await team.headline(2)
