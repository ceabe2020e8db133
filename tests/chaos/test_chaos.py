"""A short trial, for every change. `make chaos` has the long ones."""

import pytest

from tests.chaos.mutants import MUTANTS, patched
from tests.chaos.trial import Plan, trial


@pytest.mark.timeout(900)
async def test_three_aimed_kills_among_troubled_platforms_lose_and_double_nothing(tmp_path):
    killing = ("kill before insert inbox", "kill after post", "kill after tool")
    plan = Plan(seed=1, messages=50, kills=3, killing=killing, others=(), at_once=9, linger=3, cold_every=4)
    async with trial(tmp_path, plan) as ready:
        verdict = await ready.run()
    assert not verdict.findings, verdict.report
    assert verdict.counts["kills"] == 3
    assert verdict.counts["messages"] >= 50
    assert verdict.counts["side effects"]


def test_each_mutant_still_fits_the_product():
    for mutant in MUTANTS.values():
        for file, text in patched(mutant).items():
            compile(text, file, "exec")
