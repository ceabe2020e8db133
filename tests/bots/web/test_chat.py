"""The web chat and the history of threads, in a real browser."""

import asyncio
import uuid
from pathlib import Path

from playwright.async_api import expect

from bots.database import open_storage
from core.policy.erasure import Eraser, survey
from storage.anonymising import Person
from storage.sign_ins import SignIn
from tests.bots.web.site import look
from tests.emulators.model import Reply, call, in_turn

expect.set_options(timeout=30_000)

OUT = "/mnt/user-data/outputs"
HOSTILE = (
    "<script>document.title = 'taken'</script> <img src=x onerror=alert(1)> [click](javascript:alert(1)) "
    "![pixel](https://elsewhere.example/?secret) [settings](/models) " + "W" * 300
)
PAGE = "<h1>Report</h1><script>document.querySelector('h1').textContent = 'It ran'</script>"
CHART = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="440" height="150" font-family="sans-serif" font-size="13">'
    + "".join(
        f'<text x="16" y="{33 + 30 * n}">{name}</text><rect x="70" y="{18 + 30 * n}" width="{sold * 0.75}" '
        f'height="21" fill="#17695a"/><text x="{78 + sold * 0.75}" y="{33 + 30 * n}">{sold}</text>'
        for n, (name, sold) in enumerate({"West": 412, "North": 355, "East": 240, "South": 198}.items())
    )
    + "</svg>"
)
SALES = b"region,units\nWest,412\nNorth,355\nEast,240\nSouth,198\n"


def plan(done):
    steps = ("Read the table", "Check the totals", "Draw the chart")
    states = ["completed"] * done + ["in_progress"] + ["pending"] * 2
    return call("write_todos", todos=[{"content": a, "status": b} for a, b in zip(steps, states, strict=False)])


async def write(page, words):
    await page.get_by_label("Message", exact=True).fill(words)
    await page.keyboard.press("Enter")


async def test_sign_in_upload_a_streamed_run_a_download_and_an_approval(site):
    checked, rest = asyncio.Event(), asyncio.Event()
    answer = "**West sold the most:** 412 of 1,205 units, which is 34%. North follows with 355. "
    lead = in_turn(
        plan(1),
        call("task", description="Check the totals", prompt="Add them up."),
        call("write_file", path=f"{OUT}/units-by-region.svg", content=CHART),
        plan(3),
        call("present_files", filepaths=[f"{OUT}/units-by-region.svg"]),
        Reply(answer, pieces=(rest, "The chart has all four regions.")),
    )

    async def script(request):
        if "Add them up." in request.said[-1]:
            await checked.wait()
            return "They add up to 1,205."
        return lead(request)

    site.model.script = script
    async with site.serving(), site.browsing() as page:
        await look(page, "new-chat")
        await page.set_input_files("#chooser", {"name": "sales.csv", "mimeType": "text/csv", "buffer": SALES})
        await expect(page.get_by_label("Remove sales.csv")).to_be_visible()
        await write(page, "Which region sold the most? Chart it.")
        await expect(page.get_by_text("▸ Check the totals")).to_be_visible()
        await expect(page.get_by_text("↳ Check the totals")).to_be_visible()
        assert "West,412" in str(site.model.requests[0].messages)
        await look(page, "chat-working")
        checked.set()
        await expect(page.locator("[aria-busy] strong")).to_have_text("West sold the most:")
        rest.set()
        await expect(page.get_by_text("The chart has all four regions.")).to_be_visible()
        await expect(page.get_by_text("West sold the most:")).to_have_count(1)
        await expect(page.get_by_role("img", name="units-by-region.svg")).to_have_js_property("naturalWidth", 440)
        await expect(page.get_by_role("button", name="Stop")).to_be_hidden()
        await page.locator("summary").click()
        await look(page, "chat")
        async with page.expect_download() as saving:
            await page.get_by_label("Download units-by-region.svg").click()
        assert Path(await (await saving.value).path()).read_text() == CHART

        (site.home / "config.yaml").write_text("approvals:\n  reads: {tools: [read_file], verdict: ask}\n")
        site.model.script = in_turn(call("read_file", path="../uploads/sales.csv"), lambda r: r.results[0])
        await page.get_by_role("link", name="New chat").click()
        await page.set_input_files("#chooser", {"name": "sales.csv", "mimeType": "text/csv", "buffer": SALES})
        await expect(page.get_by_label("Remove sales.csv")).to_be_visible()
        await write(page, "Read it")
        await expect(page.get_by_text("may I call read_file?")).to_be_visible()
        await look(page, "chat-approval")
        await page.get_by_role("button", name="Approve").press("Enter")
        await expect(page.get_by_text("Approved by the operator")).to_be_visible()
        await expect(page.locator(".text-line")).to_contain_text("West,412")
        await expect(page.get_by_role("button", name="Approve")).to_have_count(0)


async def test_what_the_model_writes_runs_no_script_and_a_run_is_answered_and_stopped(site):
    files = {"page.html": PAGE, "notes.md": HOSTILE, "table.csv": f'a,b\n"{HOSTILE}",2\n', "log.txt": HOSTILE}
    site.model.script = in_turn(
        Reply(calls=tuple(("write_file", {"path": f"{OUT}/{a}", "content": b}) for a, b in files.items())),
        *"???",
        call("present_files", filepaths=[f"{OUT}/{name}" for name in files]),
        Reply(HOSTILE, calls=(("ask_clarification", {"question": "Which?", "options": ["<b>One</b>", "Two"]}),)),
    )
    async with site.serving(), site.browsing() as page:
        await write(page, HOSTILE)
        await expect(page.locator(".question-line")).to_contain_text("<script>document.title")
        assert await page.locator("#lines :is(script, img, b, .prose [href^='/'], [href^=javascript])").count() == 0
        await look(page, "chat-hostile")
        site.model.script = lambda _: Reply("Going on ", pieces=(asyncio.Event(),))
        await page.get_by_role("button", name="<b>One</b>").click()
        await expect(page.get_by_text("Going on")).to_be_visible()
        await page.get_by_role("button", name="Stop").click()
        await expect(page.get_by_text("Stopped.", exact=True)).to_be_visible()
        await expect(page.get_by_text("Going on")).to_have_count(0)
        assert await site.sql("SELECT state FROM runs ORDER BY id") == [("done",), ("stopped",)]

        for name in ("notes.md", "table.csv", "log.txt"):
            await page.get_by_label(f"Preview {name}").click()
            await expect(page.locator("#main")).to_contain_text("<script>document.title")
            await look(page, f"file-{name}")
            await page.get_by_role("link", name="Back to the thread").click()
        await page.get_by_label("Preview page.html").click()
        await expect(page.frame_locator("iframe").locator("h1")).to_have_text("Report")
        await look(page, "file-page.html")


async def test_the_history_shows_every_platform_and_only_the_owner_writes_or_sees_replies_to_commands(any_site):
    thread = uuid.uuid4()
    admin = SignIn(f"slack:{any_site.chat.colleague}", "colleague")
    async with any_site.serving(HARTLINE_ADMINS=admin.principal) as site, site.browsing() as page:
        chat = await site.chat.mention("Is **the** deploy done?", files={"log.txt": b"ok"})
        await site.answer(chat)
        async with site.signed_in(await site.link(admin)) as theirs, site.signed_in() as mine:
            for number, words in ((1, "Plan the week"), (1, "Plan the week"), (2, "/console")):
                await theirs.post(f"/chat/{thread}/messages", json={"text": words, "key": f"{number:032}"})
                await site.settled()
            assert "/sign-in/" in (await theirs.get(f"/chat/{thread}")).text
            refused = await mine.post(f"/chat/{thread}/messages", json={"text": "Hi", "key": "3" * 32})
            assert refused.status_code == 403
        assert await site.sql("SELECT principal FROM runs WHERE id > 1") == [(admin.principal,)]

        await page.get_by_role("link", name="Threads").click()
        await expect(page.locator("tbody a")).to_have_text(["Plan the week", "Is **the** deploy done?"])
        await look(page, "threads")
        await page.get_by_role("link", name="Plan the week").click()
        await expect(page.locator("#lines article")).to_have_count(2)
        await expect(page.locator("#composer")).to_have_count(0)
        await page.goto("/threads?platform=slack")
        await page.locator("tbody a").click()
        await site.chat.follow_up(chat, "And now?")
        await expect(page.get_by_text("You said: And now?")).to_be_visible()
        await look(page, "thread")
        assert await site.sql("SELECT count(*) FROM audit WHERE subject LIKE 'thread %'") == [(2,)]
        await page.goto(f"/threads/{uuid.uuid4()}")
        await expect(page.get_by_role("heading")).to_have_text("Not found")
        await look(page, "error")


async def test_erasing_an_admin_takes_their_web_threads_uploads_and_session(any_site):
    admin = SignIn(f"slack:{any_site.chat.colleague}", "colleague")
    async with any_site.serving(HARTLINE_ADMINS=admin.principal) as site:
        async with site.signed_in(await site.link(admin)) as theirs, open_storage(site.config) as database:
            await theirs.post(f"/api/threads/{uuid.uuid4()}/uploads", files={"files": ("cv.txt", b"Never sent")})
            await theirs.post(f"/chat/{(thread := uuid.uuid4())}/messages", json={"text": "Hi", "key": "1" * 32})
            await site.settled()
            async with database.read() as work:
                assert not await work.retention.has_lost_words(str(thread), 1)
            person = Person("slack", site.chat.colleague)
            await Eraser(database, site.home, person, "terminal:local").erase(await survey(database, person))
            assert (await theirs.get("/chat")).status_code == 401
        assert (await site.sql("SELECT id FROM threads"), list(site.home.glob("threads/*/uploads/*"))) == ([], [])
        assert site.chat.colleague not in str(await site.sql("SELECT * FROM audit"))
