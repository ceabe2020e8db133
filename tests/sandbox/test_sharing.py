"""The contract for several threads, and several processes, sharing a machine's sandboxes."""

import asyncio
import shutil

import pytest

from sandbox.grant import Grant
from sandbox.results import SandboxError
from sandbox.workstation import Workstation
from tests.sandbox.observe import live_sandboxes, processes, unique_sleep, until

WAIT_FOR_GO = "until [ -e go ]; do sleep 0.02; done; echo went"


async def test_past_the_cap_work_waits_its_turn_and_none_fails(backend, open_pool, tmp_path):
    sandboxes, waiting, order = await open_pool(backend, max_sandboxes=1), [], []

    async def work(thread, command):
        result = await sandboxes.run(thread, command, grant=Grant(waiting=lambda: waiting.append(thread)))
        order.append((thread, result.output, len(live_sandboxes(backend, tmp_path))))

    first = asyncio.create_task(work("first", WAIT_FOR_GO))
    await until(lambda: sandboxes.live("first"))
    second, gone, third = (asyncio.create_task(work(thread, "echo ran")) for thread in ("second", "gone", "third"))
    await until(lambda: len(waiting) == 3)
    gone.cancel()
    async with sandboxes.scratch() as scratch:
        assert (await sandboxes.run(scratch, "echo checked")).output == "checked\n"
    assert not order
    sandboxes.folders("first").write("go", b"")
    await asyncio.gather(first, second, third)

    assert [each[:2] for each in order] == [("first", "went\n"), ("second", "ran\n"), ("third", "ran\n")]
    assert order[-1][2] == 1
    assert (await sandboxes.run("first", "ls")).output == "go\n"


async def test_closing_fails_the_work_that_still_waits(open_pool):
    sandboxes, waiting = await open_pool("bubblewrap", max_sandboxes=1), asyncio.Event()
    async with sandboxes.held("first"):
        second = asyncio.create_task(sandboxes.run("second", "true", grant=Grant(waiting=waiting.set)))
        await waiting.wait()
        await sandboxes.close()

    with pytest.raises(SandboxError, match="no shell"):
        await second


async def test_a_job_keeps_its_sandbox_past_the_idle_time_until_it_ends(backend, open_pool, tmp_path):
    sandboxes = await open_pool(backend, sandbox_idle_seconds=0.05)
    name = await Workstation(sandboxes, "main", Grant()).start_job(WAIT_FOR_GO)
    await sandboxes.run("clock", "sleep 0.3")
    await until(lambda: not sandboxes.live("clock"))

    assert sandboxes.live("main")
    sandboxes.folders("main").write("go", b"")
    await until(lambda: not live_sandboxes(backend, tmp_path))
    with sandboxes.folders("main").open(f".hartline/job-{name}.txt") as log:
        assert log.read() == b"went\n\n[Ended with exit code 0]\n"


async def test_a_forgotten_server_gives_way_to_waiting_work_only_after_the_idle_time(open_pool):
    sandboxes, waiting, sleep = await open_pool("bubblewrap", max_sandboxes=1), asyncio.Event(), unique_sleep()
    await Workstation(sandboxes, "server", Grant()).start_job(sleep)
    other = asyncio.create_task(sandboxes.run("other", "echo ran", grant=Grant(waiting=waiting.set)))
    await waiting.wait()
    await until(lambda: processes(sleep))

    sandboxes.settings = sandboxes.settings.model_copy(update={"sandbox_idle_seconds": 0.05})
    await sandboxes.run("server", "true")

    assert (await other).output == "ran\n"
    assert not processes(sleep)


async def test_an_unused_program_gives_way_to_waiting_work_after_a_grace(open_pool, monkeypatch):
    sandboxes, waiting = await open_pool("bubblewrap", max_sandboxes=1), asyncio.Event()
    async with sandboxes.held("browsing") as session:
        program = await session.program("one", "cat")
    other = asyncio.create_task(sandboxes.run("other", "echo ran", grant=Grant(waiting=waiting.set)))
    await waiting.wait()
    assert program.process.is_running

    monkeypatch.setattr("sandbox.pool.GRACE_SECONDS", 0)

    assert (await other).output == "ran\n"


async def test_a_job_ends_when_its_thread_s_folder_is_erased(backend, open_pool, tmp_path):
    sandboxes, sleep = await open_pool(backend), unique_sleep()
    await Workstation(sandboxes, "main", Grant()).start_job(sleep)
    await until(lambda: processes(sleep))

    shutil.rmtree(sandboxes.folders("main").root)

    await until(lambda: not processes(sleep) and not live_sandboxes(backend, tmp_path))


async def test_a_second_worker_with_a_short_idle_time_reaps_no_sandbox_that_is_in_use(backend, open_pool, tmp_path):
    one = await open_pool(backend, sandbox_idle_seconds=0.05)
    long = asyncio.create_task(one.run("main", WAIT_FOR_GO))
    await until(lambda: one.live("main"))

    two = await open_pool(backend, sandbox_idle_seconds=0.05)
    await two.run("main", "true")
    await until(lambda: len(live_sandboxes(backend, tmp_path)) == 1)
    await two.close()
    one.folders("main").write("go", b"")

    assert (await long).output == "went\n"
