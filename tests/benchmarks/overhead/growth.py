"""`make bench-growth`: what a long past, a long thread, many waiting runs and a large file cost. Status 1 is a miss."""

import argparse
import asyncio
import http.client
import random
import re
import resource
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.overhead.ageing import age
from tests.benchmarks.overhead.products import Hartline, running
from tests.benchmarks.overhead.stage import CROWD
from tests.emulators.base import until
from tests.emulators.model import ScriptedModel, call, in_turn
from tests.emulators.telegram.chats import BOT
from tests.installed import Installation
from tests.platforms import new_emulator

MOST_GROWTH, COMPARED = 1.2, 100
WAITING, WAITING_MIB = 1000, 1024
FILE_BYTES, STALL_SECONDS = 50 * 10**6, 0.25
UNPACED = {"PYTHONPATH": str(Path(__file__).with_name("unpaced")), "HARTLINE_MAX_MESSAGES_A_MINUTE": "100000"}


async def compared(title, small, large):
    """The two servers take turns, so that the machine's moods touch both alike."""
    await asyncio.gather(small.rest(), large.rest())
    before, seconds = {small: small.cpu_seconds, large: large.cpu_seconds}, {small: [], large: []}
    for _ in range(COMPARED):
        for server, times in seconds.items():
            times.append(await server.telegram.turn(CROWD[0]))
    await asyncio.sleep(1)
    cpu = [(server.cpu_seconds - used) / COMPARED for server, used in before.items()]
    figures = {"CPU": cpu, "time": [median(times) for times in seconds.values()]}
    return {
        f"{title}: {name} from {few * 1000:.0f} to {many * 1000:.0f} ms, {many / few:.2f} times": many / few
        <= MOST_GROWTH
        for name, (few, many) in figures.items()
    }


async def past(folder):
    homes = folder / "new", folder / "old"
    async with running(Hartline(), homes[1]) as server:
        await server.telegram.turn(CROWD[0])
        await server.rest()
    threads, messages = age(homes[1] / "data" / "hartline.db")
    async with running(Hartline(**UNPACED), homes[0]) as new, running(Hartline(**UNPACED), homes[1]) as old:
        for server in (new, old):
            # This Telegram numbers its messages from the start again, so the first would be taken for a repeat.
            server.telegram.say(server.telegram.private(CROWD[0]), "Hello", user=str(BOT["id"]))
            await server.telegram.turn(CROWD[1])
        return await compared(f"{threads:,} threads and {messages:,} messages", new, old)


async def thread(folder):
    product = Hartline(**UNPACED, HARTLINE_MODEL_CONTEXT_TOKENS="8000")
    async with running(product, folder / "short") as short, running(product, folder / "long") as long:
        for server, turns in ((short, 100), (long, 1000)):
            for _ in range(turns - 1):
                await server.telegram.turn(CROWD[0])
        return await compared("From turn 100 on, and from turn 1,000 on", short, long)


async def waiting(folder):
    async with running(Hartline(HARTLINE_MAX_RUNS=str(WAITING)), folder) as server:
        await server.telegram.turn()
        server.model.open.clear()
        turns = asyncio.gather(*(server.telegram.turn(person, timeout=900) for person in CROWD[:WAITING]))
        await until(lambda: server.model.calls > WAITING, 280, lambda: f"more than {server.model.calls} model calls")
        size = server.mebibytes
        server.model.open.set()
        await turns
        return {f"{WAITING:,} runs that wait on the model: {size:.0f} MiB": size <= WAITING_MIB}


async def file(folder):
    """On Slack, since the others take no file of that size from a person."""
    async with ScriptedModel() as model, new_emulator("slack") as slack:
        model.script = in_turn(call("present_files", filepaths=["/mnt/user-data/uploads/large.bin"]), "Here.")
        hartline = Installation(folder, model.env | {"HARTLINE_SANDBOX": "auto"})

        async def there_and_back(content):
            chat = await slack.mention("Send this back", files={"large.bin": content})
            await until(lambda: any(post.files.get("large.bin") == content for post in slack.posts_in(chat)), 120)

        try:
            server = await hartline.serve(slack)
            await there_and_back(b"The first one loads what is needed.")
            own, content, over = Path(f"/proc/{server.process.pid}"), random.randbytes(FILE_BYTES), threading.Event()
            (own / "clear_refs").write_text("5")
            before, port = _peak(own), int((hartline.home / "server.port").read_text())
            probing = asyncio.create_task(asyncio.to_thread(_longest_silence, port, over))
            try:
                await there_and_back(content)
            finally:
                over.set()
            grown, stall = _peak(own) - before, await probing
        finally:
            await server.kill()
    return {
        f"A file of {FILE_BYTES // 10**6} MB, in and out: {grown / 10**6:.0f} MB more at the peak": grown < FILE_BYTES,
        f"Slowest health check meanwhile: {stall * 1000:.0f} ms": stall < STALL_SECONDS,
    }


def _peak(process):
    return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024


def _longest_silence(port, over):
    connection, longest = http.client.HTTPConnection("127.0.0.1", port), 0
    while not over.wait(0.005):
        began = time.monotonic()
        connection.request("GET", "/health")
        connection.getresponse().read()
        longest = max(longest, time.monotonic() - began)
    return longest


def main():
    trials = {trial.__name__: trial for trial in (past, thread, waiting, file)}
    parser = argparse.ArgumentParser(prog="make bench-growth ARGS=", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(trials)}")
    names, has_missed = parser.parse_args().names or trials, False
    resource.setrlimit(resource.RLIMIT_NOFILE, (most := resource.getrlimit(resource.RLIMIT_NOFILE)[1], most))
    Hartline().install()
    for name in names:
        with tempfile.TemporaryDirectory(prefix="hartline-growth-") as folder:
            for words, is_met in asyncio.run(trials[name](Path(folder))).items():
                print(f"{'ok  ' if is_met else 'MISS'} {words}")
                has_missed |= not is_met
    return has_missed


if __name__ == "__main__":
    sys.exit(main())
