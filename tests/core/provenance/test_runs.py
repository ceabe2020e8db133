"""Tracing and replaying the files of real runs, beside the server that made them."""

import asyncio
import hashlib
import json
import re

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.provenance import inputs
from tests.core.agent.scripts import system, tasks, team
from tests.core.mcp.hosted import Hosted, file
from tests.emulators.model import Reply, call, in_turn

OUT, WORK, UP = (f"/mnt/user-data/{area}" for area in ("outputs", "workspace", "uploads"))
SALES = b"north,3\nsouth,4\n"


def bash(*commands):
    return Reply(calls=tuple(("bash", {"command": command}) for command in commands))


def present(*names):
    return call("present_files", filepaths=[f"{OUT}/{name}" for name in names])


def by_name(files):
    return {each["path"].rpartition("/")[2]: each for each in files}


def writers(file):
    return [(each["call"], each["how"], each["certain"]) for each in file["writers"]]


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in folder.rglob("*") if path.is_file()}


class Thread:
    def __init__(self, bot, command, env):
        self.bot, self._command, self._env = bot, command, env
        self._count = 0

    async def run(self, script, **options):
        self.bot.model.script = script
        await self.bot.chat.direct("go", **options)
        self._count += 1
        await self.bot.accepted(self._count)
        await self.bot.settled()

    async def cli(self, *arguments, **env):
        return await asyncio.to_thread(self._command, "runs", *arguments, **self.bot.env | self._env | env)

    async def exported(self, run="last"):
        return json.loads((await self.cli("export", run)).out)["run"]

    async def replayed(self, run="last", *options):
        outcome = await self.cli("replay", run, "--json", *options)
        result = json.loads(outcome.out)
        assert outcome.status == (not result["reproduced"])
        return result, {name: (each["status"], each["hint"]) for name, each in by_name(result["files"]).items()}

    @property
    def folder(self):
        [folder] = (self.bot.home / "threads").iterdir()
        return folder


@pytest.fixture
async def thread(one_bot, command, bubblewrap):
    async with one_bot.serving(**bubblewrap):
        yield Thread(one_bot, command, bubblewrap)


async def test_files_trace_to_their_calls_and_inputs_and_come_out_the_same_again(stopped_bot, command, bubblewrap):
    script = f"import csv\nprint(max(int(row[1]) for row in csv.reader(open('{UP}/sales.csv'))))\n"
    steps = in_turn(
        call("write_file", path="total.py", content=script),
        call("str_replace", path="total.py", old_str="max", new_str="sum"),
        bash(f"python total.py > {OUT}/total.txt; rm {UP}/sales.csv"),
        bash(f"cat /mnt/skills/skill-creator/SKILL.md > {OUT}/skill.md; echo units >> {OUT}/total.txt"),
        present("total.txt", "skill.md"),
        bash(f"echo too late > {OUT}/total.txt"),
        "Done.",
    )
    async with stopped_bot.serving(**bubblewrap) as bot:
        thread = Thread(bot, command, bubblewrap)
        await thread.run(steps, files={"sales.csv": SALES})
        run, before, asked = await thread.exported(), contents(thread.folder), len(bot.model.requests)
        result, verdicts = await thread.replayed("last", "--out", bot.home / "again")
        assert (contents(thread.folder), len(bot.model.requests)) == (before, asked)

    total = by_name(run["files"])["total.txt"]
    assert (total["size"], total["sha256"]) == (8, hashlib.sha256(b"7\nunits\n").hexdigest())
    assert writers(total) == [("t1.3.1", "created", True), ("t1.4.1", "changed", True)]
    upload = by_name(total["inputs"])["sales.csv"]
    assert (upload["origin"], upload["sha256"]) == ("upload", hashlib.sha256(SALES).hexdigest())
    assert by_name(total["working_files"])["total.py"]["writer"]["call"] == "t1.2.1"
    assert verdicts == {"total.txt": ("same", ""), "skill.md": ("same", "")}
    assert (result["reproduced"], (bot.home / "again/total.txt").read_text()) == (True, "7\nunits\n")
    whole = (await thread.cli("show", 1, "t1.3.1")).out
    assert f"created {OUT}/total.txt\nremoved {UP}/sales.csv" in whole
    assert "created by t1.3.1 bash  python total.py" in (await thread.cli("show", 1)).out


async def test_replay_says_what_differs_what_is_missing_and_what_it_cannot_make(thread):
    await thread.run(in_turn(bash("touch /tmp/left-over"), "Done."))
    assert "delivered no files" in (await thread.cli("replay", "last")).error
    steps = in_turn(
        bash(f"echo id: $(cat /proc/sys/kernel/random/uuid) > {OUT}/random.txt; echo 1 > {OUT}/steady.txt; false"),
        bash(f"ls /tmp/left-over && echo 1 > {OUT}/lucky.txt"),
        call("present_files", filepaths=[f"{OUT}/random.txt", f"{OUT}/steady.txt", f"{OUT}/lucky.txt", f"{UP}/a.csv"]),
        "Done.",
    )
    await thread.run(steps, files={"a.csv": SALES})
    result, verdicts = await thread.replayed()
    assert [status for status, _ in verdicts.values()] == ["differs", "same", "missing", "skipped"]
    assert re.fullmatch(r"line 1 was 'id: .+' and is now 'id: .+'", verdicts["random.txt"][1])
    assert verdicts["lucky.txt"][1] == "t2.2.1 failed this time"
    assert [each["failure"] and "No such file" in each["failure"] for each in result["calls"]] == [None, True]
    assert "cannot be replayed" in (await thread.cli("replay", "last", HARTLINE_SANDBOX="none")).error
    (taken := thread.bot.home / "taken").touch()
    assert "it is not a folder" in (await thread.cli("replay", "last", "--out", taken)).error


async def test_earlier_runs_give_stored_inputs_and_are_replayed_only_where_needed(thread, monkeypatch):
    first = (
        f"date +%N > seed; mkdir empty; ln -s seed link; printf 'cat link' > tool; chmod +x tool; echo 1 > {OUT}/old"
    )
    await thread.run(in_turn(bash(first), "Done."))
    await thread.run(in_turn(bash(f"./tool > empty/x && cp empty/x {OUT}/new"), present("new"), "Done."))
    await thread.run(in_turn(bash("echo other > seed; mkdir many; seq 9 | split -l1 - many/"), present("old"), "Done."))
    monkeypatch.setattr(inputs, "MOST_FROM_EARLIER", 3)
    await thread.run(in_turn(bash(f"cat many/* > {OUT}/all"), present("all"), "Done."))

    seed = by_name((await thread.exported(2))["files"][0]["inputs"])["seed"]
    assert (seed["origin"], seed["writer"]["run"], seed["writer"]["call"]) == ("earlier", 1, "t1.1.1")
    assert "created by t1.1.1 bash in run 1" in (await thread.cli("show", 3)).out
    results = [(await thread.replayed(run))[0] for run in (2, 3, 4)]
    assert [(each["runs"], each["reproduced"]) for each in results] == [([2], True), ([1, 2, 3], True), ([3, 4], True)]


async def test_an_input_too_large_to_copy_is_used_until_it_changes(thread, monkeypatch):
    monkeypatch.setattr(inputs, "MOST_BYTES", 5)
    await thread.run(in_turn(bash(f"cp {UP}/a.csv {OUT}/b.csv"), present("b.csv"), "Done."), files={"a.csv": SALES})
    assert (await thread.replayed())[0]["reproduced"]
    (thread.folder / "uploads/a.csv").write_bytes(SALES.upper())
    result, verdicts = await thread.replayed()
    assert (verdicts["b.csv"][0], "has changed since" in result["notes"][0]) == ("missing", True)


async def test_sub_agents_calls_count_and_commands_that_overlap_share_the_credit(thread):
    waits = f"touch asked; until [ -e answered ]; do sleep 0.02; done; echo a > {OUT}/a"
    answers = "until [ -e asked ]; do sleep 0.02; done; touch answered"
    lead = in_turn(tasks("one"), present("a", "b"), "Done.")
    child = in_turn(bash(answers, waits), None, call("write_file", path=f"{OUT}/b", content="b"), "Done.")
    await thread.run(team(lead, child))
    run = await thread.exported()
    calls = [event for event in run["events"][2]["subagent"]["events"] if event["type"] == "tool"]
    for each in calls[:2]:
        assert {"path": f"{WORK}/asked", "how": "created", "certain": False} in each["changes"]
    assert "t2.1.2" in [name for name, *_ in writers(run["files"][0])]
    assert writers(run["files"][1]) == [("t2.2.1", "created", True)]
    assert "changes" not in run["events"][2]
    assert (await thread.replayed())[0]["reproduced"]


async def test_what_was_fetched_is_restored_and_the_goal_sources_and_findings_show(one_bot, command, bubblewrap):
    async def table(request):
        return web.Response(body=SALES, content_type="text/csv")

    def script(request):
        if "You review" in system(request):
            return "1. MET: it does"
        if "[Hartline, not a person]" in request.texts[-1]:
            return in_turn(bash(f"cat $(find . -name '*.csv' | sort) .hartline/sources.json > {OUT}/all"), "Mended.")(
                request
            )
        return first(request)

    site = web.Application()
    site.router.add_get("/sales.csv", table)
    async with TestServer(site) as server, Hosted() as shop:
        address = str(server.make_url("/sales.csv"))
        shop.result = {"content": [file("shop://stock.csv", b"nails,12\n", "text/csv")]}
        servers = {"shop": shop.entry | {"safe": True}}
        (one_bot.home / "extensions_config.json").write_text(json.dumps({"mcpServers": servers}))
        finding = {"subject": "north", "predicate": "sold", "object": "three", "source": "S1"}
        first = in_turn(
            call("set_goal", objective="Join the data", files=["all"], criteria=["It has nails"], command="true"),
            call("web_fetch", url=address),
            call("use_tool", name="shop_prepared"),
            call("note_findings", findings=[finding]),
            "Done.",
        )
        async with one_bot.serving(HARTLINE_WEB_ALLOW="127.0.0.1", **bubblewrap):
            await (thread := Thread(one_bot, command, bubblewrap)).run(script)

    assert (await thread.replayed())[1] == {"all": ("same", "")}
    trace = json.loads((await thread.cli("export", 1)).out)
    run = trace["run"]
    given = by_name(run["files"][0]["inputs"])
    assert [each["writer"]["call"] for each in given.values() if each["origin"] == "fetched"] == ["t1.2.1", "t1.3.1"]
    assert given["sources.json"]["origin"] == "hartline"
    assert (run["goal"]["objective"], [each["final"] for each in run["rounds"]]) == ("Join the data", [False, True])
    assert ([each["address"] for each in run["sources"]], run["findings"]) == ([address], [finding])
    [review] = [event for event in run["events"] if event.get("purpose") == "review"]
    assert review["input"]["messages"] == []
    assert "It has nails" in (await thread.cli("show", 1, review["id"])).out
    shown = (await thread.cli("show", 1)).out
    for words in ("Goal: Join the data", "sent back for repair", "it is missing", address, "north | sold | three [S1]"):
        assert words in shown


async def test_the_record_stays_small_among_ten_thousand_files_and_talk_costs_nothing(thread):
    await thread.run(in_turn(call("read_file", path="/mnt/skills/skill-creator/SKILL.md"), "Hello."))
    stored = "SELECT CAST(effects AS TEXT) FROM transcript WHERE run_id = {}"
    assert not re.search("changed|found", str(await thread.bot.sql(stored.format(1))))
    await thread.run(in_turn(bash(f"mkdir many; cd many; touch $(seq 10000); echo 1 > {OUT}/a"), present("a"), "Done."))
    await thread.run(in_turn(*(bash(f"echo {number} >> {OUT}/a") for number in range(4)), "Done."))
    run = await thread.exported(2)
    assert (writers(run["files"][0]), run["events"][2]["more_changes"]) == ([("t2.1.1", "created", True)], 9951)
    sizes = sorted(len(text) for [text] in await thread.bot.sql(stored.format("2 OR run_id = 3")))
    assert (sizes[-1] < 25_000, sizes[-3] < 500) == (True, True)


async def test_a_replay_has_the_thread_s_packages_and_reads_its_mounts_but_changes_neither(thread, tmp_path_factory):
    (share := tmp_path_factory.mktemp("share")).chmod(0o777)
    (share / "rate").write_text("7")
    entry = f"path: {share}\n    channels: '*'\n    writable: true"
    (thread.bot.home / "config.yaml").write_text(f"mounts:\n  share:\n    {entry}")
    await thread.run(in_turn(bash("cd /mnt/packages/lib/*/site-packages; echo 'print(6)' >installed.py"), "Done."))
    job = call("bash", command="sleep 600", background=True)
    work = f"echo >>/mnt/share/used; touch /mnt/packages/used; python -m installed | cat - /mnt/share/rate >{OUT}/n"
    await thread.run(in_turn(job, bash(work), present("n"), "Done."))
    before = contents(share), (thread.folder / "packages/used").stat().st_mtime_ns

    assert (await thread.replayed())[1] == {"n": ("same", "")}
    assert (thread.folder / "outputs/n").read_text() == "6\n7"
    assert (contents(share), (thread.folder / "packages/used").stat().st_mtime_ns) == before
