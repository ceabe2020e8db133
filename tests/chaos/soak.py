"""`make soak`: one server under steady traffic and troubled platforms, and whether anything in it grows."""

import argparse
import asyncio
import signal
import sys
import tempfile
from pathlib import Path
from statistics import median

import psutil

from tests.chaos.trial import Plan, trial
from tests.emulators.base import until

SAMPLE_SECONDS = 10
PARTS = 6
GROWTH = {"memory in MB": 15, "descriptors": 15, "tasks": 30, "threads": 4, "child processes": 6}
"""How far the last part's median may be above the second's. The first is for warming up."""


async def sample(deployment):
    [replica], told = deployment.replicas, deployment.orders / "tasks"
    told.write_text("")
    replica.signal(signal.SIGUSR1)
    server, tasks = psutil.Process(replica.pid), int(await until(told.read_text))
    figures = (server.memory_info().rss / 2**20, server.num_fds(), tasks, server.num_threads(), len(replica.children()))
    return dict(zip(GROWTH, figures, strict=True))


async def main():
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="hartline-soak-"))
    print(f"The logs are in {folder}.")
    parts = [[] for _ in range(PARTS)]

    async def watch():
        began = ready.history.now
        while (part := int((ready.history.now - began) / (60 * options.minutes) * PARTS)) < PARTS:
            parts[part].append(await sample(ready.deployment))
            with (folder / "samples.txt").open("a") as samples:
                print(round(ready.history.now), ready.history.counts["messages"], parts[part][-1], file=samples)
            await asyncio.sleep(SAMPLE_SECONDS)

    plan = Plan(options.seed, sys.maxsize, kills=0, others=(), thread_every=8, cold_every=1)
    async with trial(folder, plan) as ready:
        verdict = await ready.run(watch)
    counts, grown = verdict.counts, []
    faults = sum(times for name, times in counts.items() if name.startswith("landed"))
    print(f"{counts['messages']} messages, {faults} faults, {len(verdict.findings)} findings.\n{verdict.report}")
    print(f"The median in each {options.minutes / PARTS:g} minutes:")
    for name, most in GROWTH.items():
        medians = [median(each[name] for each in part) for part in parts if part]
        print(f"{name:16}", *(f"{each:6.0f}" for each in medians))
        grown += [f"This has grown: {name}"] * (medians[-1] > medians[1] + most)
    return "\n".join(grown) or bool(verdict.findings)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
