"""The model's process, with the real engine and a very small model."""

import asyncio
import os
import sys
from importlib.util import find_spec

import psutil
import pytest
from rich.console import Console

from bots.starter.launch import StarterUnavailable, starter_model
from bots.starter.settings import StarterSettings
from tests.bots.starter.thread import Thread
from tests.needs import missing

PARENT = """
import asyncio, pathlib, sys, rich.console
from bots.starter import launch, settings

async def main():
    chosen = settings.StarterSettings(starter_model=sys.argv[1])
    async with launch.starter_model(chosen, pathlib.Path(), rich.console.Console(quiet=True)):
        await asyncio.Event().wait()

asyncio.run(main())
"""


@pytest.fixture
def engine():
    if find_spec("mistralrs") is None:
        missing("the starter extra: pip install '.[starter]'")


@pytest.fixture
def folder(engine):
    if not (folder := os.environ.get("HARTLINE_TEST_STARTER_MODEL")):
        missing("SmolLM2-135M-Instruct in the folder that HARTLINE_TEST_STARTER_MODEL names: run `make test-models`")
    return folder


def start(folder, cache):
    return starter_model(StarterSettings(starter_model=str(folder)), cache, Console(quiet=True))


def model_processes(parent):
    return [
        child for child in parent.children(recursive=True) if alive(child) and "bots.starter.child" in child.cmdline()
    ]


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until(condition):
    async with asyncio.timeout(60):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return result


@pytest.mark.real_model
async def test_the_model_answers_comes_back_at_its_address_and_stops_on_exit(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-secret")
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")
    async with start(folder, tmp_path) as endpoint:
        first = model_processes(psutil.Process())
        assert "xoxb-secret" not in first[0].environ().values()
        first[0].kill()
        await until(lambda: not any(map(alive, first)))

        thread = Thread(endpoint.base_url, endpoint.api_key)
        thread.say("hi")
        response = await thread.complete()
        assert response.choices[0].message.content
        assert response.usage.completion_tokens > 0
        second = model_processes(psutil.Process())
        assert second
    await until(lambda: not any(map(alive, second)))


@pytest.mark.real_model
async def test_the_model_dies_with_a_killed_parent_even_when_it_cannot_run_code_of_its_own(folder):
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", PARENT, folder)
    try:
        await until(lambda: len(model_processes(psutil.Process(parent.pid))) == 2)
        processes = model_processes(psutil.Process(parent.pid))
        # Frozen, as it is while the engine loads.
        processes[0].suspend()
    finally:
        parent.kill()
        await parent.wait()
    await until(lambda: not any(map(alive, processes)))


@pytest.mark.usefixtures("engine")
async def test_a_model_that_cannot_load_gets_a_plain_message(tmp_path):
    (tmp_path / "model.safetensors").write_text("not weights")
    with pytest.raises(StarterUnavailable, match=r"did not load: .*HARTLINE_MODEL") as refusal:
        async with start(tmp_path, tmp_path):
            pass
    assert "Traceback" not in str(refusal.value)


async def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    with pytest.raises(StarterUnavailable, match=r".\[starter\]"):
        async with start(tmp_path, tmp_path):
            pass
