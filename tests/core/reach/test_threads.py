"""Sandboxes as people in a chat meet them."""

from pathlib import Path

import pytest

from tests.core.agent.scripts import system
from tests.core.mcp import old_server
from tests.emulators.base import until
from tests.emulators.model import call, in_turn
from tests.sandbox.backends import BACKENDS, backend_env
from tests.sandbox.observe import live_sandboxes, processes, unique_sleep

WAIT = "touch begun; until [ -e go ]; do sleep 0.05; done"


def obeying(request):
    """It runs what it was told as a command, and answers with the result."""
    if request.said[-1] == "hello":
        return "Hello."
    return f"Got: {request.results[0]}" if request.results else call("bash", command=request.said[-1])


async def begun(bot):
    """The workspace of the one thread that is waiting."""
    return (await until(lambda: list(bot.home.glob("threads/*/workspace/begun"))))[0].parent


@pytest.mark.parametrize("backend", BACKENDS)
async def test_small_talk_starts_no_sandbox_and_a_hog_costs_only_its_own_command(company, backend):
    company.set_up("sandbox_memory_mb: 64", old={"command": "python", "sandbox": True}).model.script = obeying
    async with company.serving(**backend_env(backend)) as bot:
        assert await bot.ask("hello") == "Hello."
        assert not live_sandboxes(backend, bot.home)

        hog = await bot.chat.mention(f"{WAIT}; head -c 500M /dev/zero | tail")
        (await begun(bot) / "go").touch()

        assert await bot.ask("echo fine") == "Got: fine"
        await bot.says(hog, "passed the memory limit of 64 MB")


async def test_work_past_the_cap_shows_that_it_waits(company, bubblewrap):
    company.set_up("max_sandboxes: 1").model.script = obeying
    async with company.serving(**bubblewrap) as bot:
        await bot.chat.mention(WAIT)
        workspace = await begun(bot)
        second = await bot.chat.mention("echo my turn")
        await until(lambda: any("Waiting for a free sandbox" in card.text for card in bot.cards(second)))

        (workspace / "go").touch()

        await bot.says(second, "Got: my turn")


@pytest.mark.parametrize(("words", "reply"), [("!stop", "in the background"), ("!new", "Stopped. Starting afresh")])
async def test_a_command_ends_the_thread_s_jobs(company, bubblewrap, words, reply):
    company.model.script = in_turn(call("bash", command=(sleep := unique_sleep()), background=True), "Started.")
    async with company.serving(**bubblewrap) as bot:
        await bot.tell("Start it.")
        await bot.settled()
        assert processes(sleep)

        assert reply in (await bot.tell(words)).text

        await until(lambda: not processes(sleep))
        assert "nothing to stop" in (await bot.tell("!stop")).text


async def test_a_guest_cannot_end_a_member_s_job(company, bubblewrap):
    guest, job = company.chat.colleague, call("bash", command=(sleep := unique_sleep()), background=True)
    company.set_up(guest=guest).model.script = in_turn(job, "Started.")
    async with company.serving(**bubblewrap) as bot:
        await bot.says(chat := await bot.chat.mention("Start it."), "Started.")
        bot.model.script = obeying
        await bot.tell("hello", chat=chat, user=guest)
        await bot.settled()

        assert "nothing to stop" in (await bot.tell("!stop", chat=chat, user=guest)).text
        assert processes(sleep)


async def test_the_stop_button_ends_the_jobs_of_the_run(company, bubblewrap):
    job = call("bash", command=(sleep := unique_sleep()), background=True)
    company.model.script = in_turn(job, call("bash", command=WAIT))
    async with company.serving(**bubblewrap) as bot:
        chat = await bot.chat.direct("Start it.")
        await begun(bot)
        assert processes(sleep)

        await bot.chat.click((await until(lambda: bot.cards(chat)))[0], "Stop")

        await until(lambda: not processes(sleep))


async def test_a_mount_is_for_its_channels_alone(company, bubblewrap, tmp_path_factory):
    (folder := tmp_path_factory.mktemp("share")).chmod(0o755)
    (folder / "price").write_text("12")
    entry = f"path: {folder}\n    channels: {company.principal(company.chat.user)}\n    description: Our prices."
    company.set_up(f"mounts:\n  prices:\n    {entry}").model.script = obeying
    async with company.serving(**bubblewrap) as bot:
        assert "12touch: cannot touch" in (await bot.tell("cd /mnt/prices; cat price; touch new")).text
        assert "- /mnt/prices is a read-only folder. Our prices." in system(bot.model.requests[-1])
        assert "No such file" in await bot.ask("cat /mnt/prices/price")
        assert await bot.sql("SELECT count(*) FROM threads WHERE is_private") == [(1,)]


async def test_occasional_tools_are_found_and_not_listed(company, bubblewrap):
    steps = [
        call("write_file", path="server.py", content=Path(old_server.__file__).read_text()),
        call("tool_search", query="grep"),
        call("use_tool", name="grep", arguments={"pattern": "^TOOLS"}),
        call("old_echo", text="unasked"),
        "Done.",
    ]
    company.set_up(old={"command": "python", "args": ["server.py", "starts"], "sandbox": True})
    company.model.script = in_turn(*steps)
    async with company.serving(**bubblewrap, HARTLINE_MODEL_CONTEXT_TOKENS="16000") as bot:
        assert await bot.ask("Go.") == "Done."

    last = bot.model.requests[-1]
    assert not {"grep", "old_echo"} & set(last.tools)
    assert last.results[1].startswith("Tool grep: ")
    assert ("server.py:13: TOOLS" in last.results[2], last.results[3]) == (True, "unasked")
