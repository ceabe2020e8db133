"""Background processes, finding files, mounts and MCP servers, as the model uses them on every back end."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import pytest_asyncio

from core.mcp.servers import McpServers
from core.mcp.settings import ServerSettings
from core.tools.files import ReadFile, StrReplace, WriteFile
from core.tools.finding import Glob, Grep, Ls
from core.tools.shell import Bash, Process
from core.tools.tool import ToolError
from sandbox.backend import Bind
from sandbox.folders import WORKSPACE
from sandbox.grant import Grant
from sandbox.results import SandboxError
from tests.core.mcp import old_server
from tests.core.workbench import sandboxed_workbench, workbench
from tests.sandbox.backends import BACKENDS
from tests.sandbox.observe import processes, unique_sleep, until

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=BACKENDS)
async def bench(request, tmp_path_factory):
    async with sandboxed_workbench(tmp_path_factory.mktemp("tools"), request.param) as bench:
        yield bench


async def use(bench, tool, **arguments):
    return (await tool(**arguments).run(bench)).text


async def start(bench, command):
    return re.match(r"Process (\w+) ", await use(bench, Bash, command=command, background=True))[1]


async def test_a_server_is_started_reached_read_and_stopped_across_calls(bench):
    bench.folders.write("site/index.html", b"Served.")
    name = await start(bench, "python -m http.server 8123 -d site")

    assert await use(bench, Bash, command="curl -s --retry 30 --retry-connrefused localhost:8123") == "Served."
    assert f"{name} (running): python -m http.server" in await use(bench, Process, action="list")
    assert '"GET / HTTP/1.1" 200' in await use(bench, Process, action="read", id=name)
    assert await use(bench, Process, action="read", id=name) == f"Process {name} is running.\n(no new output)"
    assert await use(bench, Process, action="stop", id=name) == f"Process {name} has ended.\n[Stopped]"
    assert "[Exit code 7]" in await use(bench, Bash, command="curl -s localhost:8123")


async def test_a_job_that_fails_at_once_says_so_and_a_long_one_can_be_waited_for(bench):
    failed = await start(bench, "echo No such port >&2; exit 3")
    long = await start(bench, "until [ -e /tmp/go ]; do sleep 0.05; done; seq 100000")
    await use(bench, Bash, command="touch /tmp/go")

    report = await use(bench, Process, action="read", id=long, wait_seconds=60)

    assert report.endswith("99999\n100000\n\n[Ended with exit code 0]")
    assert f"bytes before this are in {WORKSPACE}/.hartline/job-{long}.txt" in report
    assert (
        await use(bench, ReadFile, path=f".hartline/job-{failed}.txt") == "No such port\n\n[Ended with exit code 3]\n"
    )


async def test_a_job_that_ends_in_an_ampersand_is_still_one_job(bench):
    name = await start(bench, f"{(sleep := unique_sleep())} & echo started")
    await until(lambda: processes(sleep))

    assert "[Stopped]" in await use(bench, Process, action="stop", id=name)
    await until(lambda: not processes(sleep))
    for command, code in (("exec > >(tee log) 2>&1; echo done", 0), ("sleep 5 & exit 3", 3)):
        assert (await bench.sandbox.wait_for(await start(bench, command), 4)).exit_code == code


async def test_waiting_for_a_quiet_job_is_no_repeat_and_a_deleted_log_is_begun_again(bench):
    name = await start(bench, "seq 100; until [ -e /tmp/late ]; do sleep 0.05; done; echo late")

    assert len({await use(bench, Process, action="read", id=name, wait_seconds=1) for _ in range(2)}) == 2
    await use(bench, Bash, command="rm -r .hartline; touch /tmp/late")
    assert "\nlate\n" in await use(bench, Process, action="read", id=name, wait_seconds=60)


async def test_a_job_is_held_to_its_own_time_limit(bench):
    settings = bench.sandboxes.settings
    bench.sandboxes.settings = settings.model_copy(update={"sandbox_job_seconds": 0.1})
    name = await start(bench, "sleep 60")
    bench.sandboxes.settings = settings

    assert "passed the time limit of 0.1 s" in await use(bench, Process, action="read", id=name, wait_seconds=60)


async def test_a_job_s_output_outlasts_its_sandbox(bench):
    name = await start(bench, f"echo Half way; {(sleep := unique_sleep())}")
    await until(lambda: processes(sleep))
    await bench.sandboxes.live(bench.thread_id).close()
    await use(bench, Bash, command="true")

    report = await use(bench, Process, action="read", id=name)

    assert re.fullmatch(f"Process {name} is not running: its sandbox has stopped.*\nHalf way", report)
    with pytest.raises(ToolError, match="no background process abc"):
        await use(bench, Process, action="stop", id="abc")


async def test_files_are_listed_and_found_by_name_and_by_text(bench):
    files = {
        "app/main.py": b"import os\r\nTOTAL = 1\r\n",
        "app/deep/er/売上.csv": "\ufefftotal\n".encode(),
        "app/wide.txt": "a total\n".encode("utf-16"),
        "app/picture.png": b"\0total",
        "app/node_modules/lib.py": b"total",
    }
    for path, data in files.items():
        bench.folders.write(path, data)
    await use(bench, Bash, command="mkfifo app/pipe; ln -s . app/loop")

    def short(text):
        return text.replace(f"{WORKSPACE}/app/", "").splitlines()

    listed = short(await use(bench, Ls, path="app"))
    assert listed[:5] == ["deep/", "deep/er/", "loop -> .", "main.py (22 bytes)", "node_modules/"]
    assert short(await use(bench, Glob, pattern="*.{py,csv}", path="app")) == ["deep/er/売上.csv (9 bytes)", listed[3]]
    assert short(await use(bench, Glob, pattern=f"{WORKSPACE}/app/*.py")) == [listed[3]]
    found = ["main.py:2: TOTAL = 1", "wide.txt:1: a total", "deep/er/売上.csv:1: total"]
    assert short(await use(bench, Grep, pattern=r"total( = \d)?$", path="app")) == found
    assert short(await use(bench, Grep, pattern="^total", path="app", case_sensitive=True, glob="**/er/*")) == found[2:]
    assert "more than these 1" in await use(bench, Grep, pattern="total", path="app", max_results=1)
    assert "No line matches" in await use(bench, Grep, pattern="(; rm -r app", path="app", literal=True)


@pytest.mark.parametrize(
    ("tool", "cause"),
    [(Grep(pattern="("), "not a valid regular expression"), (Ls(path="none"), "no such file"), (Ls(path="\0"), "null")],
)
async def test_a_bad_search_names_its_cause(bench, tool, cause):
    with pytest.raises(SandboxError, match=cause):
        await tool.run(bench)


async def test_a_pattern_that_never_ends_is_stopped(bench, monkeypatch):
    monkeypatch.setattr("core.tools.inside.SECONDS", 0.5)
    bench.folders.write("slow.txt", b"a" * 60)

    with pytest.raises(SandboxError, match=r"longer than 0\.5 s"):
        await use(bench, Grep, pattern="(a+)+b", path="slow.txt")
    assert "found_in" not in await use(bench, Bash, command="grep -aho 'foun[d]_in' /proc/[0-9]*/cmdline")


async def test_a_search_does_not_show_a_skill_that_is_not_for_the_role(bench):
    first, second, *_ = (skill.name for skill in bench.skills.refresh(()).skills)
    bench = replace(bench, may_use_skill=first.__eq__)

    assert await use(bench, Grep, pattern="^name:", path="/mnt/skills", glob="SKILL.md") == (
        f"/mnt/skills/{first}/SKILL.md:2: name: {first}"
    )
    with pytest.raises(SandboxError, match="not for the role"):
        await use(bench, Grep, pattern=".", path=f"/mnt/skills/public/{second}/SKILL.md")


async def test_a_skill_that_is_disabled_is_gone_from_a_sandbox_that_is_running(bench):
    name = bench.skills.refresh(()).skills[0].name
    assert "SKILL.md" in await use(bench, Bash, command=f"touch /tmp/same; ls /mnt/skills/{name}")

    bench.skills.refresh([name])
    gone = await use(bench, Bash, command=f"ls /tmp/same /mnt/skills/{name} 2>/dev/null")
    bench.skills.refresh(())

    assert gone == "/tmp/same\n[Exit code 2]"


async def test_a_range_is_read_from_a_file_too_large_to_load(bench):
    await use(bench, Bash, command="seq 2000000 >big.txt")

    assert await use(bench, ReadFile, path="big.txt", start_line=1999999) == "1999999\n2000000\n"
    assert "has 2000000 lines. Go on with start_line=" in await use(bench, ReadFile, path="big.txt")


async def test_file_tools_work_in_a_mount_with_a_command_s_rights(bench, tmp_path):
    (folder := tmp_path / "share").mkdir()
    folder.chmod(0o777)
    (tmp_path / "beside.txt").write_text("not shared")
    (folder / "link").symlink_to(tmp_path / "beside.txt")
    grant = Grant((Bind("/mnt/drop", folder), Bind("/mnt/view", folder, writable=False)))
    bench = replace(bench, thread_id="mounted", grant=grant)

    await use(bench, WriteFile, path="/mnt/drop/new/a.txt", content="one\ntwö\n")
    await use(bench, StrReplace, path="/mnt/drop/new/a.txt", old_str="twö", new_str="three")

    assert await use(bench, ReadFile, path="/mnt/view/new/a.txt", start_line=2) == "three\n"
    with pytest.raises(SandboxError, match="read-only file system"):
        await use(bench, WriteFile, path="/mnt/view/b.txt", content="no")
    with pytest.raises(SandboxError, match="no such file"):
        await use(bench, ReadFile, path="/mnt/view/link")


@pytest_asyncio.fixture(loop_scope="module")
async def servers(monkeypatch):
    monkeypatch.setattr("core.mcp.servers.STARTING_SECONDS", 60)
    entry = {"command": "python", "args": ["server.py", "starts"], "env": {"MOOD": "a b"}, "sandbox": True}
    (servers := McpServers()).configure({"old": ServerSettings.model_validate(entry)})
    yield servers
    await servers.close()


def with_server(bench, thread):
    (bench := replace(bench, thread_id=thread)).folders.write("server.py", Path(old_server.__file__).read_bytes())
    return bench


async def test_an_mcp_server_runs_in_each_thread_s_sandbox_from_its_first_use(bench, servers):
    one, two = with_server(bench, "one"), with_server(bench, "two")
    assert not bench.sandboxes.live("one")

    assert "old_echo" in [tool.name for tool in (await servers.listing(one.sandbox)).tools]
    said = (await servers.call("old_environment", {}, one)).text
    await servers.call("old_echo", {"text": "hi"}, two)

    assert all(words in said for words in (f'"cwd": "{WORKSPACE}"', '"MOOD": "a b"', '"USER": "sandbox"'))
    assert [await use(each, Bash, command="wc -l <starts") for each in (one, two)] == ["1", "1"]
    intent = await servers.intent("old_echo", {}, one.sandbox)
    assert (intent.is_safe, intent.is_private) == (True, False)


async def test_an_mcp_server_comes_back_with_its_sandbox_and_never_starts_that_unasked(bench, servers):
    bench = with_server(bench, "again")
    with pytest.raises(ToolError, match=r"Out of cheese.*outcome is unknown"):
        await servers.call("old_crash", {"tally": "tally"}, bench)
    assert (await servers.call("old_echo", {"text": "one"}, bench)).text == "one"

    await (session := bench.sandboxes.live("again")).close()
    await use(replace(bench, thread_id="clock"), Bash, command="sleep 0.7")
    assert bench.sandboxes.live("again") is session
    assert (await servers.call("old_echo", {"text": "two"}, bench)).text == "two"
    assert await use(bench, Bash, command="wc -l <starts; cat tally") == "3\ncalled"


async def test_an_mcp_server_that_cannot_run_says_why(bench, servers, tmp_path):
    [problem] = (await servers.listing(replace(bench, thread_id="bare").sandbox)).problems
    assert "can't open file" in problem
    with pytest.raises(ToolError, match="it needs a sandbox"):
        await servers.call("old_echo", {"text": "hi"}, workbench(tmp_path))
