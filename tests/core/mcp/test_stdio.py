import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from core.mcp import servers, stdio
from tests.emulators.base import until


async def test_the_makers_time_server_converts_a_time_and_reports_a_mistake(caller):
    caller.configure(time={"command": str(Path(sys.executable).with_name("mcp-server-time"))})

    tools = {tool.name: tool for tool in (await caller.servers.listing()).tools}
    answer = await caller.call("time_convert_time", source_timezone="UTC", time="09:00", target_timezone="Asia/Tokyo")

    assert tools["time_get_current_time"].parameters["required"] == ["timezone"]
    assert answer.count("T18:00:00+09:00") == 1
    assert "Mars/Olympus" in await caller.failure("time_get_current_time", timezone="Mars/Olympus")


async def test_a_server_that_speaks_only_the_new_protocol_works_too(caller, old):
    caller.configure(new=old.entry("new"))

    assert await caller.call("new_echo", text="hello") == "hello"


async def test_a_server_gets_its_own_variables_and_folder_and_none_of_ours(caller, old, monkeypatch, tmp_path):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-ours")
    caller.configure(old=old.entry(env={"PORT": 8080, "DEBUG": True, "API_KEY": "its own key"}, cwd=str(tmp_path)))

    seen = json.loads(await caller.call("old_environment"))

    assert seen["cwd"] == str(tmp_path)
    assert {"PORT": "8080", "DEBUG": "true", "API_KEY": "***", "PATH": os.environ["PATH"]}.items() <= seen[
        "env"
    ].items()
    assert "SLACK_BOT_TOKEN" not in seen["env"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "no-such-program --flag"}, "'no-such-program --flag' cannot be run: No such file"),
        ({"command": "sh", "cwd": "/no/such/folder"}, "its cwd, /no/such/folder, is not a folder"),
        (
            {"command": "sh", "args": ["-c", 'echo "Bad login: $0" >&2; exit 3', "hunter2x"]},
            "login: *** | (exit status 3)",
        ),
        ({"command": "cat"}, "unavailable"),
    ],
)
async def test_a_server_that_cannot_start_is_explained_and_costs_only_its_own_tools(caller, old, entry, cause):
    caller.configure(bad=entry, old=old.entry())

    assert cause in await caller.problems()
    assert cause in await caller.failure("bad_anything")
    assert await caller.call("old_echo", text="fine") == "fine"


async def test_a_server_that_never_answers_holds_up_nothing_and_is_started_again(caller, old, monkeypatch):
    monkeypatch.setattr(servers, "STARTING_SECONDS", 0)
    caller.configure(mute=old.entry("mute"), old=old.entry())

    assert await caller.call("old_echo", text="fine") == "fine"
    assert await caller.problems() == "The MCP server mute is still connecting. Try again in a moment."

    caller.configure(mute=old.entry("mute", session_init_timeout=0.2))
    assert "did not answer within 0.2 seconds" in await caller.failure("mute_echo")


async def test_a_server_that_died_while_idle_comes_back_unasked(caller, old):
    caller.configure(old=old.entry("child"))
    await caller.lists("old_echo")

    os.kill(old.starts[0][0], signal.SIGKILL)

    await until(lambda: len(old.starts) == 2 and not old.running(0))
    assert await caller.call("old_echo", text="back") == "back"


async def test_a_call_that_kills_its_server_is_not_repeated(caller, old, tmp_path):
    caller.configure(old=old.entry())

    told = await caller.failure("old_crash", tally=str(tmp_path / "tally"))
    assert "Out of cheese | (exit status 1). The outcome is unknown" in told

    assert await caller.call("old_echo", text="back") == "back"
    assert (tmp_path / "tally").read_text() == "called\n"


async def test_a_frozen_server_times_out_and_is_replaced(caller, old):
    caller.configure(old=old.entry(tool_call_timeout=1))
    await caller.lists("old_freeze")

    assert "no answer within 1 second" in await caller.failure("old_freeze")

    await until(lambda: len(old.starts) == 2)
    assert await caller.call("old_echo", text="back") == "back"


async def test_only_changed_servers_restart_and_no_process_outlives_its_settings(caller, old):
    caller.configure(kept=old.entry())
    await caller.lists("kept_echo")
    caller.configure(kept=old.entry(), changed=old.entry("child"))
    await caller.lists("changed_echo")

    caller.configure(
        kept=old.entry(), changed=old.entry("child", "stubborn", description="New"), off={"disabled": True}
    )
    await caller.lists("changed_echo")
    await until(lambda: not old.running(1))
    assert caller.servers.overview == {"changed": "New", "kept": ""}
    assert [len(old.running(start)) for start in range(len(old.starts))] == [2, 0, 3]

    await caller.servers.close()
    assert old.starts[2][0] not in old.running(2)
    await until(lambda: not old.running(0) and not old.running(2))


async def test_the_sdk_loads_only_for_a_server_and_a_killed_hartline_leaves_no_process(old):
    program = """if True:
        import asyncio, sys
        from core.mcp.servers import McpServers, ServerSettings
        async def main():
            servers = McpServers()
            servers.configure({})
            await servers.listing()
            servers.configure({"old": ServerSettings.model_validate_json(sys.argv[1])})
            assert "mcp" not in sys.modules
            await asyncio.sleep(100)
        asyncio.run(main())
    """
    hartline = await asyncio.create_subprocess_exec(
        sys.executable, "-c", program, json.dumps(old.entry("stubborn", "child"))
    )
    try:
        await until(lambda: old.starts or hartline.returncode, timeout=90)
        assert len(old.running(0)) == 3
    finally:
        hartline.kill()
        await hartline.wait()

    await until(lambda: not old.running(0))


async def test_error_output_reaches_the_log_in_bounded_lines_without_secrets(caller, old):
    with capture_logs() as logs:
        caller.configure(old=old.entry(env={"GITHUB_TOKEN": "ghp_private"}))
        await caller.call("old_shout", text="\x1b[31m ghp_private ", times=100_000)
        await caller.call("old_shout", text="again\n", times=1000)
        await until(lambda: any("too much" in entry["event"] for entry in logs))

    lines = [entry["line"] for entry in logs if "line" in entry]
    assert lines[0].startswith("[31m *** [31m ***")
    assert len(lines[0]) == stdio.LINE_CHARACTERS
    assert lines[1:] == ["again"] * (stdio.LINES_A_MINUTE - 1)


async def test_cancelling_a_call_to_a_server_that_reads_nothing_returns_at_once(caller, old):
    caller.configure(old=old.entry())
    await caller.lists("old_echo")
    os.kill(old.starts[0][0], signal.SIGSTOP)
    # More than a pipe holds, so not even the cancellation can be written.
    call = asyncio.create_task(caller.call("old_echo", text="x" * 1_000_000))
    await asyncio.wait([call], timeout=0.1)

    call.cancel()
    for _ in range(3):
        await asyncio.sleep(0)

    assert call.cancelled()
    os.kill(old.starts[0][0], signal.SIGCONT)
    assert await caller.call("old_echo", text="awake") == "awake"
    assert len(old.starts) == 1
