"""`hartline ask`, `hartline chat` and `hartline start`, through the installed command."""

import asyncio
import json
import signal
import sys
from pathlib import Path

import pytest

from tests.bots.jobs import SALES, TOTAL, chart_the_total, copy_the_words, upload_in
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import KEY, Failure, call, echo, in_turn


@pytest.mark.cold
async def test_ask_shows_its_steps_and_saves_the_files_without_overwriting(hartline, model, bubblewrap):
    model.script = chart_the_total
    hartline.env |= bubblewrap
    (hartline.folder / "sales.csv").write_bytes(SALES)
    (out := hartline.folder / "out").mkdir()
    (out / "chart.png").write_text("someone's own")
    ask = await hartline.run("ask", "Total and chart it", "--file", "sales.csv", "--out", "out")
    assert ask.process.returncode == 0
    assert ask.out.splitlines() == [f"The total is **{TOTAL}**.", f"Saved {out}/chart-2.png"]
    assert "• Adding up\n  • Attaching chart.png\n✅ Done" in ask.log
    assert (out / "chart-2.png").read_bytes().startswith(b"\x89PNG")
    assert (out / "chart.png").read_text() == "someone's own"


async def test_a_failed_ask_says_so_in_json_and_in_its_status_without_the_key(hartline, model):
    model.script = lambda request: Failure(401, f"Incorrect key: {KEY}")
    ask = await hartline.run("ask", "hi", "--json")
    result = json.loads(ask.out)
    assert (ask.process.returncode, result["status"], result["files"]) == (1, "failed", [])
    assert "HARTLINE_MODEL_API_KEY" in result["answer"]
    assert "Incorrect key" in ask.log
    assert KEY not in ask.out + ask.log


async def test_a_killed_ask_carries_on_when_it_is_run_again(hartline, model):
    gate = asyncio.Event()
    model.script = lambda request: (held(gate, copy_the_words) if request.results else copy_the_words)(request)
    first = await hartline.start("ask", "my goal", "--json")
    await until(lambda: len(model.requests) == 2, timeout=120)
    await first.kill()
    gate.set()
    result = json.loads((await hartline.run("ask", "my goal", "--json")).out)
    assert (result["status"], result["answer"]) == ("done", "Answer to my goal.")
    assert [Path(path).read_text() for path in result["files"]] == ["my goal"]
    assert [len(request.results) for request in model.requests] == [0, 1, 1, 2]


async def test_beside_a_server_the_server_does_the_work_and_ctrl_c_stops_it(hartline, model):
    server = await hartline.serve()
    hartline.env["HARTLINE_MODEL_API_KEY"] = "only-the-server-has-the-key"
    model.script = held(asyncio.Event(), echo)
    stopped = await hartline.start("ask", "wait", "--json")
    await until(lambda: model.requests)
    assert await stopped.end(signal.SIGINT) == 130
    assert json.loads(stopped.out)["status"] == "stopped"

    model.script = in_turn(lambda request: call("read_file", path=upload_in(request)), lambda r: r.results[0])
    (hartline.folder / "note.txt").write_text("plain \x1b]0;title\x07text")
    ask = await hartline.run("ask", "wait", "-f", "note.txt")
    assert ask.out == "plain ]0;titletext\n"
    assert server.log.count("Run done") == 1


async def test_chat_is_one_conversation_with_attachments_questions_and_commands(hartline, model):
    (hartline.folder / "my sales.csv").write_bytes(SALES)
    ask = call("ask_clarification", question="Which year?", options=["2024", "2025"])
    model.script = lambda request: ask if request.said == ["one"] else echo(request)
    typed = "one\n\n/attach nothing.csv\n/attach my sales.csv\ntwo\n/files\n"
    chat = await hartline.run("chat", typed=typed)
    assert chat.process.returncode == 0
    assert chat.out.startswith("Which year?\n- 2024\n- 2025\nYou said: two\n")
    assert chat.out.count("Which year?") == 1
    assert "**Sent to me**\n- my sales.csv" in chat.out
    assert "nothing.csv cannot be attached" in chat.log
    assert model.requests[-1].said[0] == "one"
    assert upload_in(model.requests[-1]) == "/mnt/user-data/uploads/my sales.csv"


async def test_with_no_token_start_does_the_sample_and_says_how_to_connect(hartline, model):
    model.script = in_turn(
        lambda request: call("read_file", path=upload_in(request), end_line=1), lambda r: r.results[0]
    )
    start = await hartline.run("start")
    assert start.process.returncode == 0
    assert start.out.startswith("date,precipitation")
    assert "hartline setup" in start.log


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["ask", "hi", "--file", "absent.csv"], {}, "absent.csv"),
        (["ask", " "], {}, "goal is empty"),
        (["ask", "hi", "--out", "0.in/folder"], {}, "cannot be saved in"),
        (["ask", "hi"], {"HARTLINE_SANDBOX": "host"}, "HARTLINE_SANDBOX"),
        (["ask", "hi"], {"HARTLINE_DATABASE_URL": "sqlite:///no/such/folder.db"}, "HARTLINE_DATABASE_URL"),
        (["start", "--file", "0.in"], {}, "needs a goal"),
    ],
)
async def test_bad_input_is_named_and_starts_nothing(hartline, model, arguments, env, cause):
    hartline.env |= env
    command = await hartline.run(*arguments)
    assert command.process.returncode in (1, 2)
    assert cause in command.log
    assert not model.requests


@pytest.mark.cold
async def test_help_loads_neither_the_model_library_nor_a_platform(hartline):
    hartline.env["PYTHONPROFILEIMPORTTIME"] = "1"
    command = await hartline.run("--help")
    imported = {line.rpartition("|")[2].strip() for line in command.log.splitlines()}
    assert "serve" in command.out
    assert "typer" in imported
    assert not imported & {"litellm", "langgraph", "sqlalchemy", "discord", "slack_bolt", "telegram"}


async def test_a_server_can_connect_before_it_has_loaded_the_model_library(hartline):
    code = "import sys, bots.serve; print(*sys.modules)"
    await (python := await hartline.start("-c", code, program=sys.executable)).end()
    assert {"aiohttp", "litellm", "langgraph"} & set(python.out.split()) == {"aiohttp"}
