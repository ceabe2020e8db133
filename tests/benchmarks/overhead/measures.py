"""What is measured of each product, and what Hartline is held to."""

import asyncio
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tests.benchmarks.overhead.products import running
from tests.benchmarks.overhead.stage import CROWD

TURNS, CHATS, IDLE_SECONDS, STARTS = 30, 200, 20, 9


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    limit: Callable[[float], float] | None
    """From the peer's figure."""


MEASURES = {
    "cpu": Measure("CPU per trivial turn", "ms", lambda peer: peer / 3),
    "latency": Measure("Message to final answer", "ms", lambda peer: peer / 5),
    "crowd": Measure(f"{CHATS} chats at once, 1 s model", "s", lambda peer: peer / 2),
    "over rate": Measure("Calls over Telegram's rates meanwhile", "calls", lambda _: 0),
    "prompt": Measure("System prompt and tool schemas", "KB", lambda _: 8),
    "start": Measure("Start to first poll", "s", lambda peer: peer),
    "first answer": Measure("Start to first answer", "s", None),
    "memory": Measure("Idle memory after one turn", "MiB", lambda _: 400),
    "idle": Measure("Idle CPU", "% of a core", lambda _: 1),
    "help": Measure("--help", "s", lambda _: 0.3),
}


async def measure(products):
    """The figures of each, by its name."""
    with tempfile.TemporaryDirectory(prefix="hartline-bench-") as folder:
        homes = {product: Path(folder, product.serves) for product in products}
        starts = await _in_turns(homes)
        return {product.name: starts[product] | await _serving(product, home) for product, home in homes.items()}


async def _in_turns(homes):
    """So that the machine's moods touch both alike. The first start makes the data folder, and does not count."""
    starts, helps = ({product: [] for product in homes} for _ in range(2))
    for _ in range(STARTS + 1):
        for product, home in homes.items():
            helps[product].append(_help_seconds(product))
            async with running(product, home) as server:
                starts[product].append(server.start_seconds)
    return {product: {"start": median(starts[product][1:]), "help": median(helps[product][1:])} for product in homes}


async def _serving(product, home):
    print(f"Measuring {product.name}")
    async with running(product, home) as server:
        figures = {"first answer": server.start_seconds + await server.telegram.turn()}
        if not server.model.has_shell:
            raise SystemExit(
                f"{product.name} has no shell here, so it is not at its defaults:\n{server.log.read_text()}"
            )
        figures["prompt"] = server.model.prompt_bytes / 1000
        return figures | await _at_rest(server) | await _turn_by_turn(server) | await _in_a_crowd(server)


def _help_seconds(product):
    began = time.monotonic()
    subprocess.run([product.command, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


async def _at_rest(server):
    await server.rest()
    before = server.cpu_seconds
    await asyncio.sleep(IDLE_SECONDS)
    return {"idle": (server.cpu_seconds - before) / IDLE_SECONDS * 100, "memory": server.mebibytes}


async def _turn_by_turn(server):
    """The CPU includes the second of rest after each answer."""
    before, seconds = server.cpu_seconds, []
    for _ in range(TURNS):
        seconds.append(await server.telegram.turn())
        await asyncio.sleep(1)
    return {"cpu": (server.cpu_seconds - before) / TURNS * 1000, "latency": median(seconds) * 1000}


async def _in_a_crowd(server):
    server.model.seconds = 1
    server.telegram.rate_limited.clear()
    seconds = await asyncio.gather(*(server.telegram.turn(each) for each in CROWD[:CHATS]))
    return {"crowd": max(seconds), "over rate": len(server.telegram.rate_limited)}
