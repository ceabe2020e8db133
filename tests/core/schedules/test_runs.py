"""What a scheduled run is given, and what it posts."""

import asyncio
import json

from core.gateway.gateway import Gateway
from core.schedules import firing
from tests.core.agent.scripts import system
from tests.core.bot import held
from tests.core.goals.scripts import is_review
from tests.core.schedules.team import Team
from tests.emulators.base import Chat, until
from tests.emulators.model import Failure, call, in_turn

KEPT = "/mnt/user-data/workspace/kept"
REPORT = "Two things changed.\n\n" + "\n".join(f"{n}. Item {n} " + "is long. " * 30 for n in (1, 2))
report = in_turn(
    call("write_file", path="/mnt/user-data/outputs/items.txt", content="The second is the cache."),
    call("present_files", filepaths=["/mnt/user-data/outputs/items.txt"]),
    REPORT,
)


async def test_it_is_posted_at_the_top_of_its_channel_though_someone_has_just_written_elsewhere(any_team):
    team = any_team
    card = await team.add()
    elsewhere = await team.open_thread()
    team.model.script = report
    assert await team.fire() == "done"
    (headline,) = team.headlines
    assert headline.chat == Chat(card.chat.channel)
    assert headline.text.endswith("Two things changed.")
    assert "late" not in headline.text
    detail, file = team.chat.posts_under(headline)
    assert "Item 2" in detail.text
    assert file.files == {"items.txt": b"The second is the cache."}
    assert len(team.chat.posts_in(elsewhere)) == 1
    assert "hello" not in json.dumps(team.model.requests[-1].messages)


async def test_a_reply_to_the_post_has_that_report_and_its_files(any_team):
    team = any_team
    await team.add()
    team.model.script = report
    await team.fire()
    team.model.script = lambda request: "Nothing like yesterday."
    await team.fire()
    team.model.script = in_turn(
        call("read_file", path="/mnt/user-data/outputs/items.txt"), lambda request: request.results[0]
    )
    await team.chat.answer_post(team.headlines[0], "explain the second item", user=team.chat.colleague)
    await until(lambda: any("is the cache" in post.text for post in team.chat.posts_under(team.headlines[0])))
    asked = team.model.requests[-1]
    assert REPORT in [message.get("content") for message in asked.messages]
    assert "Nothing like yesterday" not in json.dumps(asked.messages)
    assert "ask_clarification" in asked.tools


async def test_a_run_of_fifteen_minutes_every_five_never_overlaps_and_keeps_running(stopped_team):
    gates = [asyncio.Event(), asyncio.Event(), asyncio.Event()]
    stopped_team.model.script = lambda request: held(gates[len(team.model.requests) - 1], lambda _: "Done.")(request)
    async with stopped_team.serving() as team:
        await team.add("every=5m")
        team.go_to(start := await team.next_time())
        for count, gate in enumerate(gates[:2], 1):
            await until(lambda count=count: len(team.model.requests) == count)
            for _ in range(3):
                team.ahead += 300
                await asyncio.sleep(0.2)
            assert len(team.model.requests) == count
            gate.set()
        await until(lambda: len(team.model.requests) == 3)
        history = await team.sql(f"SELECT (due - {start}) / 60, times, outcome FROM firings ORDER BY due")
        assert history == [(0, 1, "done"), (5, 2, "missed"), (15, 1, "done"), (20, 2, "missed"), (30, 1, None)]
        assert "The run before had not ended." in (await team.tell("!schedule history 1")).text
        gates[2].set()


async def test_the_hundredth_prompt_is_no_larger_than_the_second_and_has_the_last_result(team):
    await team.tell("!schedule add every=1d Report")
    # Without a channel, so that the platform's rates do not set the pace.
    await team.sql("UPDATE schedules SET platform = 'terminal', account = '', channel = '', owner = 'terminal:local'")
    team.model.script = lambda request: f"Result r{len(team.model.requests):03}. " + "More of it. " * 500
    for _ in range(100):
        assert await team.fire() == "done"
    sizes = [len(json.dumps(request.body)) for request in team.model.requests]
    # A day of the month has one digit or two.
    assert max(sizes[1:]) - min(sizes[1:]) <= 3
    assert sizes[-1] - sizes[0] < 1700
    assert "Result r099." in (last := team.model.requests[-1].texts[-1])
    assert "Result r098." not in last


async def test_a_late_post_says_so_after_a_restart(stopped_team):
    async with stopped_team.serving() as team:
        await team.add()
    team.go_to(await team.next_time() + 5410)
    async with team.serving():
        assert "⏰ late by 1 hour 30 minutes" in (await team.headline()).text


async def test_a_run_that_is_interrupted_goes_on_and_posts_once(stopped_team, monkeypatch):
    monkeypatch.setitem(Gateway.work.__kwdefaults__, "grace", 0)
    gate = asyncio.Event()
    stopped_team.model.script = lambda request: held(gate, report)(request) if request.results else report(request)
    async with stopped_team.serving() as team:
        await team.add()
        team.go_to(await team.next_time())
        await until(lambda: len(team.model.requests) == 2)
    gate.set()
    async with team.serving():
        await team.until_sql("SELECT 1 FROM firings WHERE closed_at > 0")
    assert len(team.headlines) == 1
    assert [len(request.results) for request in team.model.requests] == [0, 1, 1, 2]


async def test_the_lasting_folder_is_as_the_last_good_run_left_it(team):
    await team.add()
    team.model.script = in_turn(call("write_file", path=f"{KEPT}/count.txt", content="one"), call("stay_silent"))
    assert await team.fire() == "silent"
    team.model.script = in_turn(call("write_file", path=f"{KEPT}/count.txt", content="half"), Failure(400))
    assert await team.fire() == "failed"
    team.model.script = in_turn(call("read_file", path=f"{KEPT}/count.txt"), lambda request: request.results[0])
    assert await team.fire() == "done"
    assert "It holds: count.txt" in team.model.requests[-1].texts[-1]
    assert [post.text.endswith("one") for post in team.headlines] == [True]
    assert "nothing to report" in (await team.tell("!schedule history 1")).text


async def test_an_unattended_run_cannot_ask_or_make_more_unattended_work(team):
    await team.add()
    team.model.script = in_turn(
        call("schedule", action="create", goal="More", every_seconds=60),
        call("ask_clarification", question="Which?"),
        "Done.",
    )
    assert await team.fire() == "done"
    last = team.model.requests[-1]
    assert not {"schedules", "ask_clarification"} & {*last.tools, *last.findable}
    assert [result.startswith("Error") for result in last.results] == [True, True]
    assert "nobody is present" in system(last)
    assert await team.sql("SELECT count(*) FROM schedules") == [(1,)]
    assert await team.sql("SELECT principal FROM runs") == [(f"telegram:{team.chat.user}",)]


async def test_a_result_that_misses_its_criteria_is_not_announced_as_a_success(team):
    await team.add("every=1d min_charts=1")
    team.model.script = lambda request: "All is charted."
    assert await team.fire() == "unmet"
    (headline,) = team.headlines
    assert "The goal is not met" in headline.text
    assert "All is charted" not in headline.text
    assert "chart" in team.chat.posts_under(headline)[0].text.lower()


async def test_a_named_skill_is_given_to_each_run(team):
    await team.add("every=1d skill=data-analysis")
    team.model.script = lambda request: "Done."
    await team.fire()
    assert "data-analysis" in team.model.requests[0].texts[-1]


async def test_a_check_spares_the_model_until_its_output_changes(telegram, model, tmp_path, bubblewrap):
    (status := tmp_path / "status.txt").write_text("green")
    entry = {"goal": "Tell", "every": "1h", "files": ["status.txt"], "check": "grep e /mnt/user-data/uploads/*"}
    (tmp_path / "config.yaml").write_text(json.dumps({"schedules": {"watch": entry}}))
    model.script = lambda request: "Noted."
    async with Team(telegram, model, tmp_path).serving(**bubblewrap) as team:
        await team.until_sql("SELECT 1 FROM schedules")
        outcomes = []
        for words in ("green", "green", "red", "pink"):
            status.write_text(words)
            outcomes.append(await team.fire())
    assert outcomes == ["done", "unchanged", "done", "failed"]
    assert ["> red" in request.texts[-1] for request in model.requests] == [False, True]


async def test_a_check_that_prints_more_than_is_kept_hides_no_change(telegram, model, tmp_path, bubblewrap):
    (status := tmp_path / "status.txt").touch()
    entry = {"goal": "Tell", "every": "1h", "files": ["status.txt"], "check": "cat /mnt/user-data/uploads/*"}
    (tmp_path / "config.yaml").write_text(json.dumps({"schedules": {"watch": entry}}))
    model.script = lambda request: "Noted."
    async with Team(telegram, model, tmp_path).serving(**bubblewrap) as team:
        await team.until_sql("SELECT 1 FROM schedules")
        for middle in ("pass", "FAIL"):
            status.write_text(middle.center(40_000, "\n"))
            assert await team.fire() == "done"


async def test_a_result_that_was_never_posted_is_not_taken_as_told(team):
    card = await team.add()
    team.model.script = lambda request: "It is green."
    await team.fire()
    team.chat.inject("post", "forbidden", channel=card.chat.channel)
    team.model.script = in_turn(call("write_file", path=f"{KEPT}/told.txt", content="red"), "It is red.")
    assert await team.fire() == "blocked"
    await team.warnings()
    await team.tell("!schedule resume 1")
    team.model.script = lambda request: "Done."
    await team.fire()
    assert "It holds: nothing yet" in (briefing := team.model.requests[-1].texts[-1])
    assert "> It is green." in briefing


async def test_a_group_that_becomes_a_supergroup_during_a_run_gets_the_post(team):
    group, gate = team.chat.group(basic=True), asyncio.Event()
    await team.tell(f"!schedule add every=1d channel={group.id} Report")
    await team.fire()
    team.model.script = held(gate, lambda request: "Done.")
    team.go_to(await team.next_time())
    await until(lambda: len(team.model.requests) == 2)
    supergroup = team.chat.upgrade(group)
    await team.until_sql(f"SELECT 1 FROM schedules WHERE channel = '{supergroup.id}'")
    gate.set()
    assert (await team.headline(2)).chat == Chat(str(supergroup.id))


async def test_an_idle_server_hears_of_a_time_that_another_process_has_set(telegram, model, tmp_path, monkeypatch):
    monkeypatch.setattr(firing, "POLL_SECONDS", 3600)
    async with Team(telegram, model, tmp_path).serving() as team:
        await team.add()
        await team.settled()
        # Until the wake-ups that the command caused are over.
        await asyncio.sleep(1.5)
        await team.sql(f"UPDATE schedules SET next_at = {team.clock()}")
        await team.headline()


async def test_its_criteria_in_words_go_to_the_reviewer_whose_verdict_decides(team):
    await team.add('every=1d criteria="It names a risk"')
    team.model.script = lambda request: "1. UNMET: no risk is named" if is_review(request) else "All is well."
    assert await team.fire() == "unmet"
    assert "It names a risk" in next(filter(is_review, team.model.requests)).texts[0]
    assert "no risk is named" in team.chat.posts_under(team.headlines[0])[0].text
