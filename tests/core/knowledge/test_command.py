"""`hartline knowledge`."""

import asyncio
import json
from pathlib import Path

import pytest

from core.knowledge import loading
from tests.emulators.base import until
from tests.emulators.model import KEY

SAMPLES = Path(__file__).parents[1] / "attachments" / "samples"
HANDBOOK = (
    "---\nauthor: People team\ndate: 2024-03-09\ntags: [policy]\n---\n# Handbook\n\n## Time off\n\nVacation is {}."
)


@pytest.fixture
def knowledge(command, tmp_path, embeddings, database_url):
    env = {"HARTLINE_HOME": str(tmp_path / "home"), "HARTLINE_SANDBOX": "none", "HARTLINE_DATABASE_URL": database_url}

    async def run(*arguments, **more):
        outcome = await asyncio.to_thread(command, "knowledge", *arguments, **env | embeddings.env | more)
        return json.loads(outcome.out) if "--json" in arguments else outcome

    return run


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "handbook.md").write_text(HANDBOOK.format("28 days"))
    (folder / "oncall.txt").write_text("The pager rotates on Mondays.")
    return folder


def statuses(report):
    return {Path(each["origin"]).name: each["status"] for each in report["documents"]}


async def test_a_folder_is_added_searched_brought_up_to_date_and_removed(knowledge, folder, embeddings):
    assert "2 added. 2 passages stored." in (await knowledge("add", folder, "--tag", "wiki")).out
    best, *_ = (await knowledge("search", "holiday", "--json"))["passages"]
    assert (best["heading"], best["authors"], best["date"]) == ("Handbook > Time off", ["People team"], "2024-03-09")
    assert (best["tags"], "28 days" in best["text"]) == (["policy", "wiki"], True)

    (folder / "handbook.md").write_text(HANDBOOK.format("30 days"))
    embeddings.texts.clear()
    again = await knowledge("add", folder, "--tag", "wiki", "--json")
    assert (statuses(again), len(embeddings.texts)) == ({"handbook.md": "replaced", "oncall.txt": "unchanged"}, 1)
    shown = (await knowledge("search", "vacation", "--author", "people", "--since", "2024")).out
    assert ("30 days" in shown, "28 days" in shown, "pager" in shown) == (True, False, False)

    (folder / "oncall.txt").unlink()
    assert "until you add --prune: oncall.txt" in (await knowledge("add", folder, "--tag", "wiki")).out
    await knowledge("add", folder, "--tag", "wiki", "--prune")
    assert [Path(each["origin"]).name for each in await knowledge("list", "--json")] == ["handbook.md"]
    figures = await knowledge("stats", "--json")
    assert (figures["scopes"], figures["search"]["vectors"], figures["relations"] > 0) == ({"team": 1}, 1, True)

    assert "nothing was removed" in (await knowledge("remove", folder, f"{folder}-other")).error
    assert "Removed 1 document," in (await knowledge("remove", folder)).out
    figures = await knowledge("stats", "--json")
    assert (figures["passages"], figures["search"]["vectors"], figures["relations"]) == (0, 0, 0)


@pytest.mark.parametrize("database_url", [""], ids=["sqlite"])
async def test_each_file_that_cannot_be_read_is_named_and_its_earlier_version_stays(knowledge, folder, bubblewrap):
    for name in ("report.pdf", "locked.pdf", "photo.jpg"):
        (folder / name).write_bytes((SAMPLES / name).read_bytes())
    await knowledge("add", folder, **bubblewrap)
    (folder / "report.pdf").write_bytes(b"%PDF-1.7 and no more")
    report = await knowledge("add", folder, folder / "missing.txt", "--json", **bubblewrap)
    faults = {
        Path(each["origin"]).name: each["remarks"][0] for each in report["documents"] if each["status"] == "failed"
    }
    assert ("password" in faults["locked.pdf"], "no such file" in faults["missing.txt"]) == (True, True)
    assert ("damaged" in faults["report.pdf"], [Path(e["origin"]).name for e in report["skipped"]]) == (
        True,
        ["photo.jpg"],
    )
    assert [each["format"] for each in await knowledge("list", "report", "--json")] == ["pdf"]
    assert (await knowledge("add", folder / "missing.txt")).status == 1


@pytest.mark.parametrize("database_url", [""], ids=["sqlite"])
async def test_a_page_is_added_through_the_guard_and_no_secret_is_stored(knowledge, site, model):
    page = site.add("/runbook", f"Restart the ingest worker with the key {KEY} when the queue is stuck.")
    (refused,) = (await knowledge("add", page, "--json"))["documents"]
    assert (refused["status"], site.requests) == ("failed", [])
    await knowledge("add", page, HARTLINE_WEB_ALLOW="127.0.0.1", **model.env)
    (found,) = (await knowledge("search", "queue", "--json"))["passages"]
    assert (found["origin"], "ingest worker" in found["text"], KEY in found["text"]) == (page, True, False)


@pytest.mark.parametrize("database_url", [""], ids=["sqlite"])
async def test_without_embeddings_full_text_works_and_says_so(knowledge, folder, embeddings):
    embeddings.status = 500
    assert "only their words find" in (await knowledge("add", folder)).out
    found = await knowledge("search", "pager", "--json")
    assert ("pager" in found["passages"][0]["text"], "Only full text" in found["notice"]) == (True, True)
    embeddings.status = 200
    assert (await knowledge("reindex")).status == 0
    assert (await knowledge("search", "pager", "--json"))["notice"] == ""


@pytest.mark.parametrize("database_url", [""], ids=["sqlite"])
async def test_no_field_keeps_a_secret_and_a_second_scope_is_pointed_out(knowledge, folder, model):
    (folder / "keys.md").write_text(f"# Key {KEY}\n\nSee [the vault](https://vault.test/?key={KEY}).")
    await knowledge("add", folder, **model.env)
    await knowledge("graph", "export", graph := folder.parent / "graph.xml")
    assert KEY not in str(await knowledge("search", "vault", "--json")) + graph.read_text()
    assert "say who may find" in (await knowledge("add", folder, "--include-private")).error
    assert "Also kept for team" in (await knowledge("add", folder, "--scope", "me")).out


@pytest.mark.parametrize("database_url", [""], ids=["sqlite"])
async def test_nothing_is_deleted_on_a_doubt(knowledge, folder, embeddings):
    await knowledge("add", folder)
    (folder.parent / "1").mkdir()
    assert "both a document's number and a path" in (await knowledge("remove", "1")).error
    embeddings.status = 500
    assert "Nothing was changed" in (await knowledge("reindex", "--vectors")).error
    for file in folder.iterdir():
        file.unlink()
    await knowledge("add", folder, "~no-such-user/x", "--prune")
    figures = await knowledge("stats", "--json")
    assert (figures["documents"], figures["search"]["vectors"]) == (2, 2)


async def test_each_option_of_search_narrows_it(knowledge, folder):
    async def found(*options):
        passages = (await knowledge("search", "holiday pager", "--no-graph", "--json", *options))["passages"]
        return sorted(Path(each["origin"]).stem for each in passages)

    await knowledge("add", folder)
    assert await found() == ["handbook", "oncall"]
    for options in (("--way", "text"), ("--document", "oncall"), ("--format", "text")):
        assert await found(*options) == ["oncall"]
    for options in (("--tag", "policy"), ("--until", "2024-03")):
        assert await found(*options) == ["handbook"]
    assert await found("--scope", "me") == []


async def test_adding_resumes_after_a_kill(hartline, embeddings, tmp_path, database_url):
    hartline.env |= embeddings.env | {"HARTLINE_DATABASE_URL": database_url}
    (log := tmp_path / "log.md").write_text("".join(f"# Entry {n}\n\nWord{n} happened.\n\n" for n in range(1000)))
    embeddings.answering.clear()
    adding = await hartline.start("knowledge", "add", log)
    await until(lambda: embeddings.requests, timeout=120)
    await adding.kill()
    embeddings.answering.set()
    assert "1 unchanged" in (await hartline.run("knowledge", "add", log)).out
    figures = json.loads((await hartline.run("knowledge", "stats", "--json")).out)
    assert (figures["passages"], figures["search"]["vectors"], figures["search"]["missing"]) == (1000, 1000, 0)


async def test_a_file_that_was_half_stored_is_out_of_sight_and_goes_on_from_there(knowledge, folder, monkeypatch):
    async def store(database, document, start, chunks):
        if start == 4 and not starts.count(4):
            starts.append(start)
            raise KeyboardInterrupt
        starts.append(start)
        await whole(database, document, start, chunks)

    await knowledge("add", file := folder / "handbook.md")
    starts, whole = [], loading._store
    monkeypatch.setattr(loading, "BATCH", 2)
    monkeypatch.setattr(loading, "_store", store)
    file.write_text("".join(f"# Part {n}\n\nVacation rule {n}.\n\n" for n in range(7)))
    assert (await knowledge("add", file)).status == 130
    (earlier,) = (await knowledge("search", "vacation", "--json"))["passages"]
    assert "28 days" in earlier["text"]
    await knowledge("add", file)
    assert (await knowledge("stats", "--json"))["unfinished"] == 0
    found = (await knowledge("search", "vacation", "-n", 20, "--json"))["passages"]
    assert (starts, sorted(each["text"].splitlines()[-1] for each in found)) == (
        [0, 2, 4, 4, 6],
        [f"Vacation rule {n}." for n in range(7)],
    )
