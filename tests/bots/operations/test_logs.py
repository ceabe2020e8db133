import json
import subprocess
import sys
from datetime import datetime

import pytest

from core.workstation.links import SIGN_IN
from tests.emulators.base import until

SECRET, NUMBER = 'pä"ss\\wört', 12345678
PROGRAM = f"""
import asyncio, logging, threading, warnings
import structlog
from bots import logs

SECRET = {SECRET!r}
logs.configure("info", [SECRET, "{NUMBER}", "message"])
logs.write_json()
log = structlog.get_logger("core.example")

def fail():
    raise ValueError(f"Not {{SECRET}}")

def in_a_library():
    try:
        fail()
    except ValueError:
        logging.getLogger("library").exception("It said %s", SECRET)

async def run():
    structlog.contextvars.bind_contextvars(run=7)
    fields = dict(nested={{SECRET: [SECRET, 1.5]}}, error=ValueError(SECRET), pin={NUMBER}, odd=float("nan"))
    log.info("Two\\nlines \\ud800", **fields)
    await asyncio.to_thread(in_a_library)
    warnings.warn("Careful")
    import core.llm
    logging.getLogger("LiteLLM").warning(SECRET)

asyncio.run(run())
(thread := threading.Thread(target=fail)).start()
thread.join()
fail()
"""


def test_every_line_is_one_object_with_its_run_and_without_secrets():
    ended = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    ours, library, warning, litellm, *uncaught = lines = [json.loads(line) for line in ended.stderr.splitlines()]
    assert datetime.fromisoformat(ours.pop("time")).utcoffset().total_seconds() == 0
    assert ours == {
        "level": "info",
        "logger": "core.example",
        "message": "Two\nlines \ud800",
        "run": 7,
        "nested": {"***": ["***", 1.5]},
        "error": "***",
        "pin": "***",
        "odd": "nan",
    }
    assert (library["logger"], library["level"], library["message"]) == ("library", "error", "It said ***")
    assert "Careful" in warning["message"]
    assert litellm["message"] == "***"
    assert [line.get("run") for line in lines] == [7, 7, 7, 7, None, None]
    for line in (library, *uncaught):
        assert line["exception"].startswith("Traceback")
        assert line["exception"].endswith("ValueError: Not ***")
    assert (ended.returncode, ended.stdout) == (1, "")


async def test_why_a_server_cannot_start_is_a_line_like_the_others(hartline, closed_port):
    hartline.env["HARTLINE_DATABASE_URL"] = f"postgresql://hartline:not-for-the-log@127.0.0.1:{closed_port}/hartline"
    hartline.env["HARTLINE_LOG_FORMAT"] = "json"
    server = await hartline.run("serve")
    *_, last = map(json.loads, server.log.splitlines())
    assert (server.process.returncode, last["level"]) == (1, "critical")
    assert "database" in last["message"]
    assert "not-for-the-log" not in server.log


@pytest.mark.cold
async def test_no_line_for_a_collector_signs_its_reader_in(hartline):
    hartline.env |= {"HARTLINE_LOG_FORMAT": "json", "HARTLINE_SANDBOX": "none"}
    server = await hartline.start("serve", "web")
    await until(lambda: '"message": "Ready"' in server.log, timeout=120, what=lambda: server.log)
    assert ("Listening for HTTP" in server.log, SIGN_IN in server.log) == (True, False)
