"""Schedules through the API, in the console, and from the web chat."""

import asyncio
import uuid
from datetime import datetime

from playwright.async_api import expect

from bots.http import server
from bots.http.guard import THE_OPERATOR
from tests.bots.web.admins import HOSTILE, acting_as, admin_of
from tests.bots.web.site import look
from tests.core.bot import held
from tests.emulators.model import call, in_turn

ALL = "/api/schedules"
DECLARED = """\
schedules:
  weekly-sales:
    goal: Chart this week's sales by region, and say what changed.
    cron: "0 16 * * 5"
    channel: "telegram:-100123"
"""


async def closed(site, number):
    return await site.until_sql(f"SELECT outcome FROM firings WHERE schedule_id = {number} AND closed_at > 0")


async def test_a_schedule_is_made_run_edited_paused_and_deleted_by_an_admin(any_site):
    admin = admin_of(site := any_site)
    site.model.script = held(go_on := asyncio.Event(), lambda request: "Sign-ups are up.")
    channel = f"slack:{site.chat.spare_channel()[0]}"
    async with site.serving(HARTLINE_CONSOLE_SESSION_HOURS="168"), acting_as(site, admin):
        terms = {"goal": "Count sign-ups", "cron": "0 9 * * 1-5", "timezone": "asia/tokyo", "channel": channel}
        made = await site.ok(f"POST {ALL}", terms)
        assert (made["id"], made["owner"], made["state"], made["warning"]) == (1, admin.principal, "active", "")
        assert [each[10:] for each in made["next"]] == ["T09:00:00+09:00"] * 3
        given = await site.api.put(f"{ALL}/1/files", files={"files": ("../signups.csv", "day,count\n1,7\n")})
        assert given.json()["files"] == ["signups.csv"]

        assert (await site.ok(f"POST {ALL}/1/run"))["running"]
        assert await site.refused(f"POST {ALL}/1/run") == (409, "Schedule 1 is running already.")
        go_on.set()
        assert "asked for by Ada" in (await site.headline()).text
        assert "signups.csv" in str(site.model.requests[0].messages)
        await closed(site, 1)
        await site.fire()
        newest = await site.ok(f"GET {ALL}/1/history", limit=1)
        (first,) = (await site.ok(f"GET {ALL}/1/history", offset=newest["next_offset"]))["items"]
        assert (newest["items"][0]["due"], newest["items"][0]["run"]) == (made["next"][0], 2)
        assert [first[key] for key in ("outcome", "detail", "asked_by", "run")] == [
            "done",
            "Sign-ups are up.",
            "Ada",
            1,
        ]

        place = (await site.ok(f"GET {ALL}/1"))["place"]
        edited = await site.ok(f"PATCH {ALL}/1", terms | {"cron": None, "every": "2h", "late": "skip"})
        assert (edited["cron"], edited["every_seconds"], edited["deadline_seconds"]) == (None, 7200, 0)
        assert (edited["place"], place[0]) == (place, "#")
        assert (await site.ok(f"PATCH {ALL}/1", {"channel": ""}))["channel"] is None
        assert (await site.ok(f"DELETE {ALL}/1/files"))["files"] == []
        assert (await site.ok(f"POST {ALL}/1/pause"))["next"] == []
        await site.ok(f"POST {ALL}", {"goal": "Another", "every_seconds": 3600})
        for query, numbers in [({}, [2, 1]), ({"state": "paused"}, [1]), ({"offset": 1}, [1]), ({"owner": "x"}, [])]:
            assert [each["id"] for each in (await site.ok(f"GET {ALL}", **query))["items"]] == numbers
        following = datetime.fromisoformat((await site.ok(f"POST {ALL}/1/resume"))["next"][0])
        assert 0 < following.timestamp() - site.clock() <= 7200
        await site.ok(f"DELETE {ALL}/1")
        for request in (f"GET {ALL}/1", f"GET {ALL}/1/history", f"POST {ALL}/1/run", f"DELETE {ALL}/{2**63 - 1}"):
            assert (await site.refused(request))[0] == 404
    changes = await site.sql("SELECT actor FROM audit WHERE subject = 'schedule 1' AND action = 'changed'")
    assert changes == [(admin.principal,)] * 9


async def test_what_cannot_be_changed_is_refused_with_the_cause(site):
    (site.home / "config.yaml").write_text(DECLARED)
    async with site.serving():
        await site.until_sql("SELECT 1 FROM schedules")
        declared = await site.ok(f"GET {ALL}/1")
        assert (declared["name"], "TELEGRAM_BOT_TOKEN" in declared["warning"]) == ("weekly-sales", True)
        daily = {"goal": "Report", "every": "1d"}
        for request, body, status, words in [
            (f"PATCH {ALL}/1", {"goal": "Another"}, 409, "in config.yaml"),
            (f"DELETE {ALL}/1", None, 409, "in config.yaml"),
            (f"DELETE {ALL}/1/files", None, 409, "in config.yaml"),
            (f"POST {ALL}", {"goal": "Report", "cron": "0 25 * * *"}, 422, "cron: “0 25 * * *” has an impossible hour"),
            (f"POST {ALL}", {"goal": "Report", "at": "2001-01-01T09:00"}, 400, "That time has passed"),
            (f"POST {ALL}", {"goal": "Report"}, 400, "Say when"),
            (f"POST {ALL}", daily | {"files": ["sales.csv"]}, 422, "files"),
            (f"POST {ALL}", daily | {"skill": "juggling"}, 400, "no skill"),
            (f"POST {ALL}", daily | {"channel": "#growth"}, 400, "like slack:C012"),
            (f"POST {ALL}", daily | {"owner": "slack:U0OTHER"}, 400, "needs a channel"),
        ]:
            refusal = await site.refused(request, body)
            assert (refusal[0], words in refusal[1]) == (status, True), refusal
        assert (await site.ok(f"GET {ALL}"))["items"] == [declared]
        assert (await site.ok(f"POST {ALL}/1/pause"))["state"] == "paused"

        await site.ok(f"POST {ALL}", daily)
        await site.sql("UPDATE schedules SET terms = '{}' WHERE id = 2")
        assert "cannot be read" in (await site.ok(f"GET {ALL}/2"))["reason"]
        async with acting_as(site, THE_OPERATOR):
            assert "Cannot run" in (await site.api.get("/schedules")).text
            assert "cannot be read" in (await site.api.get("/schedules/2")).text
        await site.ok(f"DELETE {ALL}/2")


async def test_a_schedule_that_is_asked_for_in_the_web_chat_is_made_and_runs(site, monkeypatch):
    served, application = [], server.application
    monkeypatch.setattr(server, "application", lambda services: served.append(services) or application(services))
    admin, channel = admin_of(site), f"slack:{site.chat.spare_channel()[0]}"

    async def say(who, words):
        chats, thread_id = served[0].chats, str(uuid.uuid4())
        await chats.begin(who, thread_id, {})
        await chats.say(who, await chats.own(who, thread_id), words, thread_id)
        await site.settled()
        ours = f"conversation_id IN (SELECT id FROM conversations WHERE channel = '{thread_id}')"
        return str(await site.sql(f"SELECT payload FROM outbox WHERE {ours}"))

    async with site.serving():
        for who in (THE_OPERATOR, admin):
            assert "no channel: see its history" in await say(who, "!schedule add every=1d Report")
            site.model.script = in_turn(
                call("schedule", action="create", goal="Sum up", cron="0 9 * * *", channel=channel), "Done."
            )
            assert f"Posts in: {channel}" in await say(who, "Sum up each day at nine")
        assert "on the platform of its channel" in await say(admin, "!schedule add every=1d channel=telegram:-100 Go")
        owners = [each["owner"] for each in (await site.ok(f"GET {ALL}"))["items"]]
        assert owners == [admin.principal] * 2 + [THE_OPERATOR.principal] * 2
        site.model.script = lambda request: "All is well."
        for number in (3, 4):
            await say(admin, f"!schedule run {number}")
            assert await closed(site, number) == [("done",)]
        assert "All is well" in await say(admin, "!schedule history 3")
        assert len(site.headlines) == 1


async def test_the_pages_make_edit_run_pause_and_delete_a_schedule(site):
    (site.home / "config.yaml").write_text(DECLARED)
    site.model.script = held(go_on := asyncio.Event(), lambda request: f"There were 41 sign-ups. {HOSTILE}")
    async with site.serving(), site.browsing() as page:
        dialog, main = page.get_by_role("dialog"), page.locator("#main")
        await site.until_sql("SELECT 1 FROM schedules")
        await site.ok(f"POST {ALL}", {"goal": HOSTILE, "at": "2191-03-09T14:30+02:00", "check": HOSTILE, "late": "90m"})
        await page.goto("/schedules")
        await page.get_by_role("button", name="New schedule").click()
        await dialog.get_by_label("Goal").fill("Count yesterday's sign-ups")
        await dialog.get_by_role("textbox", name="Channel").fill(f"slack:{site.chat.spare_channel()[0]}")
        await dialog.get_by_label("Cron expression").fill("0 9 * *")
        await dialog.get_by_role("button", name="Schedule it").click()
        await expect(dialog.get_by_role("alert")).to_contain_text("It needs 5")
        await dialog.get_by_label("Cron expression").fill("0 9 * * 1-5")
        await look(page, "schedule-new")
        await dialog.get_by_role("button", name="Schedule it").click()
        await expect(main).to_contain_text("Schedule 3: At 09:00 on Monday through Friday")

        await page.get_by_role("button", name="Run now").click()
        await expect(main.get_by_text("Running")).to_have_count(2)
        go_on.set()
        await expect(main.get_by_text("Active")).to_be_visible(timeout=60_000)
        await page.get_by_role("button", name="Edit").click()
        await dialog.get_by_label("It runs").first.select_option("At an interval")
        await dialog.get_by_role("textbox", name="Every").fill("2h")
        await dialog.get_by_text("More options").click()
        await dialog.get_by_label("A result must meet").fill("It names the total\nIt compares with last week")
        await look(page, "schedule-edit")
        await dialog.get_by_role("button", name="Save").click()
        await expect(main).to_contain_text("Schedule 3: Every 2 hours")
        await page.get_by_role("button", name="Give it files").click()
        await dialog.locator("[type=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"1"})
        await dialog.get_by_role("button", name="Save").click()
        await expect(main).to_contain_text("a.csv")
        await expect(page.locator("tbody")).to_contain_text(HOSTILE)
        await expect(page.get_by_role("link", name="Run 1")).to_have_attribute("href", "/runs/1")
        await look(page, "schedule")

        for number in (3, 2):
            before = await site.ok(f"GET {ALL}/{number}")
            await page.goto(f"/schedules/{number}")
            await page.get_by_role("button", name="Edit").click()
            await dialog.get_by_role("button", name="Save").click()
            await expect(page.locator("#toast")).to_have_text("The schedule is changed.")
            assert await site.ok(f"GET {ALL}/{number}") == before
        await look(page, "schedule-hostile")
        await page.get_by_role("button", name="Pause").click()
        await expect(page.get_by_role("button", name="Resume")).to_be_visible()
        await page.goto("/schedules")
        await look(page, "schedules")
        await page.get_by_role("link", name="weekly-sales").click()
        await expect(main).to_contain_text("edit or delete it there")
        await expect(main.get_by_role("button")).to_have_text(["Pause", "Run now"])
        await look(page, "schedule-declared")
        await page.goto("/schedules/2")
        await page.get_by_role("button", name="Delete").click()
        await expect(page.locator("tbody tr")).to_contain_text(["sign-ups", "weekly-sales"])
        await expect(page.locator("tbody tr")).to_have_count(2)
