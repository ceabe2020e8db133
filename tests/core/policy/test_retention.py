"""What passes its age goes, and nothing else does."""

import asyncio
import io
import json
import os
import time
from datetime import UTC, datetime

import pytest

from core.policy import remains, retention
from core.policy.sweeping import DAY
from sandbox import clearing
from storage.blobs import Blobs
from tests.core.agent.scripts import NOTES, is_summary, sent
from tests.core.bot import held
from tests.core.policy.words import diligent, files_with, places_with, prune, rows_with, unpaced
from tests.core.schedules.team import Team
from tests.emulators.base import until
from tests.emulators.model import call, echo, in_turn

ALL = {"transcripts": 30, "traces": 30, "files": 30}


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    unpaced(monkeypatch)


@pytest.fixture
def team(telegram, model, tmp_path):
    model.script = diligent
    return Team(telegram, model, tmp_path)


@pytest.fixture
def each_team(telegram, model, tmp_path, database_url):
    model.script = diligent
    return Team(telegram, model, tmp_path, database_url)


async def say(team, words, **options):
    """Privately. Returns a moment after it is answered, and before whatever comes next."""
    before = len(team.model.requests)
    await team.chat.direct(words, **options)
    await until(lambda: len(team.model.requests) > before)
    await team.settled()
    moment = time.time()
    await asyncio.sleep(0.02)  # Files are stamped by a coarser clock.
    return moment


async def test_nothing_goes_until_an_age_is_set_and_the_server_follows_that_edit(team, monkeypatch):
    monkeypatch.setattr(retention, "POLL_SECONDS", 0.05)
    async with team.serving():
        await say(team, "about quokkas", files={"quokkas.txt": b"quokkas"})
        everywhere = await places_with(team, "quokkas")
        assert everywhere >= {"inbox", "transcript", "outbox", "deliverables", "threads", "blobs"}
        assert not await prune(team, at=time.time() + 9000 * DAY)
        assert await places_with(team, "quokkas") == everywhere

        (team.home / "config.yaml").write_text(json.dumps({f"keep_{name}_days": 30 for name in ALL}))
        for _ in range(100):
            team.ahead += 31 * DAY
            await asyncio.sleep(0.1)
            if entries := await team.sql("SELECT actor, action, subject, detail FROM audit WHERE action = 'erased'"):
                break
    [(*entry, detail)] = entries
    assert entry == ["", "erased", "retention"]
    assert json.loads(detail).items() >= {"transcripts": 1, "traces": 1, "runs": 1}.items()


async def test_old_words_leave_a_direct_chat_that_goes_on_and_then_the_whole_thread_does(each_team):
    async with each_team.serving() as team:
        between = await say(team, "about quokkas", files={"quokkas.txt": b"quokkas"})
        await say(team, "about wombats")
        recent = await places_with(team, "wombats")

        await prune(team, between + 30 * DAY, **ALL)
        # The later run listed the folder, and its record of that is not due yet.
        assert await rows_with(team, "quokkas") == {"transcript"}
        assert "quokkas" not in str(await team.sql("SELECT message FROM transcript"))
        assert not list(team.home.glob("threads/**/quokkas*"))
        assert await rows_with(team, "wombats") | {"threads", "blobs"} <= recent
        assert files_with(team, "wombats") >= {"threads", "blobs"}
        await say(team, "about numbats")
        assert team.model.requests[-1].said == ["about wombats", "about numbats"]

        await prune(team, **ALL)
        assert not any([await places_with(team, word) for word in ("quokkas", "wombats", "numbats")])
        assert not list(team.home.glob("threads/*"))
        assert await team.sql("SELECT id FROM runs UNION ALL SELECT size FROM blobs") == []
        assert not await prune(team, **ALL)

        asked = len(team.model.requests)
        await team.chat.redeliver()
        assert (await team.tell("!retry")).text == "There is nothing to try again."
        await say(team, "about bilbies")
        assert [request.said for request in team.model.requests[asked:]] == [["about bilbies"]] * 3


async def test_a_summary_goes_with_the_words_that_it_retells_but_at_most_once_a_day(team, command):
    def script(request):
        if is_summary(request):
            return f"{NOTES}: they spoke of {'quokkas' if 'quokkas' in sent(request) else 'others'}."
        return in_turn(call("write_file", path="note.txt", content="x"), "Noted.")(request)

    team.model.script = script
    filler = " ".join(f"item {number * 7919}" for number in range(250))
    async with team.serving(HARTLINE_MODEL_CONTEXT_TOKENS="8000"):
        await say(team, f"quokkas {filler}")
        team.ahead = 10 * DAY
        while not any(map(is_summary, team.model.requests)):
            await say(team, f"wombats {filler}")
        await say(team, "numbats")
        assert "quokkas" in sent(team.model.requests[-1])
        assert files_with(team, "quokkas") >= {"threads", "blobs"}

        assert "transcripts" not in await prune(team, time.time() + 30.5 * DAY, transcripts=30)
        assert (await prune(team, time.time() + 31.5 * DAY, transcripts=30))["transcripts"] == 1
        assert not await places_with(team, "quokkas")
        shown = await asyncio.to_thread(command, "runs", "show", "last", **team.env)
        assert "Earlier parts of its thread have passed their age" in shown.out
        await say(team, "bilbies")
    assert "quokkas" not in sent(team.model.requests[-1])
    assert "numbats" in sent(team.model.requests[-1])


async def test_sources_and_findings_go_with_their_messages_and_the_rest_keep_their_ids(team):
    def script(request):
        word, source = ("wombats", "S2") if "wombats" in sent(request) else ("quokkas", "S1")
        finding = {"subject": word, "predicate": "are", "object": "small", "source": source}
        return in_turn(call("note_findings", findings=[finding]), f"See [@{source}].")(request)

    team.model.script = script
    async with team.serving():
        between = await say(team, "read it", files={"quokkas.txt": b"They are small."})
        await say(team, "and this", files={"wombats.txt": b"They are small too."})
        assert await rows_with(team, "quokkas") >= {"sources", "findings"}
        await prune(team, between + 30 * DAY, transcripts=30)
        assert not await rows_with(team, "quokkas")
        assert await rows_with(team, "wombats") >= {"sources", "findings"}
        notes = {path.name: path.read_text() for path in team.home.glob("threads/*/workspace/.hartline/*")}
        assert "quokkas" not in str(notes)
        assert ("wombats" in notes["findings.txt"], json.loads(notes["sources.json"])[1]["id"]) == (True, "S2")
        await say(team, "again")
    assert "1. wombats.txt" in team.chat.posts[-1].text


@pytest.mark.parametrize(
    ("ages", "removed", "words"),
    [({"transcripts": 30}, ["transcript"], "keep_transcripts_days"), ({"traces": 30}, ["trace"], "keep_traces_days")],
)
async def test_a_partly_pruned_run_says_what_it_has_lost(team, command, ages, removed, words):
    def runs(*arguments):
        return asyncio.to_thread(command, "runs", *arguments, **team.env)

    async with team.serving():
        await say(team, "about quokkas")
    assert json.loads((await runs("export", 1)).out)["run"]["removed"] == []
    await prune(team, **ages)
    assert json.loads((await runs("export", 1)).out)["run"]["removed"] == removed
    assert words in (await runs("show", 1)).out
    assert words in (call_shown := await runs("show", 1, "m1")).out + call_shown.error
    assert words in (await runs("replay", 1)).error
    assert "done" in (await runs()).out


async def test_with_no_age_for_files_they_outlast_the_words_and_can_still_be_fetched(team):
    async with team.serving():
        await say(team, "about quokkas")
        team.model.script = echo
        await say(team, "thanks")
        await say(team, "again")
        assert (await prune(team, transcripts=30, traces=30))["runs"] == 1
        assert await rows_with(team, "quokkas") == {"deliverables"}
        assert files_with(team, "On quokkas") == {"threads", "blobs"}
        await team.tell("!files quokkas.txt")
        await team.settled()
    assert team.chat.posts[-1].files == {"quokkas.txt": b"On quokkas"}


APPROVAL = (
    "INSERT INTO approvals (run_id, subject, details, people, state, created_at, expires_at) "
    "VALUES (1, 'bash', '{\"on\": \"quokkas\"}', '[]', 'pending', 0, 9e12)"
)


async def test_a_thread_keeps_everything_while_anything_is_owed_in_it(each_team):
    async with each_team.serving() as team:
        await say(team, "about quokkas", files={"quokkas.txt": b"quokkas"})
        team.model.script = held(gate := asyncio.Event(), echo)
        await team.chat.direct("go on")
        await until(lambda: "go on" in team.model.requests[-1].said)
        assert not await prune(team, **ALL)
        gate.set()
        await team.settled()
    for owe, settle in [
        (APPROVAL, "UPDATE approvals SET state = 'approved'"),
        ("SELECT 1", "UPDATE approvals SET state = 'used'"),
        ("UPDATE outbox SET state = 'pending' WHERE kind = 'file'", "UPDATE outbox SET state = 'sent'"),
        ("UPDATE inbox SET state = 'pending', run_id = NULL WHERE id = 2", "UPDATE inbox SET state = 'taken'"),
    ]:
        await team.sql(owe)
        await prune(team, **ALL)
        assert await rows_with(team, "quokkas") >= {"inbox", "transcript", "deliverables", "approvals"}, owe
        assert files_with(team, "On quokkas") >= {"threads", "blobs"}, owe
        await team.sql(settle)
    await prune(team, **ALL)
    assert not await places_with(team, "quokkas")


async def test_a_schedule_keeps_its_files_until_it_is_deleted(each_team, command, tmp_path_factory):
    def schedules(*arguments):
        return asyncio.to_thread(command, "schedules", *arguments, **team.env)

    team, given = each_team, tmp_path_factory.mktemp("given") / "given.txt"
    given.write_text("quokkas")
    assert not (await schedules("add", "Count the numbats", "--every", "1d", "--file", given)).status
    keep = call("write_file", path="kept/seen.txt", content="wombats")
    team.model.script = in_turn(keep, "Seven bilbies.")
    async with team.serving():
        await schedules("run", 1)
        await team.until_sql("SELECT 1 FROM firings WHERE closed_at > 0")
    await prune(team, transcripts=30)
    assert await rows_with(team, "bilbies") == {"schedules"}
    await prune(team, **ALL)
    assert (files_with(team, "quokkas"), files_with(team, "wombats")) == ({"blobs"}, {"blobs"})
    await schedules("delete", 1)
    await prune(team, **ALL)
    assert not any([await places_with(team, word) for word in ("quokkas", "wombats", "numbats", "bilbies")])


@pytest.mark.parametrize(("module", "step"), [(remains, "tidy"), (clearing, "remove"), (Blobs, "remove")])
async def test_the_next_pass_finishes_one_that_was_cut_short(team, monkeypatch, module, step):
    def die(*_):
        raise RuntimeError("killed")

    async with team.serving():
        await say(team, "about quokkas", files={"quokkas.txt": b"quokkas"})
    with monkeypatch.context() as patch:
        patch.setattr(module, step, die)
        with pytest.raises(RuntimeError, match="killed"):
            await prune(team, **ALL)
    await prune(team, **ALL)
    assert not await places_with(team, "quokkas")
    assert not list(team.home.glob("threads/*"))


async def test_the_audit_age_spares_this_months_spending(each_team):
    team, now = each_team, datetime(2031, 3, 20, tzinfo=UTC).timestamp()
    await prune(team)
    for day in ("2031-01-31", "2031-02-28", "2031-03-01"):
        await team.sql(
            "INSERT INTO spending (run_id, caller_id, principal, place, model, purpose, day, tokens, held_tokens, "
            f"held_cost) VALUES (1, 1, 'a:1', '', 'm', 'reply', '{day}', 5, 0, 0)"
        )
    for period in ("", "2031-01", "2031-02", "2031-03", "2031-01-31", "2031-02-28", "2031-03-01"):
        await team.sql(f"INSERT INTO tallies (scope, period, tokens, cost) VALUES ('s', '{period}', 5, 0)")
    for age in (40, 10, 1):
        await team.sql(f"INSERT INTO audit VALUES ({100 + age}, {now - age * DAY}, 'a:1', 'ran', '', '', 1, '{{}}')")
    assert await prune(team, now, audit=30) == {"audit": 1, "spending": 1, "tallies": 2}
    await prune(team, now, audit=2)
    assert await team.sql("SELECT day FROM spending") == [("2031-03-01",)]
    assert sorted(await team.sql("SELECT period FROM tallies")) == [("",), ("2031-03",), ("2031-03-01",)]
    assert await team.sql("SELECT id FROM audit WHERE action = 'ran'") == [(101,)]


def test_a_blob_that_is_stored_again_is_not_removed_for_its_age(tmp_path):
    blobs = Blobs(tmp_path)
    os.utime(path := blobs.path(blobs.put(io.BytesIO(b"same"), 9).digest), (1, 1))
    assert blobs.stored_before(100) == {path.name}
    blobs.put(io.BytesIO(b"same"), 9)
    assert (blobs.remove(path.name, 100), path.read_bytes()) == (False, b"same")


@pytest.mark.parametrize("remove", [clearing.remove, lambda root: clearing.clear(root, lambda *_: True)])
def test_links_pipes_locked_and_endless_folders_go_and_nothing_outside_does(tmp_path, remove):
    (outside := tmp_path / "outside").mkdir()
    (outside / "precious").write_text("mine")
    (workspace := tmp_path / "thread" / "workspace").mkdir(parents=True)
    (workspace / "folder").symlink_to(outside)
    (workspace / "file").symlink_to(outside / "precious")
    os.mkfifo(workspace / "pipe")
    (workspace / "locked").mkdir()
    (workspace / "locked" / "link").symlink_to(outside)
    (workspace / "locked").chmod(0)
    folder = os.open(workspace, os.O_RDONLY)
    for _ in range(1500):
        os.mkdir("deep", dir_fd=folder)
        above, folder = folder, os.open("deep", os.O_RDONLY, dir_fd=folder)
        os.close(above)
    os.symlink(outside, "link", dir_fd=folder)
    os.close(folder)
    assert remove(workspace.parent) == 5
    assert (list(workspace.glob("*")), (outside / "precious").read_text()) == ([], "mine")


async def test_a_file_that_is_sent_again_starts_its_age_again(team):
    team.model.script = echo
    async with team.serving():
        between = await say(team, "one", files={"again.txt": b"same"})
        await say(team, "two", files={"again.txt": b"same"})
        await prune(team, between + 30 * DAY, files=30)
    assert [path.name for path in team.home.glob("threads/*/uploads/*")] == ["again.txt"]
