"""`make chaos-mutants`: break a copy of the product in one way at a time, and see that the oracle says so."""

import argparse
import asyncio
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.chaos.trial import Plan, trial

ROOT = Path(__file__).parents[2]
SMALL = {"messages": 20, "kills": 0, "others": (), "weather": 0, "mix": {"text": 1}, "at_once": 9, "patience": 40}


@dataclass(frozen=True)
class Mutant:
    rule: str
    """The one that must be found broken."""
    patches: list
    """(file, old, new)"""
    plan: dict = field(default_factory=dict)
    """The traffic and the faults that the broken part is there for."""


def killed(boundary, times=1, **more):
    return {"kills": times, "killing": (f"kill {boundary}",), **more}


MUTANTS = {
    "acknowledge before the commit": Mutant(
        "lost",
        [
            (
                "adapters/telegram/polling.py",
                "        await updates.commit(batch)\n",
                "        batch and await _fetch(bot, batch[-1].update_id + 1, 0); await updates.commit(batch)\n",
            )
        ],
        killed("after telegram acknowledgement"),
    ),
    "drop the fence": Mutant(
        "repeated",
        [
            (
                "storage/runs.py",
                '== bindparam("held_fence"), runs.c.state == "running")',
                '>= bindparam("held_fence"))',
            ),
            ("core/gateway/leases.py", "running[run_id].cancel()", "pass"),
        ],
        {"is_cluster": True, "others": ("pause during model",), "mix": {"long": 1}, "at_once": 6, "messages": 12},
    ),
    "run a started tool again": Mutant(
        "doubled",
        [("core/agent/tool_chain.py", "if is_new or is_repeatable else unknown", "")],
        killed("after tool", mix={"effect": 1}),
    ),
    "resend without looking": Mutant(
        "repeated",
        [("storage/outbox.py", ".values(unsure=_UNSURE, repeat=or_(outbox.c.repeat, _MAY_YET_POST))", "")],
        killed("after upload", 2, mix={"file": 1}),
    ),
    "no key for a click": Mutant(
        "doubled",
        [("core/gateway/clicks.py", "if row and click.key and", "if False and")],
        {"mix": {"text": 1, "button": 9}, "weather": 0.001},
    ),
    "no catching up on slack": Mutant(
        "lost",
        [("adapters/slack/sweep.py", "if post.time > self._since:", "if False:")],
        killed("at random", 2, messages=60, at_once=30),
    ),
    "send the newest part first": Mutant(
        "order", [("storage/outbox.py", "select(func.min(c.id))", "select(func.max(c.id))")], {"mix": {"long": 1}}
    ),
    "change a byte of a file": Mutant(
        "damaged", [("storage/blobs.py", "copy.write(chunk)", "copy.write(chunk[:-1] + b'?')")], {"mix": {"file": 1}}
    ),
    "never end a card": Mutant(
        "working",
        [("core/gateway/progress.py", "if create or self._may_exist:", "if create:")],
        {"mix": {"team": 1, "long": 1}},
    ),
    "one conversation for a channel": Mutant(
        "crossed",
        [("core/gateway/parts.py", "conversation.channel, conversation.thread)", 'conversation.channel, "")')],
    ),
    "take a denial for approval": Mutant(
        "unapproved",
        [("core/policy/deciding.py", "choice == cards.DENY\n    if isinstance", "False\n    if isinstance")],
        {"mix": {"text": 1, "approval": 9}, "messages": 40},
    ),
}


def patched(mutant):
    """Each file's new text."""
    texts = {}
    for file, old, new in mutant.patches:
        text = texts.get(file) or (ROOT / file).read_text()
        assert text.count(old) == 1, f"{file} no longer has exactly one {old!r}"
        texts[file] = text.replace(old, new)
    return texts


async def is_caught(name, folder, *, is_control):
    mutant, copy = MUTANTS[name], folder / "source"
    copy.mkdir(parents=True)
    for file, text in ({} if is_control else patched(mutant)).items():
        if not (copy / (package := Path(file).parts[0])).exists():
            shutil.copytree(ROOT / package, copy / package)
        (copy / file).write_text(text)
    async with trial(folder, Plan(seed=1, linger=5, path=(copy,), **SMALL | mutant.plan)) as ready:
        verdict = await ready.run()
    (folder / "findings.txt").write_text(verdict.report)
    found = [each for each in verdict.findings if is_control or each.rule == mutant.rule]
    counts = f"{len(found)} findings in {verdict.counts['messages']} messages and {verdict.counts['kills']} kills"
    print(
        f"{'Caught' if found else 'Not caught'}: {name}. {counts}.",
        *(f"{each.rule}: {each.words}" for each in found[:1]),
    )
    return bool(found)


async def main():
    parser = argparse.ArgumentParser(prog="make chaos-mutants ARGS=", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {'; '.join(MUTANTS)}")
    parser.add_argument("--control", action="store_true", help="the same trials with no patch, which must find nothing")
    parser.add_argument("--jobs", type=int, default=3, help="trials at once")
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="hartline-mutants-"))
    print(f"The logs are in {folder}.")
    slots = asyncio.Semaphore(options.jobs)

    async def run(name):
        async with slots:
            return await is_caught(name, folder / name.replace(" ", "-"), is_control=options.control)

    caught = await asyncio.gather(*map(run, options.names or MUTANTS))
    return any(caught) if options.control else not all(caught)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
