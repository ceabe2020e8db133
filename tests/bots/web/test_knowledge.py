"""The knowledge bank through the API and in the console."""

import asyncio
import io
import zipfile

from playwright.async_api import expect

from core.knowledge import loading
from tests.bots.web.admins import HOSTILE, acting_as, admin_of
from tests.bots.web.site import look
from tests.emulators import web
from tests.emulators.embeddings import EmbeddingServer

BANK = "/api/knowledge"
THEIRS = "person:slack:U0PRIVATE"
NOTES = {
    "handbook.md": "---\nauthor: Émile\ndate: 2031-03-09\ntags: [people]\n---\n# Handbook\n\n"
    "Vacation is 28 days a year.\n\n## On call\n\nSee [the pager](pager.md) and [expenses](https://wiki.test/expenses).",
    "pager.md": "---\nauthor: Grace\n---\n# Pager rota\n\nIt changes hands each Monday at ten.",
}


async def upload(site, files, **fields):
    named = [("files", (name, content)) for name, content in files.items()]
    return await site.api.post(f"{BANK}/uploads", files=named, data=fields)


async def found(site, words, **query):
    return [each["origin"] for each in (await site.ok(f"GET {BANK}/search", q=words, **query))["passages"]]


async def test_documents_are_added_found_related_replaced_and_removed(any_site):
    admin = admin_of(site := any_site)
    async with EmbeddingServer({"holiday": "vacation"}) as embeddings, site.serving(**embeddings.env):
        added = (await upload(site, NOTES | {"empty.md": ""}, tags="hr, #wiki")).json()
        assert [(each["id"], each["status"]) for each in added["documents"]] == [
            (1, "added"),
            (2, "added"),
            (None, "failed"),
        ]
        assert "empty.md: not added. It is empty." in added["message"]
        diary = {"title": "Diary", "text": "My vacation is in Crete.", "scope": "me", "tags": ["people"]}
        async with acting_as(site, admin):
            assert (await site.ok(f"POST {BANK}/documents", diary))["scope"] == f"person:{admin.principal}"
            assert await found(site, "Crete", way="text") == ["uploaded/Diary.md"]
        assert await found(site, "Crete", way="text") == []
        assert await found(site, "Crete", way="text", scope="all") == ["uploaded/Diary.md"]
        assert await found(site, "holiday", way="text") == []
        assert await found(site, "holiday", way="vectors", limit=1, graph=False) == ["uploaded/handbook.md"]
        assert "uploaded/pager.md" in await found(site, "expenses", way="text")
        assert await found(site, "expenses", way="text", graph=False) == ["uploaded/handbook.md"]
        for filters in ({"author": "grace"}, {"document": "rota", "tag": ["hr", "wiki"], "format": "markdown"}):
            assert await found(site, "vacation Monday", **filters) == ["uploaded/pager.md"]
        assert set(await found(site, "vacation Monday", since="2031", until="2031-03")) == {"uploaded/handbook.md"}

        listed = await site.ok(f"GET {BANK}/documents", scope="all", limit=2)
        assert ([each["id"] for each in listed["items"]], listed["next_offset"]) == ([3, 2], 2)
        assert listed["items"][0]["added_by"] == admin.principal
        assert (await site.ok(f"GET {BANK}/documents", q="ROTA"))["items"] == [await site.ok(f"GET {BANK}/documents/2")]
        (second,) = (await site.ok(f"GET {BANK}/documents/1/passages", offset=1))["items"]
        assert (second["position"], second["heading"].endswith("On call")) == (1, True)
        figures = await site.ok(f"GET {BANK}/statistics")
        assert (figures["documents"], figures["scopes"]["team"], figures["search"]["vectors"]) == (3, 3, 4)

        entities = (await site.ok(f"GET {BANK}/graph/entities"))["items"]
        assert (entities[0]["name"], "Diary" in str(entities)) == ("Handbook", False)
        for each in entities:
            assert (await site.ok(f"GET {BANK}/graph/neighbours", name=each["name"]))["relations"], each
        assert "Diary" not in str(await site.ok(f"GET {BANK}/graph/neighbours", name="people"))
        assert "Diary" in str(await site.ok(f"GET {BANK}/graph/neighbours", name="people", scope="all"))
        (path,) = (await site.ok(f"GET {BANK}/graph/paths", name="emile", to="Grace"))["paths"]
        assert [step["predicate"] for step in path] == ["wrote in", "links to", "wrote in"]
        status, words = await site.refused(f"GET {BANK}/graph/neighbours", name="Grase")
        assert (status, words.endswith("nearest names are: Grace.")) == (404, True)

        newer = {"pager.md": "It changes hands each Friday."}
        assert "another document of that name" in (await upload(site, newer)).json()["detail"]
        assert await found(site, "Friday", way="text") == []
        (replaced,) = (await upload(site, newer, replace="true")).json()["documents"]
        assert (replaced["status"], await found(site, "Monday", way="text")) == ("replaced", [])
        await site.ok(f"DELETE {BANK}/documents/{replaced['id']}")
        assert await found(site, "Friday", way="text") == []
        assert (await site.refused(f"GET {BANK}/documents/{replaced['id']}"))[0] == 404
        trail = await site.sql("SELECT actor, action FROM audit WHERE subject LIKE 'document %' ORDER BY id")
    assert trail[2:] == [(admin.principal, "added"), ("terminal:local", "added"), ("terminal:local", "removed")]


async def test_a_page_passes_the_guard_and_no_path_of_the_host_is_read(site, tmp_path):
    (note := tmp_path / "note.md").write_text("Only on the host.")
    async with web.Site() as pages, site.serving():
        address = pages.add("/runbook", "Restart the ingest worker when the queue is stuck.")
        for body, status in [
            ({"url": address}, 400),
            ({"url": str(note)}, 400),
            ({"url": note.as_uri()}, 400),
            ({"path": str(note)}, 422),
            ({"text": "No title."}, 422),
            ({"text": "Both.", "title": "Both", "url": address}, 422),
        ]:
            assert (await site.refused(f"POST {BANK}/documents", body))[0] == status, body
        for files, fields, words in [
            ({"a/same.md": "One.", "b/same.md": "Two."}, {}, "the same name"),
            ({"result.json": "{}"}, {"include_private": "true"}, "name a scope"),
            ({"note.md": "One."}, {"scop": "me"}, "scop"),
            ({"notes.zip": _zipped(NOTES)}, {}, "needs a sandbox"),
        ]:
            assert words in (await upload(site, files, **fields)).json()["detail"]
        assert "must be a date" in (await site.refused(f"GET {BANK}/search", q="queue", since="May"))[1]
        assert (pages.requests, await site.sql("SELECT * FROM documents")) == ([], [])


def _zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


async def test_a_client_that_drops_leaves_nothing_half_added(any_site, monkeypatch):
    async def store_one_batch(database, document, start, chunks):
        if start:
            halfway.set()
            await asyncio.Event().wait()
        await store(database, document, start, chunks)

    halfway, store = asyncio.Event(), loading._store
    longer = {"log.md": "".join(f"# Entry {n}\n\nWord{n} happened.\n\n" for n in range(loading.BATCH + 1))}
    async with any_site.serving() as site:
        await upload(site, {"log.md": "Nothing has happened yet."})
        before = await site.ok(f"GET {BANK}/documents"), await site.ok(f"GET {BANK}/statistics")
        with monkeypatch.context() as patch:
            patch.setattr(loading, "_store", store_one_batch)
            sending = asyncio.create_task(upload(site, longer, replace="true"))
            await asyncio.wait_for(halfway.wait(), 60)
            assert await found(site, "Word1") == []
            sending.cancel()
            await site.until_sql("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM documents WHERE state = 'loading')")
        assert (await site.ok(f"GET {BANK}/documents"), await site.ok(f"GET {BANK}/statistics")) == before
        assert (await upload(site, longer, replace="true")).json()["documents"][0]["passages"] == loading.BATCH + 1


async def test_an_archive_is_read_in_the_servers_sandbox(site, bubblewrap):
    async with site.serving(**bubblewrap):
        assert (await upload(site, {"export.zip": _zipped(SLACK_EXPORT)})).json()["documents"][0]["status"] == "added"
        assert await found(site, "canary") == ["uploaded/export.zip"]


SLACK_EXPORT = {
    "users.json": '[{"id": "U1", "name": "grace"}]',
    "channels.json": '[{"id": "C1", "name": "ops"}]',
    "ops/2031-03-09.json": '[{"type": "message", "user": "U1", "ts": "1930000000.1", "text": "The canary is green."}]',
}


async def test_the_pages_add_list_search_browse_the_graph_and_remove(site):
    async with web.Site() as pages, site.serving(HARTLINE_WEB_ALLOW="127.0.0.1"), site.browsing() as page:
        dialog, rows = page.get_by_role("dialog"), page.locator("tbody tr")

        async def add(button, count, **fields):
            await page.get_by_role("button", name=button).click()
            for name, value in fields.items():
                field = dialog.locator(f"[name={name}]")
                await (field.set_input_files(value) if name == "files" else field.fill(value))
            await dialog.get_by_role("button", name="Add", exact=True).click()
            await expect(rows).to_have_count(count, timeout=30_000)

        await page.goto("/knowledge")
        await expect(page.get_by_text("No documents here yet")).to_be_visible()
        files = [{"name": name, "mimeType": "text/markdown", "buffer": text.encode()} for name, text in NOTES.items()]
        await add("Add files", 2, files=files, tags="hr, wiki")
        await add("Add a web page", 3, url=pages.add("/runbook", "Restart the worker when the pager rings."))
        await add("Add a text", 4, title=HOSTILE[:150], text=f"The pager says `{HOSTILE}`", tags=f"hr, {HOSTILE[:50]}")
        await look(page, "knowledge")

        await page.get_by_role("link", name="Search").click()
        await page.get_by_label("A question, or some words").fill("pager")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("article").filter(has_text=HOSTILE)).to_have_count(1)
        await page.get_by_text("Filters").click()
        await look(page, "knowledge-search")
        await page.get_by_label("Since").fill("spring")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text("must be a date")

        await page.get_by_role("link", name="Graph").click()
        await expect(page.get_by_text("The most connected")).to_be_visible()
        await look(page, "graph")
        await page.get_by_role("link", name="hr tag").click()
        await expect(rows).to_have_count(3)
        await rows.get_by_role("link", name="Handbook", exact=True).click()
        await expect(rows.filter(has_text="Émile")).to_have_count(1)
        await look(page, "graph-entity")
        await page.get_by_label("Path to another").fill("Grase")
        await page.keyboard.press("Enter")
        await page.get_by_role("link", name="Grace").click()
        await expect(page.get_by_text("A path of 2 relations")).to_be_visible()
        await look(page, "graph-path")

        await page.get_by_role("link", name="uploaded/handbook.md").click()
        await expect(page.locator(".passage:target")).to_contain_text("the pager")
        await look(page, "document")
        await page.get_by_role("button", name="Remove").click()
        await expect(rows).to_have_count(3)
