"""`hartline erase`, beside a real server."""

import asyncio
import io
import json
import sqlite3
from contextlib import closing

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from adapters.telegram import acts
from bots import asking
from bots.cli import app
from core.policy import erasure
from core.policy.sweeping import Sweeper
from storage import scrubbing
from storage.anonymising import Identity, Person
from storage.blobs import Blobs
from tests.core.bot import Bot, held
from tests.core.policy.words import diligent, files_with, places_with, prune, rows_with, unpaced
from tests.core.schedules.team import Team
from tests.emulators.base import until
from tests.emulators.model import Reply, call, echo, in_turn


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(erasure, "STOPPING_SECONDS", 0.1)
    unpaced(monkeypatch)


@pytest.fixture
def erase(command):
    def run(bot, *options, person=None):
        return asyncio.to_thread(
            command, "erase", person or f"{bot.chat.platform}:{bot.chat.user}", *options, **bot.env
        )

    return run


async def test_their_words_are_nowhere_afterwards_and_a_colleagues_are_untouched(stopped_bot, erase, monkeypatch):
    monkeypatch.setattr(erasure, "THREADS", 2)
    team = Team(stopped_bot.chat, stopped_bot.model, stopped_bot.home, stopped_bot.database_url)
    chat, same = team.chat, {"same.txt": b"both sent this"}
    team.model.script = diligent
    async with team.serving():
        await team.says(await chat.direct("about quokkas", files={"quokkas.txt": b"quokkas"} | same), "Done")
        await team.tell("!new")
        await team.says(await chat.direct("about quolls"), "Done with quolls")
        await team.says(await chat.mention("about numbats"), "Done")
        await team.add(goal="Count the bilbies")
        await team.announce("!schedule run 1")
        await team.headline()
        await team.says(own := await chat.mention("about wombats", user=chat.colleague, files=same), "Done")
        await team.announce("!schedule add every=1d Count the dingoes", user=chat.colleague)
        await team.settled()
        theirs = ("quokkas", "quolls", "numbats", "bilbies", chat.name_of(chat.user), f"telegram:{chat.user}")
        assert all([await places_with(team, words) for words in theirs])
        others = [await rows_with(team, words) for words in ("wombats", "dingoes")]

        done = await erase(team, "--yes", "--json")
        told = json.loads(done.out)
        assert (done.status, told["erased"], told["threads"], told["schedules"], told["shared"]) == (0, True, 4, 1, [])
        assert {words: await places_with(team, words) for words in theirs} == {words: set() for words in theirs}
        assert [await rows_with(team, words) for words in ("wombats", "dingoes")] == others
        assert files_with(team, "On wombats") >= {"threads", "blobs"} <= files_with(team, "both sent this")
        assert await team.sql("SELECT actor, subject FROM audit WHERE action = 'erased'") == [
            ("terminal:local", "person")
        ]
        assert "There is nothing of" in (await erase(team)).out

        team.model.script = echo
        await chat.follow_up(own, "and more", user=chat.colleague)
        await team.says(own, "You said: and more")
        assert len(team.model.requests[-1].said) == 2
        await team.says(await chat.direct("hello again"), "You said: hello again")
        assert team.model.requests[-1].said == ["hello again"]


@pytest.mark.usefixtures("quick_progress")
async def test_a_shared_thread_goes_whole_and_the_others_are_told_or_answered(
    emulator, model, tmp_path, erase, monkeypatch
):
    # For some seconds, Telegram's adapter notes the colleague's reply along with the post that it answers.
    monkeypatch.setattr(acts, "OPEN_SECONDS", 0)
    async with Bot(emulator, model, tmp_path).serving() as bot:
        await bot.answer(chat := await emulator.mention("about quokkas"))
        model.script = held(gate := asyncio.Event(), echo)
        await emulator.follow_up(chat, "about wombats", user=emulator.colleague, mention=True)
        await until(lambda: "about wombats" in model.requests[-1].said)
        # On a slow machine, the runs before and after this one have cards too.
        await bot.until_sql("SELECT 1 FROM outbox WHERE run_id = 2 AND kind = 'card' AND message_id IS NOT NULL")
        card = bot.cards(chat)[-1]
        await emulator.follow_up(chat, "about dingoes", user=emulator.colleague, mention=True)
        await bot.accepted(3)

        preview = await erase(bot)
        assert (preview.status, "add --yes" in preview.error) == (1, True)
        assert "Other people wrote in 1 of those threads" in preview.out
        assert f"with {emulator.platform}:{emulator.colleague}" in preview.out
        assert "transcript" in await rows_with(bot, "quokkas")

        assert "1 unfinished" in (await erase(bot, "--yes")).out
        await bot.says(chat, erasure.CUT_SHORT)
        gate.set()
        await bot.says(chat, "You said: about dingoes")
        await bot.settled()
        assert model.requests[-1].said == ["about dingoes"]
        assert card.text.startswith("⏹️ Stopped")
        assert not any([await places_with(bot, words) for words in ("quokkas", "wombats")])
        assert not [post for post in emulator.posts if "wombats" in post.text]


async def test_a_waiting_message_is_not_answered_even_if_it_is_delivered_again(emulator, model, tmp_path, erase):
    model.script = held(gate := asyncio.Event(), echo)
    async with Bot(emulator, model, tmp_path).serving(HARTLINE_MAX_RUNS="1") as bot:
        busy = await emulator.direct("first", user=emulator.colleague)
        await until(lambda: model.requests)
        await emulator.mention("about quokkas")
        await bot.accepted(2)
        assert not (await erase(bot, "--yes")).status
        assert not await places_with(bot, "quokkas")
        await emulator.redeliver()
        gate.set()
        await bot.answer(busy)
        await bot.answer(await emulator.direct("second", user=emulator.colleague), 2)
        await bot.settled()
    assert not [request for request in model.requests if "quokkas" in str(request.messages)]


@pytest.mark.usefixtures("quick_progress")
async def test_their_run_is_stopped_and_its_preview_taken_down(emulator, model, tmp_path, erase):
    slow = Reply(pieces=("All about quokkas and their ways, at some length. ", asyncio.Event()))
    model.script = in_turn(call("write_file", path="quokkas.txt", content="quokkas"), slow)
    async with Bot(emulator, model, tmp_path).serving() as bot:
        await (emulator.mention if emulator.platform == "slack" else emulator.direct)("go")
        await until(lambda: model.listening and (emulator.streamed or emulator.platform == "discord"))
        assert not (await erase(bot, "--yes")).status
        await until(lambda: not model.listening)
        await bot.settled()
        assert not await places_with(bot, "quokkas")
    assert not [post for post in emulator.posts if "All about" in post.text]


async def test_access_spending_and_the_audit_log_keep_their_sums_and_lose_the_name(bot, erase):
    me, other = (f"telegram:{each}" for each in (bot.chat.user, bot.chat.colleague))
    await bot.ask("mine")
    await bot.ask("theirs", user=bot.chat.colleague)
    await bot.settled()
    await bot.sql("DELETE FROM tallies")
    approval = "approvals (id, run_id, subject, details, people, state, decided_by, created_at, expires_at)"
    spent = "spending (run_id, caller_id, principal, place, model, purpose, day, tokens, held_tokens, held_cost)"
    post = "outbox (key, conversation_id, kind, payload, revision, reply_to, state, fence, failures, doubts, "
    post += "not_before, unsure, repeat, plain, created_at, approval_id)"
    card = "'text', '{\"plain\": \"quokkas\"}', 0, '', 'sent', 0, 0, 0, 0, false, false, false, 0"
    for statement in (
        f"grants VALUES ('{me}', 'admin', '{other}', 0), ('{other}', 'member', '{me}', 0)",
        f"pairings VALUES ('{me}', 'CODE', 'quokkas', 1, 9e12)",
        f"allowances VALUES (1, 'telegram:-5', 'bash', 'admin', '{me}', 0)",
        f"""{approval} VALUES (1, 1, 'bash', '["quokkas"]', '[["{me}"]]', 'pending', '', 0, 9e12)""",
        f"""{approval} VALUES (2, 2, 'bash', '["wombats"]', '[["{other}"]]', 'used', '{me}', 0, 9e12)""",
        f"conversations (id, platform, account, channel, thread) VALUES (90, 'telegram', '(person)', '{me[9:]}', '')",
        f"{post} VALUES ('notice', 90, {card}, NULL), ('card', 2, {card}, 1)",
        f"{spent} VALUES (1, 1, '{me}', '{me}', 'm', 'reply', '2031-01-01', 5, 0, 0)",
        f"{spent} VALUES (2, 2, '{other}', 'telegram:-5', 'm', 'reply', '2031-01-01', 7, 0, 0)",
        *(
            f"tallies (scope, period, tokens, cost) VALUES ('{scope}', '', 1, 0)"
            for scope in (f"person:{me}", f"person:{me}0", "run:1", "run:2")
        ),
        f"""audit VALUES (91, 1, '{me}', 'asked', 'run', '{me}', NULL, '{{"text": "quokkas"}}')""",
        f"""audit VALUES (92, 2, '{other}', 'granted', '{me}', '', NULL, '{{"name": "quokkas"}}')""",
        f"""audit VALUES (93, 3, '{other}', 'approved', 'bash', '', 1, '{{"command": "quokkas"}}')""",
        f"""audit VALUES (94, 4, '', 'changed', 'person:{me}', '', 2, '{{"ids": ["{me}", "{me}0"], "n": 3}}')""",
    ):
        await bot.sql(f"INSERT INTO {statement}")

    assert "their role, admin" in (await erase(bot, "--yes")).out
    assert not await places_with(bot, "quokkas")
    assert await bot.sql("SELECT subject, granted_by FROM grants") == [(other, "erased")]
    assert await bot.sql("SELECT granted_by FROM allowances") == [("erased",)]
    assert await bot.sql("SELECT id, decided_by FROM approvals") == [(2, "erased")]
    assert await bot.sql("SELECT channel FROM conversations WHERE id = 90") == [("erased-90",)]
    assert await bot.sql("SELECT principal, place, tokens FROM spending WHERE day = '2031-01-01' ORDER BY id") == [
        ("erased", "erased", 5),
        (other, "telegram:-5", 7),
    ]
    assert sorted(await bot.sql("SELECT scope FROM tallies WHERE period = ''")) == [(f"person:{me}0",), ("run:2",)]
    assert await bot.sql("SELECT actor, subject, place, CAST(detail AS TEXT) FROM audit WHERE at < 9 ORDER BY at") == [
        ("erased", "run", "erased", "{}"),
        (other, "erased", "", "{}"),
        (other, "bash", "", "{}"),
        ("", "person:erased", "", f'{{"ids": ["erased", "{me}0"], "n": 3}}'),
    ]

    await bot.sql(f"UPDATE grants SET role = 'revoked' WHERE subject = '{other}'")
    assert "stays revoked" in (await erase(bot, "--yes", person=other)).out
    assert await bot.sql("SELECT subject, role FROM grants") == [(other, "revoked")]


@pytest.mark.parametrize(
    ("person", "text", "nameless"),
    [
        ("slack:U012", "<@U012> and slack:U012, not U0123", "<@erased> and erased, not U0123"),
        ("telegram:42", "telegram:42 has 42, and telegram:421", "erased has 42, and telegram:421"),
        ("telegram:7654321", "7654321, not -7654321 or 0.7654321", "erased, not -7654321 or 0.7654321"),
    ],
)
def test_an_id_is_replaced_only_where_it_stands_whole(person, text, nameless):
    assert Person(*person.split(":")).without({"a": [text]}) == {"a": [nameless]}


async def test_it_asks_first_and_refuses_what_is_no_person(one_bot, erase, monkeypatch):
    def answer(words):
        arguments = ["erase", f"telegram:{bot.chat.user}"]
        return asyncio.to_thread(CliRunner().invoke, app, arguments, input=words, env=bot.env)

    async with one_bot.serving() as bot:
        await bot.answer(chat := await bot.chat.mention("about quokkas"))
    assert "like slack:U012" in (await erase(bot, "--yes", person="U012")).error
    assert "is a channel" in (await erase(bot, "--yes", person=f"telegram:{chat.channel}")).error
    with FileLock(bot.home / "server-0123abcd.lock"):
        assert "uses another database" in (await erase(bot, "--yes")).error
    unasked = await erase(bot, "--json")
    assert (unasked.status, json.loads(unasked.out).items() >= {"erased": False, "messages": 1}.items()) == (1, True)
    monkeypatch.setattr(asking, "can_ask", lambda: True)
    assert str((await answer("\n")).exception) == "Nothing was erased."
    assert await rows_with(bot, "quokkas") >= {"inbox", "transcript"}
    assert (await answer("y\n")).exit_code == 0
    assert not await places_with(bot, "quokkas")


@pytest.mark.parametrize(("owner", "step"), [(Identity, "remove"), (Sweeper, "folders")])
async def test_erasing_again_finishes_what_a_kill_cut_short(one_bot, erase, monkeypatch, owner, step):
    def die(*_):
        raise RuntimeError("killed")

    monkeypatch.setattr(erasure, "THREADS", 1)
    one_bot.model.script = diligent
    async with one_bot.serving() as bot:
        for _ in range(2):
            await bot.ask("about quokkas", files={"quokkas.txt": b"quokkas"})
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, die)
        with pytest.raises(RuntimeError, match="killed"):
            await erase(bot, "--yes")
    assert "threads" in files_with(bot, "quokkas")
    assert not (await erase(bot, "--yes")).status
    assert not await places_with(bot, "quokkas")


async def test_a_stored_file_stays_while_other_work_may_be_about_to_refer_to_it(one_bot, erase):
    one_bot.model.script = diligent
    async with one_bot.serving() as bot:
        await bot.ask("about quokkas")
        await bot.settled()
        bot.model.script = held(gate := asyncio.Event(), echo)
        chat = await bot.chat.direct("slowly", user=bot.chat.colleague)
        await until(lambda: bot.model.requests[-1].said == ["slowly"])
        for content in (b"On quokkas", b"attached, and not sent yet"):
            Blobs(bot.home / "blobs").put(io.BytesIO(content), 99)
        first = await erase(bot, "--yes")
        assert (first.status, "may share" in first.out, files_with(bot, "quokkas")) == (1, True, {"blobs"})
        gate.set()
        await bot.answer(chat)
        assert "Removed 1 file" in (await erase(bot, "--yes")).out
    assert (files_with(bot, "quokkas"), files_with(bot, "not sent yet")) == (set(), {"blobs"})


async def test_their_file_is_found_in_a_thread_where_their_own_run_has_passed_its_age(stopped_bot, erase):
    async with stopped_bot.serving() as bot:
        await bot.answer(chat := await bot.chat.mention("keep this", files={"theirs.bin": b"\0quokkas"}))
        await bot.chat.follow_up(chat, "and I", user=bot.chat.colleague, mention=True)
        await bot.answer(chat, 2)
        await bot.ask("apart", user=bot.chat.colleague)
    await prune(bot, transcripts=30, traces=30)
    assert await bot.sql(f"SELECT id FROM runs WHERE principal = 'telegram:{bot.chat.user}'") == []
    assert "threads" in files_with(bot, "quokkas")
    assert json.loads((await erase(bot, "--yes", "--json")).out)["threads"] == 1
    assert not await places_with(bot, "quokkas")


async def test_it_says_so_when_a_reader_keeps_the_words_in_the_file(one_bot, erase, monkeypatch):
    monkeypatch.setattr(scrubbing, "READER_SECONDS", 0.05)
    async with one_bot.serving() as bot:
        await bot.ask("about quokkas")
        await bot.settled()
        with closing(sqlite3.connect(bot.home / "hartline.db")) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM inbox;")
            blocked = await erase(bot, "--yes")
        assert (blocked.status, "may still be in the database's file" in blocked.out) == (1, True)
        assert not (await erase(bot, "--yes")).status
        assert not await places_with(bot, "quokkas")
