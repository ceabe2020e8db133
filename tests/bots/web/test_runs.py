"""Runs and their steps, approvals, usage and the audit log, through the API and in the console."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from bots.http.guard import THE_OPERATOR
from storage.sign_ins import SignIn
from tests.bots.web.site import look
from tests.core.bot import held
from tests.core.goals.scripts import OUT, goal, write
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn

HOSTILE = "<script>alert(1)</script> " + "w" * 300
LONG = "Revenue rose in the north.\n" * 400
PRICED = "models:\n  main: {model: openai/scripted, input_price: 3, output_price: 15}\n"
FOUR_EYES = "approvals:\n  four-eyes: {tools: [write_todos], verdict: ask, approver: other}\n"


def reporting(request):
    """A goal, a sub-agent, a file and an answer."""
    if "Count the regions" in request.texts[0]:
        return in_turn(call("ls"), "There are four regions.")(request)
    return in_turn(
        goal(files=["report.md"]),
        call("task", description="Regions", prompt="Count the regions"),
        write("report.md", LONG),
        call("present_files", filepaths=[f"{OUT}/report.md"]),
        Reply(f"The report is ready. {HOSTILE}", usage=(1200, 80, 200)),
    )(request)


def planning(request):
    if request.messages[-1]["role"] == "tool":
        return "Planned."
    if "Denied by" in request.texts[-1]:
        return "Left undone."
    return call("write_todos", todos=[{"content": f"Order \u202enails {HOSTILE}", "status": "pending"}])


async def spend(site, *rows):
    """Each row is days ago, a person, a model, tokens and a cost."""
    values = (
        f"(0, 0, '{who}', 'slack:C1', 3, '{model}', 'reply', '{datetime.now(UTC).date() - timedelta(ago)}', "
        f"{tokens}, {cost}, 0, 0)"
        for ago, who, model, tokens, cost in rows
    )
    columns = "run_id, caller_id, principal, place, schedule_id, model, purpose, day, tokens, cost"
    await site.sql(f"INSERT INTO spending ({columns}, held_tokens, held_cost) VALUES {', '.join(values)}")


async def test_a_timeline_has_each_step_in_pages_and_reading_it_is_on_the_record(site):
    (site.home / "config.yaml").write_text(PRICED)
    site.model.script = reporting
    async with site.serving(HARTLINE_MODEL="main"):
        await site.says(await site.chat.mention("Report on the quarter"), "The report is ready")
        await site.settled()
        await site.ok("GET /api/runs/1")
        assert not (await site.ok("GET /api/audit", action="opened"))["items"]

        whole = await site.ok("GET /api/runs/1/steps")
        (opened,) = (await site.ok("GET /api/audit", action="opened"))["items"]
        assert (opened["actor"], opened["subject"], opened["run"]) == (THE_OPERATOR.principal, "run 1", 1)
        tools = {step["name"]: step for step in whole["items"] if step["type"] == "tool"}
        assert list(tools) == ["set_goal", "task", "ls", "write_file", "present_files"]
        assert (tools["ls"]["parent"], tools["task"]["subagent"]["state"]) == (tools["task"]["id"], "done")
        assert "four regions" in tools["task"]["output"]
        assert whole["files"][0]["written_by"] == [tools["write_file"]["id"]]
        assert [check["state"] for check in whole["rounds"][-1]["checks"]] == ["met"]
        pages = [await site.ok("GET /api/runs/1/steps", limit=6, offset=at) for at in range(0, whole["total"], 6)]
        assert [step for page in pages for step in page["items"]] == whole["items"]
        assert (pages[0]["next_offset"], pages[-1]["next_offset"]) == (6, None)

        assert tools["write_file"]["is_clipped"]
        written = await site.ok(f"GET /api/runs/1/steps/{tools['write_file']['id']}")
        assert json.loads(written["input"])["content"] == LONG
        answer = next(step for step in whole["items"] if "The report is ready" in (step["output"] or ""))
        assert (answer["usage"]["input_tokens"], answer["usage"]["cost"] > 0, "given" in answer) == (1200, True, False)
        given = (await site.ok(f"GET /api/runs/1/steps/{answer['id']}"))["given"]
        system, *sent = site.model.requests[-1].messages
        assert given["system"] == system["content"]
        assert [each["role"] for each in given["messages"]] == [each["role"] for each in sent]

        assert await site.refused("GET /api/runs/1/steps/m999") == (404, "Run 1 has no call m999.")
        assert await site.refused("GET /api/runs/2") == (404, "That is a sub-agent of run 1, whose steps include it.")


async def test_runs_are_filtered_and_stopped_and_the_log_and_the_usage_tell_of_them(any_site):
    site, people = any_site, any_site.chat
    (site.home / "config.yaml").write_text("budgets:\n  person: {tokens_a_day: 100000}\n")
    async with site.serving():
        site.model.script = lambda request: Reply("Half a pair: \ud83d", usage=(900, 100, 0))
        await site.ask("first")
        site.model.script = held(gate := asyncio.Event(), echo)
        await people.mention("second", user=people.colleague)
        await until(lambda: len(site.model.requests) == 2)

        async def ids(**query):
            return [run["id"] for run in (await site.ok("GET /api/runs", **query))["items"]]

        first = await site.ok("GET /api/runs/1")
        assert (first["request"], first["person"]) == ("first", f"slack:{people.user}")
        assert (await ids(), await ids(limit=1, offset=1), await ids(platform="discord")) == ([2, 1], [1], [])
        assert await ids(state="running", platform="slack") == await ids(person=f"slack:{people.colleague}") == [2]
        assert await ids(thread_id=first["thread_id"]) == [1]
        assert "Half a pair" in (await site.ok("GET /api/runs/1/steps"))["items"][-1]["output"]

        today = datetime.now(UTC).date()
        await spend(site, (2, "slack:U9", "big", 5000, 1.5), (2, "slack:U9", "small", 70, "NULL"))
        usage = await site.ok("GET /api/usage", since=today - timedelta(2), person="slack:U9")
        assert [(day["cost"], day["tokens"]) for day in usage["days"]] == [(1.5, 5070), (0, 0), (0, 0)]
        assert usage["total"] == {"cost": 1.5, "tokens": 5070, "calls": 2, "unpriced_tokens": 70}
        assert [(row["name"], row["cost"]) for row in usage["by_model"]] == [("big", 1.5), ("small", None)]
        assert (await site.ok("GET /api/usage", person=first["person"]))["total"]["cost"] is None
        budgets = {each["scope"]: each for each in (await site.ok("GET /api/usage/budgets"))["items"]}
        assert budgets[f"person:{first['person']}"]["summary"] == "1,000 of 100,000 tokens"
        assert budgets["installation"]["cost_cap"] == 500
        assert "the limit is 366" in (await site.refused("GET /api/usage", since="0001-01-01"))[1]
        assert "after" in (await site.refused("GET /api/usage", since="9999-12-31"))[1]

        assert await site.refused("POST /api/runs/1/stop") == (409, "Run 1 has ended already.")
        assert (await site.ok("POST /api/runs/2/stop"))["state"] == "stopped"
        gate.set()
        await site.settled()
        assert not [post for post in people.posts if "You said" in post.text]

        everything = await site.ok("GET /api/audit", since="0001-01-01", until="9999-12-31")
        assert [everything["items"][0][name] for name in ("action", "subject", "run")] == ["commanded", "stop", 2]
        newest = await site.ok("GET /api/audit", limit=2, until=today)
        rest = await site.ok("GET /api/audit", before=newest["next_before"])
        assert (newest["items"] + rest["items"], rest["next_before"]) == (everything["items"], None)
        assert not (await site.ok("GET /api/audit", until=today - timedelta(1)))["items"]
        assert len((await site.ok("GET /api/audit", q="STOP", actor=THE_OPERATOR.principal, run=2))["items"]) == 1


async def test_a_call_is_shown_exactly_allowed_for_good_and_made_to_ask_again(any_site):
    site, people = any_site, any_site.chat
    (site.home / "config.yaml").write_text(FOUR_EYES)
    site.model.script = planning
    async with site.serving():
        await site.says(chat := await people.mention("plan"), "Approval 1")
        (request,) = (await site.ok("GET /api/approvals"))["items"]
        assert (request["subject"], request["approver"], request["run"]) == ("write_todos", "other", 1)
        assert "Order \\u202enails" in request["arguments"]

        decided = await site.ok("POST /api/approvals/1/decision", {"choice": "always"})
        assert (decided["state"], decided["decided_by"]) == ("approved", THE_OPERATOR.principal)
        await site.says(chat, "Planned.")
        again = await site.refused("POST /api/approvals/1/decision", {"choice": "deny"})
        assert again == (409, "Approval 1 has already been approved.")
        assert (await site.refused("POST /api/approvals/9/decision", {"choice": "deny"}))[0] == 404
        assert not (await site.ok("GET /api/approvals"))["items"]
        assert (await site.ok("GET /api/approvals", state="past"))["items"] == [await site.ok("GET /api/approvals/1")]

        (allowance,) = (await site.ok("GET /api/allowances"))["items"]
        await site.ok(f"DELETE /api/allowances/{allowance['id']}")
        assert (await site.refused(f"DELETE /api/allowances/{allowance['id']}"))[0] == 404
        await people.follow_up(chat, "once more", mention=True)
        await site.says(chat, "Approval 2")


async def test_an_admin_uses_each_page_but_cannot_be_their_own_second_person(site):
    (site.home / "config.yaml").write_text(f"{PRICED}{FOUR_EYES}budgets:\n  person: {{tokens_a_day: 60000}}\n")
    people, site.model.script = site.chat, reporting
    admin = SignIn(f"slack:{people.user}", "An admin")
    async with (
        site.serving(HARTLINE_MODEL="main", HARTLINE_ADMINS=admin.principal),
        site.browsing(await site.link(admin)) as page,
    ):

        async def press(name, toast):
            await page.get_by_role("button", name=name).first.click()
            await expect(page.locator("#toast")).to_contain_text(toast)

        for path in ("runs", "approvals", "usage", "undelivered"):
            await page.goto(f"/{path}")
            await expect(page.locator(".empty")).to_be_visible()

        await site.says(await people.mention(f"Report on the quarter {HOSTILE}"), "The report is ready")
        await site.settled()
        site.model.script = planning
        await site.says(planned := await people.mention("Plan the order", user=people.colleague), "Approval 1")
        await site.says(await people.mention("Plan mine too"), "Approval 2")
        await site.settled()
        site.model.script = lambda request: Failure(400, HOSTILE)
        people.inject("post", "forbidden")
        await people.mention("Check the stock", user=people.colleague)
        await site.until_sql("SELECT 1 FROM outbox WHERE state = 'failed'")
        site.model.script = held(gate := asyncio.Event(), planning)
        await people.mention("Take your time", user=people.colleague)
        await until(lambda: "Take your time" in site.model.requests[-1].texts[0])

        await page.goto("/runs")
        await look(page, "runs")
        await page.get_by_label("State").select_option("running")
        await page.get_by_role("button", name="Filter").click()
        await expect(page.locator("tbody tr")).to_have_count(1)
        await page.get_by_role("link", name="Take your time").click()
        await press("Stop", "Stopped.")
        gate.set()

        await page.goto("/runs/1")
        await page.locator("summary", has_text="The report is ready").press("Enter")
        await expect(page.get_by_text("1,200 tokens in (200 cached), 80 out, $0.00")).to_be_visible()
        await look(page, "run")
        await page.get_by_role("link", name="See all that the model was given").click()
        await expect(page.locator("pre", has_text="Report on the quarter <script>")).to_be_visible()
        await look(page, "step")

        await page.goto("/approvals")
        await look(page, "approvals")
        await press("Approve", "had no part in the request")
        assert (await site.ok("GET /api/audit", action="refused"))["items"][0]["actor"] == admin.principal
        await press("Deny", "Denied.")
        await press("Always allow here", "Approved.")
        await site.says(planned, "Planned.")
        await page.get_by_role("link", name="Past").click()
        await expect(page.locator("article .badge")).to_have_text(["Denied", "Approved"])
        await page.get_by_role("link", name="Always allowed").click()
        await look(page, "allowances")
        await press("Take back", "It will ask again.")

        await page.goto("/undelivered")
        await look(page, "undelivered")
        await press("Retry", "back in line")
        await site.settled()
        assert not await site.sql("SELECT 1 FROM outbox WHERE state = 'failed'")

        days = [(ago, f"slack:U{ago % 3}", "big", 9000 * (ago % 5 + 2), 0.4 * (ago % 5 + 1)) for ago in range(1, 26)]
        await spend(site, *(day for day in days if day[0] % 7 < 5), (3, "slack:U1", HOSTILE, 30000, "NULL"))
        await page.goto("/usage")
        await page.get_by_role("link", name="30 days").click()
        await expect(page.get_by_role("img", name="Dollars a day").locator("rect")).to_have_count(30)
        await look(page, "usage")

        await page.goto("/audit?limit=12")
        await look(page, "audit")
        await page.get_by_role("link", name="Older").click()
        await page.get_by_label("Action").select_option("approved")
        await page.get_by_role("button", name="Search").click()
        await expect(page.locator("tbody tr")).to_have_count(1)
