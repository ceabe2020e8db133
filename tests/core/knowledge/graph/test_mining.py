import asyncio
import json

import pytest

from core.knowledge.graph import mining, reading
from core.models.settings import ModelSettings
from storage.knowledge.records import Content, Passage
from tests.core.knowledge.graph.asking import around, count, passages_in, reads_well
from tests.core.knowledge.shelf import shelve
from tests.emulators.model import Failure, Reply

FACTS = [f"Team{at} owns Tool{at}." for at in range(60)]
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def sent(requests):
    return sorted(text for request in requests for text in passages_in(request).values())


async def mine(database, reader, **options):
    return await mining.mine(database, reader.model, reader.paying, None, **options)


async def test_it_estimates_first_and_pays_once_for_each_passage_of_a_scope(database, model, reader):
    model.script = reads_well
    await shelve(database, "notes", *FACTS[:9], "Nothing of note is here.", FACTS[0])
    await shelve(database, "diary", FACTS[0], "Ada distrusts Team0.", scope="person:slack:U1")
    assert (await mining.estimate(database, reader.model, None)).dollars is None
    reader.configure({"input_price": 2, "output_price": 10})
    estimate = await mining.estimate(database, reader.model, None)
    assert (estimate.passages, estimate.calls, model.requests) == (12, 3, [])
    assert estimate.dollars == pytest.approx((2 * estimate.input_tokens + 10 * estimate.output_tokens) / 1e6, rel=0.05)
    assert (await mining.estimate(database, reader.model, None, ["diary"])).passages == 2

    outcome = await mine(database, reader)
    assert (outcome.passages, outcome.relations, outcome.failed, outcome.stopped) == (12, 11, 0, "")
    assert outcome.spent.cost == pytest.approx(estimate.dollars, rel=0.5)
    assert len(model.requests) == 3
    assert ["Ada distrusts Team0.", FACTS[0]] in [sent([each]) for each in model.requests]
    assert await around(database, "team0", ["team"]) == ["Team0 → owns → Tool0"]

    model.requests.clear()
    await shelve(database, "notes", "Team0 sold Tool0.", *FACTS[1:9], "Nothing of note is here.")
    assert await count(database, ["team"]) == (16, 8)
    await mine(database, reader)
    assert sent(model.requests) == ["Team0 sold Tool0."]
    assert await around(database, "team0", ["team"]) == ["Team0 → sold → Tool0"]


async def test_it_goes_on_from_where_it_was_cut_short(database, model, reader):
    held, stored = asyncio.Event(), asyncio.Event()
    model.script = lambda request: reads_well(request) if FACTS[0] in sent([request]) else Reply(pieces=(held,))
    await shelve(database, "notes", *FACTS[:10])
    task = asyncio.create_task(mine(database, reader, advance=lambda _: stored.set()))
    await stored.wait()
    task.cancel()
    await asyncio.wait([task])
    held.set()

    model.script = reads_well
    assert (await mine(database, reader)).passages == 2
    assert sent(model.requests).count(FACTS[0]) == 1
    assert await count(database) == (20, 10)


@only_sqlite
async def test_a_budget_that_runs_out_stops_it_and_what_was_paid_for_is_kept(database, model, reader):
    model.script = lambda request: Reply(reads_well(request), usage=(5000, 100, 0))
    reader.configure(budgets={"installation": {"tokens_a_day": 5000}})
    await shelve(database, "notes", *FACTS)
    outcome = await mine(database, reader)
    assert outcome.stopped.startswith("The daily budget of the installation is used up")
    assert 0 < len(sent(model.requests)) == outcome.passages == (await count(database))[1] < len(FACTS)


@only_sqlite
async def test_a_bad_passage_or_a_short_reply_costs_no_other_passage(database, model, reader):
    def script(request):
        if FACTS[15] in sent([request]):
            return "I would rather not."
        whole = reads_well(request)
        return Reply(whole[:100], finish="length") if len(whole) > 100 else f"```json\n{whole}\n```"

    model.script = script
    await shelve(database, "notes", *FACTS[:16])
    outcome = await mine(database, reader)
    assert (outcome.passages, outcome.failed, outcome.stopped) == (15, 1, "")
    assert "not the JSON" in outcome.cause
    assert await count(database) == (30, 15)
    assert sent(model.requests).count(FACTS[0]) == (await mining.estimate(database, reader.model, None)).passages == 1


@only_sqlite
@pytest.mark.parametrize(("reply", "why"), [("No.", "in a row were of no use"), (Failure(401), "key")])
async def test_a_model_that_cannot_do_it_is_given_up_early(database, model, reader, reply, why):
    model.script = lambda _: reply
    await shelve(database, "notes", *FACTS)
    assert why in (await mine(database, reader)).stopped
    assert len(model.requests) < mining.MOST_FAILURES + mining.CALLS_AT_ONCE
    assert (await mining.estimate(database, reader.model, None)).passages == len(FACTS)


def believed(reply, *texts, is_cut_off=False):
    passages = [Passage(at, 1, "team", "notes", at, f"{at + 1}", Content(text)) for at, text in enumerate(texts)]
    found = reading.believed(passages, reply if isinstance(reply, str) else json.dumps(reply), is_cut_off=is_cut_off)
    return {n: [f"{each.subject.name} {each.predicate} {each.object.name}" for each in its] for n, its in found.items()}


def test_only_relations_between_what_their_own_passage_names_are_believed():
    listed = [["zoe", "Looks_After", "server"], {"subject": "Zoë", "predicate": "joined in", "object": 2019}]
    listed += [["Al", "knows", "Zoë"], ["Zoë", "knows", "Bo"], ["Zoë", "is", "ZOE"], ["Zoë", "", "2019"], ["Zoë"], 7]
    found = believed({"1": listed}, "Zoë's servers have run already since 2019.", "Bo is here.")
    assert found == {"1": ["zoe looks after server", "Zoë joined in 2019"], "2": []}
    assert len(believed({"1": [["A", f"p{at}", "B"] for at in range(99)]}, "A B")["1"]) == reading.MOST_RELATIONS


@pytest.mark.parametrize(
    "reply",
    ["", "[]", "Sorry {", '{"relations": []}', '{"1": "none"}', '{"1": [1]}', '{"1":' * 9000],
    ids=lambda reply: reply[:20],
)
def test_a_reply_in_another_form_settles_nothing(reply):
    assert believed(reply, "A B") == {}


def test_what_comes_before_a_cut_is_kept():
    cut = '{"1": [["A", "likes", "B"]], "2": [["A", "likes", "B"], ["A", "hates", "B'
    assert believed(cut, "A B", "A B", "A B", is_cut_off=True) == {"1": ["A likes B"]}
    assert believed('{"1": [["A", "likes", "B"], ["A", "hates", "B', "A B", is_cut_off=True) == {"1": ["A likes B"]}


def test_the_summary_model_is_preferred():
    chosen = [mining.model_name(ModelSettings(model="big", summary_model=each)) for each in ("small", "none", None)]
    assert chosen == ["small", "big", "big"]
    assert mining.model_name(ModelSettings(summary_model="small"), "other") == "other"
