"""SIGKILL at the moments that matter, then a restart, through the installed command with every platform on."""

import asyncio
import json
import signal
from collections import Counter
from itertools import product

from core.messages import REPEAT_MARK
from tests.bots.jobs import copy_the_words
from tests.core.agent.scripts import task_of, tasks, team
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import Reply, call, in_turn
from tests.outcomes import answers, assert_once, is_card


def posts_of(asked):
    return {words: answers(emulator, chat) for words, (emulator, chat) in asked.items()}


async def until_each_has_a_file(asked):
    def lacking():
        return [words for words, posts in posts_of(asked).items() if not any(post.files for post in posts)]

    await until(lambda: not lacking(), timeout=150, what=lambda: f"the files of {lacking()}")


async def until_each_is_offline(emulators):
    await until(lambda: not any(emulator.connections for emulator in emulators))


def assert_each_answered_once(asked):
    for words, posts in posts_of(asked).items():
        texts, files = [post for post in posts if not post.files], [post for post in posts if post.files]
        assert_once(texts)
        assert_once(files)
        assert all(f"Answer to {words}." in post.text for post in texts)
        assert all(post.files == {"words.txt": words.encode()} for post in files)
        if not words.startswith("telegram"):
            assert len(posts) == 2
            assert REPEAT_MARK not in str(posts)


async def mention_everywhere(emulators, labels):
    asked = [(emulator, f"{emulator.platform} {label}") for emulator in emulators for label in labels]
    return {words: (emulator, await emulator.mention(words)) for emulator, words in asked}


async def test_twenty_in_flight_and_five_sent_while_down_are_all_answered(hartline, emulators, model):
    emulators = emulators.values()
    model.script = held(gate := asyncio.Event(), copy_the_words)
    server = await hartline.serve(*emulators)
    asked = await mention_everywhere(emulators, range(20))
    await until(lambda: len(model.requests) == len(asked), timeout=60)
    await server.kill()
    await until_each_is_offline(emulators)
    asked |= await mention_everywhere(emulators, range(20, 25))

    gate.set()
    server = await hartline.serve(*emulators)
    assert "runs=60" in server.log
    await until_each_has_a_file(asked)
    assert await server.end(signal.SIGTERM) == 0
    assert_each_answered_once(asked)
    for emulator in emulators:
        assert len([post for post in emulator.posts if not is_card(post) and REPEAT_MARK not in post.text]) == 25 * 2


async def test_one_kill_catches_a_tool_call_and_each_stage_of_delivery(hartline, emulators, model, bubblewrap):
    """On each platform, five conversations are each held at another point when the process dies."""
    quick, slow = call("bash", command="echo ran >> quick.log"), call("bash", command="echo ran >> slow.log; sleep 600")
    side_effects = in_turn(
        Reply(calls=quick.calls + slow.calls),
        None,
        call("present_files", filepaths=["quick.log", "slow.log"]),
        lambda request: " / ".join(request.results[:2]),
    )
    model.script = lambda request: (side_effects if request.said[0].endswith("tools") else copy_the_words)(request)
    hartline.env |= bubblewrap
    emulators = emulators.values()
    server = await hartline.serve(*emulators)

    in_tools = await mention_everywhere(emulators, ["tools"])
    await until(lambda: len(list(hartline.home.glob("threads/*/workspace/*.log"))) == 2 * len(emulators))
    await until(lambda: all(emulator.posts for emulator in emulators))
    cards = [emulator.posts[0] for emulator in emulators]
    in_delivery = {}
    for stage, kind in product(("post", "upload"), ("hang_before", "hang_after")):
        faults = [emulator.inject(stage, kind) for emulator in emulators]
        in_delivery |= await mention_everywhere(emulators, [f"{stage} {kind}"])
        await until(lambda faults=faults: all(fault.hits for fault in faults))
    requests_before = len(model.requests)
    await server.kill()
    await until_each_is_offline(emulators)

    server = await hartline.serve(*emulators)
    await until(lambda: all(len(posts) == 3 for posts in posts_of(in_tools).values()))
    await until(lambda: all(card.text.startswith("✅ Done") for card in cards))
    await until(lambda: len(posts_of(in_delivery)["telegram upload hang_after"]) == 3)
    await until_each_has_a_file(in_delivery)
    assert await server.end(signal.SIGTERM) == 0

    assert_each_answered_once(in_delivery)
    for text, *logs in posts_of(in_tools).values():
        assert ["outcome is unknown" in result for result in text.text.split(" / ")] == [False, True]
        assert [post.files for post in logs] == [{"quick.log": b"ran\n"}, {"slow.log": b"ran\n"}]
    assert sorted(request.said[0] for request in model.requests[requests_before:]) == sorted([*in_tools] * 2)


async def test_of_sixty_subagents_killed_half_way_no_finished_one_runs_again(hartline, model):
    titles, gate = [f"part {number}" for number in range(60)], asyncio.Event()

    async def subagent(request):
        if not request.results:
            return call("write_file", path=task_of(request), content="x")
        if int(task_of(request).split()[1]) >= 30:
            await gate.wait()
        return f"Finished {task_of(request)}."

    def asked():
        return Counter(filter(None, map(task_of, model.requests)))

    model.script = team(
        lambda request: f"{len(request.results)} done." if request.results else tasks(*titles), subagent
    )
    first = await hartline.start("ask", "go")
    await until(lambda: asked().total() == (30 + 12) * 2, timeout=150)
    await first.kill()
    model.requests.clear()
    gate.set()
    assert (await hartline.run("ask", "go")).out.strip() == "60 done."
    assert asked() == dict.fromkeys(titles[30:42], 1) | dict.fromkeys(titles[42:], 2)
    assert [json.loads(result)["summary"] for result in model.requests[-1].results] == [
        f"Finished {t}." for t in titles
    ]

    tree = (await hartline.run("runs", "show", "last")).out
    assert (tree.count("done after"), tree.count("(unfinished)")) == (1 + 60, 12)
