"""Ten times the requests that the installed command can serve, on all three emulators. Exit status 1 is a miss.

On each platform one person floods, and a colleague asks now and then and gives commands. When the flood ends, the model
stops taking its time, so that the queue is worked off quickly.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path

import psutil

from core.gateway.waitlist import COVERS_SECONDS, QUEUED
from tests.emulators.base import Chat, Emulator, until
from tests.emulators.model import ScriptedModel, echo
from tests.installed import Installation
from tests.outcomes import answers
from tests.platforms import PLATFORMS, new_emulator

PLACES, OVERLOAD = 2, 10
COMMAND_EVERY = 5
MOST_GROWTH_MB, COMMAND_SECONDS = 100, 10
MOST_AHEAD = 2 * 2 * len(PLATFORMS)
"""A turn for each person, and as many again while a message is on its way in."""


@dataclass
class Request:
    emulator: Emulator
    chat: Chat
    words: str
    started_before: int

    @property
    def posts(self):
        return [post.text for post in answers(self.emulator, self.chat)]


class Trial:
    def __init__(self, model, emulators, run_seconds):
        self.model, self.emulators, self.run_seconds = model, emulators, run_seconds
        self.flood, self.others, self.commands, self.memory = [], [], [], []
        self.is_slow, self._numbers = False, count()
        model.script = self._script

    async def _script(self, request):
        await asyncio.sleep(self.run_seconds * self.is_slow)
        return echo(request)

    async def ask(self, emulator, user):
        words, started = f"request {next(self._numbers)}", len(self.model.requests)
        return Request(emulator, await emulator.mention(words, user=user), words, started)

    async def command(self, emulator):
        start, chat = time.monotonic(), await emulator.mention("!help", user=emulator.colleague)
        # On Discord, a command opens no thread.
        places = {chat, Chat(chat.channel)}
        await until(lambda: any(each.chat in places and "!stop" in each.text for each in emulator.posts), 120)
        self.commands.append(time.monotonic() - start)

    async def press(self, seconds, process):
        a_second, start = round(OVERLOAD * PLACES / self.run_seconds), time.monotonic()
        # A colleague asks for less than their share.
        every = 5 * self.run_seconds
        self.is_slow, platforms = True, cycle(self.emulators)
        async with asyncio.TaskGroup() as group:
            for second in range(seconds):
                for emulator in self.emulators:
                    if second % every == every // 2:
                        self.others.append(await self.ask(emulator, emulator.colleague))
                    if second % COMMAND_EVERY == 0:
                        group.create_task(self.command(emulator))
                self.flood += [await self.ask(each := next(platforms), each.user) for _ in range(a_second)]
                self.memory.append(process.memory_info().rss / 2**20)
                await asyncio.sleep(start + second + 1 - time.monotonic())
        served = len(self.model.requests) - len(self.emulators)
        await self.answered(self.others, process)
        self.is_slow = False
        print(f"In {seconds} s, {len(self.flood) + len(self.others)} requests came and {served} were begun.")

    async def answered(self, requests, process):
        for request in requests:
            await until(lambda each=request: each.posts, 300, lambda each=request: f"the answer to {each.words}")
            self.memory.append(process.memory_info().rss / 2**20)

    def findings(self, seconds):
        order = {request.said[0]: number for number, request in enumerate(self.model.requests)}
        ahead = max(order[each.words] - each.started_before for each in self.others)
        flood = {(each.emulator.platform, each.chat) for each in self.flood}
        notices = [(each.platform, post.chat) for each in self.emulators for post in each.posts if post.text == QUEUED]
        told = Counter(platform for platform, chat in notices if (platform, chat) in flood)
        wrong = [each for each in (*self.flood, *self.others) if each.posts != [f"You said: {each.words}"]]
        refused = sum(len(each.rate_limited) + len(each.violations) for each in self.emulators)
        first, peak, slowest = self.memory[0], max(self.memory), max(self.commands)
        return {
            f"Memory: {first:.0f} MB at first, {peak:.0f} MB at most": peak - first < MOST_GROWTH_MB,
            f"Slowest of {len(self.commands)} commands: {slowest:.1f} s": slowest < COMMAND_SECONDS,
            f"Most runs begun while a colleague waited: {ahead}": ahead <= MOST_AHEAD,
            f"Notices to those who flooded: {dict(told)}, and {len(notices) - told.total()} to colleagues": all(
                1 <= told[platform] <= 1 + seconds / COVERS_SECONDS for platform in PLATFORMS
            ),
            f"Requests without exactly their one answer: {len(wrong)}": not wrong,
            f"Calls that a platform refused: {refused}": not refused,
        }


async def main(seconds, run_seconds):
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(ScriptedModel())
        emulators = [await stack.enter_async_context(new_emulator(platform)) for platform in PLATFORMS]
        # Or most of the flood would be refused at the door.
        env = {"HARTLINE_MAX_RUNS": str(PLACES), "HARTLINE_MAX_MESSAGES_A_MINUTE": "10000"}
        env |= {"HARTLINE_EMBEDDING_MODEL": "none"}
        hartline = Installation(Path(stack.enter_context(tempfile.TemporaryDirectory())), model.env | env)
        server = await hartline.serve(*emulators)
        stack.push_async_callback(server.kill)
        trial, process = Trial(model, emulators, run_seconds), psutil.Process(server.process.pid)
        await trial.answered([await trial.ask(each, each.user) for each in emulators], process)
        trial.memory.clear()
        await trial.press(seconds, process)
        await trial.answered(trial.flood, process)
        faults = server.log.count("Traceback")
        findings = trial.findings(seconds) | {f"Faults in the log: {faults}": not faults}
    for words, is_met in findings.items():
        print(f"  {'ok  ' if is_met else 'MISS'} {words}")
    return all(findings.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="How long the flood lasts: three runs or more.")
    parser.add_argument(
        "--run-seconds", type=int, default=2, choices=(1, 2, 4, 5, 10), help="The model's time, which sets the load."
    )
    sys.exit(not asyncio.run(main(**vars(parser.parse_args()))))
