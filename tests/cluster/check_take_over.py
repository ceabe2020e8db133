"""`make test-cluster`: whoever has Slack's socket, Discord's gateway and Telegram's poll is paused or killed."""

import asyncio
import signal
import time

import pytest

from tests.bots.conftest import emulators, hartline  # noqa: F401
from tests.emulators.base import until
from tests.outcomes import answers

PATIENCE = 180


async def start(installation, *roles, awaited):
    process = await installation.start("serve", *roles)
    await process.logs("Ready", PATIENCE)
    await until(lambda: process.log.count(awaited) >= 3, PATIENCE, lambda: process.log)
    return process


@pytest.mark.timeout(900)
async def test_another_takes_over_and_each_message_is_answered_once(hartline, emulators, postgresql):  # noqa: F811
    platforms, asked = emulators.values(), []
    hartline.env |= {"HARTLINE_DATABASE_URL": postgresql, "HARTLINE_EMBEDDING_MODEL": "none"}
    for emulator in platforms:
        hartline.env |= emulator.env

    async def ask(label):
        for emulator in platforms:
            for number in range(3):
                asked.append((emulator, await emulator.mention(words := f"{label} {number}"), words))

    async def until_answered():
        def lacking():
            return [(emulator.platform, words) for emulator, chat, words in asked if not answers(emulator, chat)]

        await until(lambda: not lacking(), PATIENCE, lacking)

    async def strike(holder, number, heir):
        before, struck = heir.log.count("Connected"), time.monotonic()
        holder.process.send_signal(number)
        await ask(f"during {number.name}")
        await until(lambda: heir.log.count("Connected") >= before + 3, PATIENCE, lambda: heir.log)
        print(f"\nAfter {number.name}, another listened to all three in {time.monotonic() - struck:.1f} s.")

    first = await start(hartline, "ingress", awaited="Connected")
    second, worker = [await start(hartline, role, awaited="Standing by") for role in ("ingress", "worker")]
    await ask("before")
    await until_answered()
    assert [each.connections for each in platforms] == [1, 1, 1]
    # Only a send that is in flight may be repeated.
    await asyncio.sleep(2)

    await strike(first, signal.SIGSTOP, second)
    await until_answered()
    # Slack hands some of these to the socket of the paused one.
    await ask("beside the paused one")
    first.process.send_signal(signal.SIGCONT)
    await until(lambda: first.log.count("Standing by") >= 3, PATIENCE, lambda: first.log)
    await until(lambda: [each.connections for each in platforms] == [1, 1, 1])
    await until_answered()
    await asyncio.sleep(2)

    await strike(second, signal.SIGKILL, first)
    await ask("after")
    await until_answered()
    assert [await each.end(signal.SIGTERM) for each in (worker, first)] == [0, 0]
    assert [[post.text for post in answers(emulator, chat)] for emulator, chat, _ in asked] == [
        [f"You said: {words}"] for *_, words in asked
    ]
    assert "Connected" not in worker.log
