"""Sharing what is scarce: places for runs among people, and a platform's rates between answers and progress."""

import asyncio
from itertools import pairwise

from core.adapter import Rate
from core.gateway.pacing import CLOSING_SHARE, PROGRESS_SHARE, Pacer
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import echo


async def test_one_persons_flood_does_not_keep_another_waiting(stopped_bot):
    gates = {word: asyncio.Event() for word in ("a1", "a2", "a3", "a4", "b")}
    stopped_bot.model.script = lambda request: held(gates[request.said[0]], echo)(request)
    async with stopped_bot.serving(HARTLINE_MAX_RUNS="2") as bot:
        for word in ("a1", "a2", "a3", "a4"):
            await bot.chat.mention(word)
        await until(lambda: len(bot.model.requests) == 2)
        await bot.chat.mention("b", user=bot.chat.colleague)
        await bot.accepted(5)
        assert len(bot.model.requests) == 2
        gates["a1"].set()
        await until(lambda: len(bot.model.requests) == 3)
        assert bot.model.requests[2].said == ["b"]
        for gate in gates.values():
            gate.set()
        await bot.settled()


def test_progress_leaves_part_of_a_rate_to_answers():
    now, rates = 100.0, [Rate("group", 20, 60)]
    pacer = Pacer(lambda: now)

    def calls_allowed(share):
        for made in range(100):
            if pacer.wait("group", rates, share) > 0:
                return made
            pacer.spend(rates)()
        return None

    assert [calls_allowed(share) for share in (PROGRESS_SHARE, CLOSING_SHARE, 1)] == [12, 4, 4]
    now += 61
    pacer.forget_the_past()
    assert calls_allowed(1) == 20


def test_many_cards_share_a_minutes_edits_without_a_long_freeze():
    now, rates, edits = 0.0, [Rate("edits", 50, 60)], []
    pacer = Pacer(lambda: now)
    while now < 300:
        now += max(pacer.wait("any", rates, PROGRESS_SHARE, evenly=True), 0.01)
        pacer.spend(rates)()
        edits.append(now)
    assert max(sum(start <= edit < start + 59.99 for edit in edits) for start in edits) == 30
    assert max(later - earlier for earlier, later in pairwise(edits)) < 20


def test_a_call_that_was_slow_to_arrive_counts_from_its_return():
    now, rates = 0.0, [Rate("channel", 1, 1)]
    pacer = Pacer(lambda: now)
    returned = pacer.spend(rates)
    now = 2.0
    assert pacer.wait("any", rates) > 0
    returned()
    assert pacer.wait("any", rates) == 1


def test_a_clock_that_is_put_back_does_not_hold_up_a_channel():
    now, rates = 3600.0, [Rate("channel", 1, 1)]
    pacer = Pacer(lambda: now)
    pacer.spend(rates)()
    now = 0.0
    pacer.forget_the_past()
    assert pacer.wait("any", rates) < 10
