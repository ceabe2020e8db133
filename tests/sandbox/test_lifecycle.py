"""The contract for when sandboxes start and end, on every back end."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing

import docker
import pytest

from sandbox.containers import OWNER_LABEL
from sandbox.pool import SandboxError
from tests.sandbox.backends import CACHE, backend_env, backend_settings
from tests.sandbox.observe import containers, destroy_sandbox, live_sandboxes, processes, unique_sleep, until

GATEWAY = """
import asyncio, sys
from pathlib import Path
from sandbox.pool import open_sandboxes
from sandbox.settings import SandboxSettings

async def main(settings, home, cache, command):
    settings = SandboxSettings.model_validate_json(settings)
    sandboxes = await open_sandboxes(settings, home=Path(home), cache=Path(cache), skills=Path("none"), report=print)
    await sandboxes.run("main", command)

asyncio.run(main(*sys.argv[1:]))
"""


async def test_a_sandbox_starts_at_first_need_and_stops_when_idle_but_never_in_use(backend, open_pool, tmp_path):
    sandboxes = await open_pool(backend, sandbox_idle_seconds=0.05)
    sandboxes.folders("main").write("notes.txt", b"kept")
    assert not live_sandboxes(backend, tmp_path)

    long, _ = await asyncio.gather(sandboxes.run("main", "sleep 0.4; cat notes.txt"), sandboxes.run("main", "true"))

    assert long.output == "kept"
    await until(lambda: not live_sandboxes(backend, tmp_path))


async def test_a_sandbox_that_vanishes_is_replaced_with_its_files_intact(backend, open_pool, tmp_path):
    sandboxes = await open_pool(backend)
    await sandboxes.run("main", "echo kept >notes.txt; touch /tmp/old")

    await destroy_sandbox(backend, tmp_path)
    assert (await sandboxes.run("main", "cat notes.txt; ls /tmp")).output == "kept\nhome\n"

    sleep = unique_sleep()
    running = asyncio.create_task(sandboxes.run("main", sleep))
    await until(lambda: processes(sleep))
    await destroy_sandbox(backend, tmp_path)
    with pytest.raises(SandboxError, match="stopped while the command was running"):
        await running
    assert (await sandboxes.run("main", "cat notes.txt")).output == "kept\n"


async def test_a_gateway_that_is_killed_and_restarted_five_times_leaves_nothing(backend, tmp_path):
    sleeps = [unique_sleep() for _ in range(5)]
    for sleep in sleeps:
        arguments = [backend_settings(backend).model_dump_json(), tmp_path, CACHE, f"(setsid {sleep} &); {sleep}"]
        gateway = await asyncio.create_subprocess_exec(sys.executable, "-c", GATEWAY, *arguments)
        try:
            await until(lambda sleep=sleep: len(processes(sleep)) == 2)
            assert live_sandboxes(backend, tmp_path)
        finally:
            gateway.kill()
            await gateway.wait()

    await until(lambda: not any(map(processes, sleeps)) and not live_sandboxes(backend, tmp_path))


async def test_a_gateway_killed_just_as_it_launches_bubblewrap_leaves_nothing(tmp_path):
    settings = backend_settings("bubblewrap").model_dump_json()
    launcher = tmp_path / "bwrap"
    launcher.write_text(f'#!/bin/sh\n[ "$1" = --help ] || kill -9 $PPID\nexec {shutil.which("bwrap")} "$@"\n')
    launcher.chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    gateway = await asyncio.create_subprocess_exec(
        sys.executable, "-c", GATEWAY, settings, tmp_path, CACHE, "true", env=environment
    )

    assert await gateway.wait() == -signal.SIGKILL
    await until(lambda: not live_sandboxes("bubblewrap", tmp_path))


async def test_closing_ends_sandboxes_that_are_busy_or_half_started(backend, open_pool, tmp_path):
    sandboxes = await open_pool(backend)
    sleep = unique_sleep()
    busy = asyncio.create_task(sandboxes.run("busy", sleep))
    await until(lambda: processes(sleep))
    starting = asyncio.create_task(sandboxes.run("starting", sleep))
    await asyncio.sleep(0)
    starting.cancel()

    await sandboxes.close()

    assert not live_sandboxes(backend, tmp_path)
    with pytest.raises(SandboxError):
        await busy
    with pytest.raises(SandboxError, match="no shell"):
        await sandboxes.run("late", "true")


async def test_a_sandbox_that_cannot_start_tells_the_model_no_host_path(open_pool, tmp_path):
    sandboxes = await open_pool("bubblewrap")
    (tmp_path / "home/threads").write_text("in the way")

    with pytest.raises(SandboxError, match="could not start") as raised:
        await sandboxes.run("main", "true")

    assert str(tmp_path) not in str(raised.value)
    (tmp_path / "home/threads").unlink()
    assert (await sandboxes.run("main", "true")).exit_code == 0


async def test_only_a_dead_process_s_containers_are_cleared_away_at_start(open_pool, tmp_path):
    image = backend_env("docker")["HARTLINE_SANDBOX_IMAGE"]
    with subprocess.Popen(["true"]) as dead:  # noqa: ASYNC220
        pass
    with closing(docker.from_env()) as client:
        _, of_live = (
            client.containers.create(
                image, "true", labels={OWNER_LABEL: f"{socket.gethostname()}:{pid}"}, volumes=[f"{tmp_path}/x:/x"]
            )
            for pid in (dead.pid, os.getpid())
        )

        await open_pool("docker")

        assert containers(tmp_path) == [of_live.id]
        of_live.remove()


async def test_a_command_that_wrecks_its_packages_cannot_keep_its_sandbox_from_starting(backend, open_pool, tmp_path):
    sandboxes = await open_pool(backend)
    await sandboxes.run(
        "main", "cd /mnt/packages; rm -r ./*; mkfifo pyvenv.cfg; touch lib; mkdir bin; ln -s /bin/false bin/bash"
    )

    await destroy_sandbox(backend, tmp_path)

    assert (await sandboxes.run("main", "rm /mnt/packages/lib; echo started")).output == "started\n"
