"""Memory through the API and in the console."""

from playwright.async_api import expect

from bots.http.guard import THE_OPERATOR
from tests.bots.web.admins import HOSTILE, acting_as, admin_of
from tests.bots.web.site import look

FACTS = "/api/memory/facts"
MINE, THEIRS = "person:terminal:local", "person:slack:U0PRIVATE"


def contents(memory):
    return [fact["content"] for fact in memory["facts"]]


async def test_a_deerflow_client_that_names_no_scope_neither_sees_nor_publishes_private_facts(site):
    admin = admin_of(site)
    async with site.serving():
        await site.ok(f"POST {FACTS}", {"content": "Is expecting twins.", "scope": THEIRS})
        await site.ok(f"POST {FACTS}", {"content": "We deploy on Tuesdays."}, scope="team")
        memory = await site.ok(
            f"POST {FACTS}", {"content": "Lives in Ghent.", "category": "context", "confidence": 0.5}
        )
        assert contents(memory) == ["We deploy on Tuesdays.", "Lives in Ghent."]
        own = memory["facts"][1]
        assert (own["id"], own["scope"], own["category"], own["confidence"]) == ("3", MINE, "fact", 1)
        assert (memory["version"], memory["lastUpdated"]) == ("1.0", own["createdAt"])
        assert await site.ok(f"PATCH {FACTS}/3", {"confidence": 0.9}) == memory == await site.ok("GET /api/memory")
        changed = await site.ok(f"PATCH {FACTS}/3", {"content": "Likes tables.", "category": "preference"})
        assert [changed["facts"][1][key] for key in ("content", "category", "scope")] == [
            "Likes tables.",
            "preference",
            MINE,
        ]
        for request in (f"PATCH {FACTS}/1", f"DELETE {FACTS}/1"):
            assert (await site.refused(request, {"scope": "team"}))[0] == 404

        async with acting_as(site, admin):
            memory = await site.ok(f"POST {FACTS}", {"content": "Is learning Dutch."})
            assert [fact["scope"] for fact in memory["facts"]] == ["team", f"person:{admin.principal}"]
            assert contents(await site.ok(f"DELETE {FACTS}/1", scope=THEIRS)) == []
        known = (await site.tell("!memory")).text
        assert [word in known for word in ("Dutch", "Tuesdays", "tables")] == [True, True, False]
        trail = await site.sql("SELECT actor, action FROM audit WHERE subject LIKE 'fact %' ORDER BY id")
    assert trail[3:] == [("terminal:local", "changed"), (admin.principal, "remembered"), (admin.principal, "forgot")]


async def test_facts_are_searched_paged_and_moved_and_a_refusal_changes_nothing(any_site):
    async with any_site.serving() as site:
        for words in ("Deploys need a review.", "We deploy on Tuesdays.", "We deploy on tuesdays", "Lunch is at noon."):
            await site.ok(f"POST {FACTS}", {"content": words, "scope": "team"})
        await site.ok(f"POST {FACTS}", {"content": "Lunch is at noon.", "scope": THEIRS})
        before = await site.ok("GET /api/memory", scope="all")
        assert [fact["id"] for fact in before["facts"]] == ["1", "2", "3", "4"]
        first = await site.ok("GET /api/memory", q="deploy", order="newest", limit=1)
        last = await site.ok("GET /api/memory", q="deploy", order="newest", limit=1, offset=first["next_offset"])
        assert (contents(first), contents(last)) == (["We deploy on Tuesdays."], ["Deploys need a review."])
        assert last["next_offset"] is None
        for request, body, query, status, words in [
            (f"POST {FACTS}", {"content": "x" * 501}, {}, 400, "at most 500 characters"),
            (f"POST {FACTS}", {"content": " "}, {}, 400, "cannot be empty"),
            (f"POST {FACTS}", {"content": "A", "scope": "everyone"}, {}, 400, "is no scope"),
            (f"POST {FACTS}", {"content": "A", "scope": "team"}, {"scope": "nobody"}, 400, "is no scope"),
            (f"POST {FACTS}", {"content": "A"}, {"scope": ["me", "team"]}, 422, "one scope"),
            (f"PATCH {FACTS}/4", {"scope": "team"}, {"scope": THEIRS}, 400, "fact 3 already"),
            (f"DELETE {FACTS}/{2**63 - 1}", None, {"scope": "all"}, 404, "no fact"),
        ]:
            refusal = await site.refused(request, body, **query)
            assert (refusal[0], words in refusal[1]) == (status, True), refusal
        assert await site.ok("GET /api/memory", scope="all") == before
        moved = await site.ok(f"PATCH {FACTS}/1", {"scope": "channel:slack:C0OPS"})
        assert (moved["facts"][-1]["id"], moved["facts"][-1]["scope"]) == ("1", "channel:slack:C0OPS")
        async with acting_as(site, THE_OPERATOR):
            assert "channel:slack:C0OPS (1)" in (await site.api.get("/memory")).text


async def test_the_page_lists_by_scope_and_searches_adds_edits_and_forgets(site):
    async with site.serving(), site.browsing() as page:
        await page.goto("/memory")
        await expect(page.get_by_text("Nothing is remembered here yet")).to_be_visible()
        await site.ok(f"POST {FACTS}", {"content": "Is expecting twins.", "scope": THEIRS})
        await site.ok(f"POST {FACTS}", {"content": "Give figures in euros.", "category": "preference"})
        await site.ok(f"POST {FACTS}", {"content": HOSTILE, "scope": "team"})
        dialog, rows = page.get_by_role("dialog"), page.locator("tbody tr")
        await page.get_by_role("button", name="Add a fact").click()
        await dialog.get_by_role("textbox", name="Fact").fill("We deploy on Tuesdays.")
        await look(page, "memory-add")
        await dialog.get_by_role("button", name="Add").click()
        await expect(rows).to_contain_text(["We deploy on Tuesdays.", HOSTILE, "Give figures in euros."])
        await expect(page.locator("#main")).not_to_contain_text("twins")
        await look(page, "memory")

        await page.get_by_role("link", name="Show every scope").click()
        await expect(rows).to_have_count(4)
        await page.get_by_label("With the words").fill("twins")
        await page.keyboard.press("Enter")
        await expect(rows).to_have_count(1)
        await page.get_by_role("button", name="Edit").click()
        await dialog.get_by_role("textbox", name="Fact").fill("Has twins.")
        await dialog.get_by_role("button", name="Save").click()
        await expect(rows).to_contain_text(["Has twins."])
        assert contents(await site.ok("GET /api/memory", scope=THEIRS)) == ["Has twins."]
        await page.get_by_role("button", name="Forget").click()
        await expect(page.get_by_text("No fact has all of those words")).to_be_visible()
