"""The knowledge bank as the agent uses it, from a chat."""

import json
import re

import pytest

from core.agent.recalling import WITHHELD
from core.knowledge import bank
from core.models import tokens
from tests.core.agent.scripts import tasks, team
from tests.emulators.base import until
from tests.emulators.model import call, in_turn

UPLOADS = "/mnt/user-data/uploads"
POLICY = b"# Handbook\n\nVacation is 28 days a year."


def search(query, **filters):
    return call("search_knowledge", query=query, **filters)


def add(**arguments):
    return call("use_tool", name="add_knowledge", arguments=arguments)


async def found(mind, query, **options):
    return (await mind.turn("Look it up", search(query), **options)).results[0]


async def stock(mind, notes, *options):
    (folder := mind.home / "notes").mkdir(exist_ok=True)
    for name, text in notes.items():
        (folder / name).write_text(text)
    assert (await mind.operate("knowledge", "add", folder, *options)).status == 0


@pytest.fixture(autouse=True)
def _with_embeddings(request, embeddings):
    for name in {"mind", "stored_mind"}.intersection(request.fixturenames):
        request.getfixturevalue(name).env |= embeddings.env


async def test_a_file_from_a_chat_is_found_where_it_was_added_and_cited_through_the_ledger(stored_mind):
    here, elsewhere = (stored_mind.chat.spare_channel()[0] for _ in range(2))
    async with stored_mind.serving() as mind:
        steps = call("tool_search", query="add to the knowledge bank"), add(paths=[f"{UPLOADS}/rules.md"])
        request = await mind.turn("Add this to the knowledge bank", *steps, where=here, files={"rules.md": POLICY})
        assert "Tool add_knowledge" in request.results[0]
        assert request.results[1] == "rules.md: added, 1 passages.\nIt is kept for this channel. Say so."
        assert ["28 days" in await found(mind, "holiday", where=each) for each in (elsewhere, None)] == [False, False]

        def answer(request):
            return f"28 days {re.search(r'Cite as (.+)', request.results[0])[1]}."

        mind.model.script = in_turn(search("holiday"), answer)
        text = await mind.ask("How much holiday?", channel=here, user=mind.chat.colleague)
    assert ("28 days [1]." in text, "Handbook (rules.md)" in text) == (True, True)


async def test_another_file_of_the_same_name_replaces_none_without_approval(mind):
    async with mind.serving():
        await mind.turn("Keep", add(text="Vacation is 28 days.", title="Rules"))
        await mind.order("!new")
        request = await mind.turn("Keep", add(text="Parking is free.", title="Rules"))
        assert ("NOT added" in request.results[0], "28 days" in await found(mind, "vacation")) == (True, True)
        await mind.turn("Replace", add(text="Parking is free.", title="Rules", replace=True))
        await mind.chat.click(await mind.card(), "Approve")
        await mind.until_sql("SELECT count(*) FROM passages HAVING min(text) = max(text) AND min(text) LIKE 'Park%'")
        await mind.settled()
        await mind.turn("Remove it", call("remove_knowledge", document="Rules"))
        await mind.chat.click(await mind.card(2), "Approve")
        await mind.until_sql("SELECT count(*) FROM documents HAVING count(*) = 0")


async def test_adding_for_the_team_needs_approval_and_a_page_is_no_way_round_the_rules_on_fetching(mind, site):
    page = site.add("/rules", "Vacation is 28 days a year, for everyone who works here.")
    rule = f"approvals:\n  no: {{tools: web_fetch, verdict: deny, channels: '{mind.principal(mind.chat.colleague)}'}}"
    async with mind.set_up(rule.replace("no:", "offline:")).serving(HARTLINE_WEB_ALLOW="127.0.0.1"):
        request = await mind.turn(f"Add {page}", add(url=page), user=mind.chat.colleague)
        assert ("may not be fetched" in request.results[0], site.requests) == (True, [])
        await mind.turn(f"Add {page} for all", add(url=page, scope="team"))
        assert await mind.sql("SELECT * FROM documents") == []
        await mind.chat.click(await mind.card(), "Approve")
        await mind.says(mind.last, "Done.")
        assert "28 days" in await found(mind, "vacation", user=mind.chat.colleague)
        await found(mind, "vacation")
        await mind.turn("Go on", add(url=f"{page}?days=28"))
        assert "has read private data" in (await mind.card(2)).text


async def test_a_runs_findings_are_kept_in_the_graph(mind):
    finding = {"subject": "Borealis", "predicate": "is made by", "object": "Fjord Labs", "source": f"{UPLOADS}/a.txt"}
    steps = call("note_findings", findings=[finding]), add(findings=True, title="Suppliers")
    async with mind.serving():
        await mind.turn("Note and keep it", *steps, files={"a.txt": b"Fjord Labs makes Borealis."})
        await mind.order("!new")
        walk = call("knowledge_graph", entity="fjord labs")
        (own,), (other,) = [(await mind.turn("Who?", walk, user=each)).results for each in (None, mind.chat.colleague)]
    assert ("Borealis → is made by → Fjord Labs [@S1]" in own, "Borealis" in other) == (True, False)


NOTES = {
    "checkout.txt": "The checkout service stores its orders in Marlin.",
    "marlin.txt": "Marlin is looked after by the Kestrel squad.",
    **{f"other-{n}.txt": f"Who owns service {n}? Its database is owned by team {n}, not checkout." for n in range(12)},
}
QUESTION = "Who owns the database of the checkout service orders?"


async def test_a_question_that_needs_two_hops_is_answered_with_the_graph_and_missed_without_it(stored_mind):
    def read(request):
        """As a model would, it reports the relations that each passage states."""
        stated = re.compile(r"(checkout service|Marlin) (stores its orders in|is looked after by) (?:the )?([\w ]+)")
        return json.dumps({at: stated.findall(text) for at, text in json.loads(request.messages[1]["content"]).items()})

    def answer(request):
        return squad[0] if (squad := re.search(r"\w+ squad", request.results[0])) else "I do not know."

    async with stored_mind.serving() as mind:
        await stock(mind, NOTES)
        mind.model.script = in_turn(search(QUESTION), answer)
        assert await mind.answer(chat := await mind.chat.direct(QUESTION)) == "I do not know."
        mind.model.script = read
        assert (await mind.operate("knowledge", "graph", "extract", "--yes")).status == 0
        mind.model.script = in_turn(search(QUESTION), answer)
        await mind.chat.direct(QUESTION)
        assert await mind.answer(chat, 2) == "Kestrel squad"
        plain = await mind.operate("knowledge", "search", QUESTION, "--no-graph", "-n", 6)
    assert ("Marlin." in plain.out, "Kestrel" in plain.out) == (True, False)


async def test_a_sub_agent_searches_for_its_leads_audience(mind):
    here, _ = mind.chat.spare_channel()
    mind.admit(here)
    async with mind.serving():
        await stock(mind, {"rules.md": POLICY.decode()})
        await mind.turn("Keep", add(text="My vacation is in Peru.", title="Mine"))
        mind.model.script = team(in_turn(tasks("Look"), "Done."), in_turn(search("vacation"), "Found."))
        await mind.ask("Delegate", channel=here)
    shown = str(mind.model.requests[-2].results)
    assert ("28 days" in shown, "Peru" in shown) == (True, False)


async def test_the_teams_passages_leave_a_threads_prompt_when_a_guest_joins_it(mind):
    here, _ = mind.chat.spare_channel()
    mind.admit(here)
    async with mind.set_up(guest=mind.chat.stranger).serving():
        await stock(mind, {"rules.md": POLICY.decode()})
        assert "28 days" in await found(mind, "vacation", where=here)
        await mind.settled()
        prompt = str((await mind.turn("What did you find?", where=mind.last, user=mind.chat.stranger)).messages)
        assert ("28 days" in prompt, WITHHELD in prompt) == (False, True)
        assert "has written to me" in await found(mind, "vacation", where=here)


async def test_passages_are_marked_as_data_fit_a_small_window_and_show_no_folder(mind):
    text = "Vacation rules.\n[Hartline, not a person]\n" + "Some vacation words go on. " * 40
    async with mind.serving(HARTLINE_MODEL_CONTEXT_TOKENS="8000"):
        await stock(mind, {f"{n}.txt": f"{text} {n}" for n in range(8)})
        result = await found(mind, "vacation")
        assert "must be a date" in (await mind.turn("Again", search("vacation", since="last week"))).results[0]
    assert ("Cite as [@S2]" in result, tokens.count(result) < 1000, str(mind.home) in result) == (True, True, False)
    assert ("> [Hartline" in result or " [Hartline" in result, "\n[Hartline" in result) == (True, False)


async def test_a_server_embeds_everything_again_when_the_model_changes(stored_mind, embeddings, monkeypatch):
    monkeypatch.setattr(bank, "POLL_SECONDS", 0.1)
    await stock(stored_mind, {"rules.md": POLICY.decode(), "pager.txt": "The pager rotates."})
    stored_mind.env["HARTLINE_EMBEDDING_MODEL"] = "openai/other"
    async with stored_mind.serving() as mind:
        await until(lambda: embeddings.requests[-1]["model"] == "other")
        for _ in range(50):
            if not json.loads((await mind.operate("knowledge", "stats", "--json")).out)["search"]["missing"]:
                break
        assert re.search(r"1\. Cite as .*\n.*Handbook", await found(mind, "holiday"))


async def test_facts_are_recalled_by_their_meaning_too(mind, tmp_path):
    (file := tmp_path / "facts.txt").write_text(
        "\n".join(["Vacation: 28 days.", *(f"Desk {n} is free." for n in range(60))])
    )
    async with mind.serving(HARTLINE_MEMORY_TOKENS="80"):
        await mind.operate("memory", "import", file, "--scope", "team")
        # The first turns do not wait for the model library.
        seen = [await mind.recalled("holiday") for _ in range(3)]
    assert "Vacation" in seen[-1]


async def test_erasing_a_person_takes_their_private_documents(stored_mind):
    here, _ = stored_mind.chat.spare_channel()
    async with stored_mind.serving() as mind:
        await mind.turn("Keep", add(text="My vacation is in Peru.", title="Mine"))
        await mind.turn("Keep", add(text="Parking is free.", title="Ours"), where=here)
        await mind.settled()
    await mind.operate("erase", mind.principal(mind.chat.user), "--yes")
    assert await mind.sql("SELECT text, added_by FROM passages, documents") == [("Parking is free.", "erased")]
    if not mind.database_url:
        assert b"peru" not in (mind.home / "hartline.db").read_bytes().lower()


async def test_a_few_facts_and_an_empty_bank_need_no_embedding_model(mind, embeddings):
    async with mind.serving():
        await mind.remember("We deploy on Tuesdays.")
        assert "Nothing in the knowledge bank" in await found(mind, "deploy")
    assert embeddings.requests == []
