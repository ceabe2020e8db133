"""`make chaos`: seeded trials, each in a process of its own, and their totals."""

import argparse
import asyncio
import json
import os
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

HEADLINE = ("trials", "messages", "kills", "clicks", "side effects", "scheduled runs")
RULES = ("lost", "repeated", "doubled", "order", "damaged", "working", "crossed", "unasked", "unapproved")


def plan_for(seed, options):
    """Every third seed is on the cluster, and every sixth has webhooks as well. The rest are on SQLite."""
    from tests.chaos.trial import Plan

    ways = {"is_cluster": seed % 3 == 0, "has_webhooks": seed % 6 == 0, "has_own_disk": os.geteuid() == 0}
    others = None if options.others is None else tuple(filter(None, options.others.split(",")))
    killing = tuple(filter(None, options.killing.split(",")))
    return Plan(
        seed, options.messages, options.kills, **ways, killing=killing, others=others, cold_every=options.cold_every
    )


async def one(seed, options):
    from tests.chaos.trial import trial

    (folder := options.folder / f"seed-{seed}").mkdir()
    async with trial(folder, plan := plan_for(seed, options)) as ready:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, ready.cut_short)
        verdict = await ready.run()
    counts, where = verdict.counts, "the cluster" if plan.is_cluster else "SQLite"
    counts.update({"trials": 1, f"messages on {where}": counts["messages"], f"kills on {where}": counts["kills"]})
    (folder / "counts.json").write_text(json.dumps(counts, indent=1, sort_keys=True))
    (folder / "findings.txt").write_text(verdict.report)
    print(
        f"Seed {seed} on {where}: {counts['messages']} messages, {counts['kills']} kills, {counts['seconds']} s,",
        f"{len(verdict.findings)} findings",
    )
    if verdict.findings:
        print(f"{verdict.report}\nTo run it again: make chaos ARGS='--seeds {seed}'")


async def several(options):
    slots = asyncio.Semaphore(options.jobs)

    async def run(seed):
        async with slots:
            arguments = [*sys.argv[1:], "--folder", str(options.folder), "--only", str(seed)]
            await (await asyncio.create_subprocess_exec(sys.executable, "-m", "tests.chaos", *arguments)).wait()

    await asyncio.gather(*map(run, options.seeds))


def add_up(folder):
    """Print the totals of every trial in the folder, and return what is wrong with them."""
    totals, problems = Counter(), []
    for each in sorted(folder.glob("seed-*")):
        if (each / "counts.json").exists():
            totals.update(json.loads((each / "counts.json").read_text()))
        else:
            problems.append(f"{each.name} did not end.")
    for name in (*HEADLINE, *sorted(totals.keys() - {*HEADLINE} | {f"found: {rule}" for rule in RULES})):
        print(f"{totals[name]:7}  {name}")
    problems += [f"{times} {name}" for name, times in totals.items() if name.startswith("found")]
    missed = [name.removeprefix("missed: ") for name in totals if name.startswith("missed")]
    return problems + [f"This fault never landed: {name}" for name in missed if not totals[f"landed: {name}"]]


def seeds(text):
    spans = (each.split("-") for each in text.split(","))
    return [seed for span in spans for seed in range(int(span[0]), int(span[-1]) + 1)]


def main():
    parser = argparse.ArgumentParser(prog="make chaos ARGS=", description=__doc__)
    parser.add_argument("--seeds", type=seeds, default="1-10", help="such as 7, or 1-4,9")
    parser.add_argument("--messages", type=int, default=1000, help="at least, in each trial")
    parser.add_argument("--kills", type=int, default=30, help="likewise")
    parser.add_argument("--killing", default="", help="only these kills, such as 'kill after post,kill at random'")
    parser.add_argument("--others", help="only these other faults, such as 'full disk'")
    parser.add_argument("--cold-every", type=int, default=8, help="one start in so many is no fork, and 1 means all")
    parser.add_argument("--jobs", type=int, default=2 * os.cpu_count(), help="trials at once")
    parser.add_argument("--folder", type=Path, help="for logs and counts. The totals cover all trials in it")
    parser.add_argument("--add-up", action="store_true", help="run nothing, and print the folder's totals")
    parser.add_argument("--only", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.folder = (options.folder or Path(tempfile.mkdtemp(prefix="hartline-chaos-"))).resolve()
    options.folder.mkdir(exist_ok=True)
    if options.only is not None:
        return asyncio.run(one(options.only, options))
    if not options.add_up:
        print(f"The logs are in {options.folder}." + " Without root, no disk is filled." * (os.geteuid() != 0))
        asyncio.run(several(options))
    return "\n".join(add_up(options.folder)) or None


if __name__ == "__main__":
    sys.exit(main())
