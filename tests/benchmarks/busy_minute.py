"""Twenty runs of a minute each, at once, on each platform: no 429, and each shows progress.

It drives the installed command against emulators that enforce the documented rates. Exit status 1 is a miss.
"""

import asyncio
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

from tests.emulators.base import until
from tests.emulators.model import Reply, ScriptedModel, call
from tests.installed import Installation
from tests.outcomes import answers, is_card
from tests.platforms import PLATFORMS, new_emulator

RUNS = 20
STEPS, STEP_SECONDS = 18, 3
WRITING_SECONDS = 6
PLACES = {"a channel each": False, "one channel": True}


async def script(request):
    """A step every few seconds, then an answer that is written slowly, so that it is streamed."""
    step = len(request.results)
    if step < STEPS:
        await asyncio.sleep(STEP_SECONDS)
        return call("write_file", path=f"part-{step}.txt", content="x")
    gates = [asyncio.Event() for _ in range(WRITING_SECONDS)]
    for seconds, gate in enumerate(gates, 1):
        asyncio.get_running_loop().call_later(seconds, gate.set)
    return Reply(pieces=[*(each for gate in gates for each in ("Some more of the answer.\n\n", gate)), "The end."])


async def measure(emulator, one_channel):
    chats = [first := await emulator.mention("go")]
    chats += [await emulator.mention("go", channel=first.channel if one_channel else None) for _ in range(RUNS - 1)]
    start, seen = time.monotonic(), {"sign": {}, "card": {}, "answer": {}, "ended": {}}

    def look():
        for chat in chats:
            cards = [post for post in emulator.posts_in(chat) if is_card(post)]
            answered = any(post.text.endswith("The end.") for post in answers(emulator, chat))
            facts = {
                "sign": any(sign.chat == chat for sign in emulator.signs),
                "card": cards,
                "answer": answered,
                "ended": answered and not any(card.buttons for card in cards),
            }
            for name in filter(facts.get, facts):
                seen[name].setdefault(chat, time.monotonic() - start)
        return len(seen["ended"]) == RUNS

    await until(look, timeout=400, what=lambda: {name: len(times) for name, times in seen.items()})
    edits = [len(post.earlier) for post in emulator.posts if is_card(post)]
    shown = {chat for name in ("sign", "card") for chat, at in seen[name].items() if at < seen["answer"][chat]}
    last = {name: f"{len(times)} by {max(times.values(), default=0):.0f} s" for name, times in seen.items()}
    print(
        f"  {emulator.platform:9} 429s: {dict(Counter(emulator.rate_limited)) or 0}, signs: {last['sign']}, "
        f"cards: {last['card']} with {min(edits)} to {max(edits)} edits, answers: {last['answer']}, "
        f"cards closed by {max(seen['ended'].values()):.0f} s"
    )
    return not emulator.rate_limited and not emulator.violations and len(shown) == RUNS


async def trial(one_channel):
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(ScriptedModel())
        model.script = script
        emulators = [await stack.enter_async_context(new_emulator(platform)) for platform in PLATFORMS]
        hartline = Installation(Path(stack.enter_context(tempfile.TemporaryDirectory())), model.env)
        server = await hartline.serve(*emulators)
        stack.push_async_callback(server.kill)
        return all(await asyncio.gather(*(measure(emulator, one_channel) for emulator in emulators)))


async def main():
    passed = True
    for title, one_channel in PLACES.items():
        print(f"{RUNS} runs on each platform, in {title}:")
        passed &= await trial(one_channel)
    return passed


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
