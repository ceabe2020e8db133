"""How quickly a sandbox starts and answers, and how much memory it holds when idle: `make bench-sandbox`."""

import asyncio
import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import docker
import psutil

from core.tools.shell import Bash
from sandbox.pool import open_sandboxes
from sandbox.settings import SandboxSettings
from tests.core.workbench import workbench
from tests.sandbox.backends import CACHE
from tests.sandbox.observe import containers, launchers

SANDBOXES, COMMANDS = 10, 500
TARGET_MS = 50
STREAM_MB = 200


async def timed(job):
    began = time.perf_counter()
    await job
    return (time.perf_counter() - began) * 1000


def members(backend, home):
    """Every process that the live sandboxes cost the machine."""
    if backend == "bubblewrap":
        roots = launchers(home)
    else:
        with closing(docker.from_env()) as client:
            pids = [client.api.inspect_container(each)["State"]["Pid"] for each in containers(home)]
        roots = [psutil.Process(pid).parent() for pid in pids]
    return {each for root in roots for each in (root, *root.children(recursive=True))}


async def measure(backend, home):
    settings = SandboxSettings(sandbox=backend, sandbox_image=os.environ.get("HARTLINE_SANDBOX_IMAGE"))
    sandboxes = await open_sandboxes(settings, home=home, cache=CACHE, skills=home / "none", report=print)
    if not sandboxes.backend:
        raise SystemExit(sandboxes.advice)
    try:
        cold = [await timed(sandboxes.run(thread, "true")) for thread in range(1, SANDBOXES + 1)]
        bench = workbench(home, sandboxes)
        assert (await Bash(command="echo warm").run(bench)).text == "warm"
        warm = sorted([await timed(Bash(command="echo warm").run(bench)) for _ in range(COMMANDS)])
        memory = [each.memory_full_info() for each in members(backend, home)]
        streamed = await timed(bench.sandbox.exchange(f"head -c {STREAM_MB}M /dev/zero", b"", STREAM_MB << 20, 120))
    finally:
        await sandboxes.close()
    slow = warm[COMMANDS * 99 // 100]
    pss, rss = (sum(getattr(each, kind) for each in memory) / SANDBOXES / 2**20 for kind in ("pss", "rss"))
    print(f"{backend}\n  start and first command  {statistics.median(cold):.0f} ms (median of {SANDBOXES})")
    print(f"  warm command             {statistics.median(warm):.1f} ms (median of {COMMANDS}), {slow:.1f} ms (99%)")
    print(f"  idle sandbox             {pss:.1f} MB proportional, {rss:.1f} MB resident (mean of {SANDBOXES})")
    print(f"  one stream               {STREAM_MB / streamed * 1000:.0f} MB/s")
    return slow


def main():
    slowest = {}
    for backend in ["bubblewrap", *["docker"] * ("DOCKER_HOST" in os.environ)]:
        with tempfile.TemporaryDirectory() as home:
            slowest[backend] = asyncio.run(measure(backend, Path(home).resolve()))
    if slowest["bubblewrap"] >= TARGET_MS:
        raise SystemExit(f"A warm command on bubblewrap should take under {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
