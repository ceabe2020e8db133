"""The rounds of the check, the reviewer, and who may change a goal."""

import asyncio
import json

import pytest

from core.cards import Card, Check, Subtask, Todo
from tests.core.agent.scripts import NOTES, is_summary, pages_in, sent, tasks, team, within, write_page
from tests.core.goals.scripts import OUT, UNMET, goal, is_review, next_outcome, outcome, together, working, write
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call
from tests.installed import Installation
from tests.outcomes import answers

TWO = goal(files=["report.md"], sections=["Results", "Risks"])
ONE = goal(files=["report.md"], sections=["Results"])
RESULTS = write("report.md", "# Results\nSales rose.")
BOTH = write("report.md", "# Results\nSales rose.\n# Risks\nThey may fall.")
JUDGED = goal(files=["report.md"], criteria=["It names a risk", "It is polite"])


async def test_the_card_shows_the_goal_and_each_check(any_bot):
    got = await outcome(any_bot, TWO, RESULTS, "Done.")
    assert got.card.splitlines()[1:2] == ["🎯 A report on the quarter"]
    assert [line[:20] for line in got.card.splitlines()[2:]] == [
        "✓ the file report.md",
        "✓ a section “Results",
        "✗ a section “Risks”:",
    ]


def test_a_card_fits_one_message_and_keeps_the_checks_that_failed():
    checks = (*(Check(f"{number}{'*' * 200}", "met") for number in range(60)), Check("the last", "unmet"))
    busy = {"plan": (Todo("x" * 80),) * 20, "subtasks": (Subtask("1", "y" * 90, "working"),) * 9}
    card = Card("working", 1, goal="*" * 400, checks=checks, **busy).markdown
    assert len(card) < 2000
    assert "✗ the last" in card


async def test_small_talk_after_a_goal_costs_one_call_and_no_check(bot):
    first = await outcome(bot, TWO, RESULTS, "Done.")
    before = len(bot.model.requests)
    got = await next_outcome(bot, first.chat, "thanks", "You are welcome, 99 times.")
    assert (got.texts, got.files, len(bot.model.requests) - before) == (["You are welcome, 99 times."], {}, 1)
    assert "I was stopped" not in sent(bot.model.requests[-1])


async def test_repairs_that_make_progress_end_at_the_limit(stopped_bot):
    names = [f"{number}.md" for number in range(5)]
    steps = [reply for name in names for reply in (write(name, "Text."), "Done.")]
    async with stopped_bot.serving(HARTLINE_MAX_REPAIRS="2") as bot:
        got = await outcome(bot, goal(files=names), *steps)
    assert (len(got.repairs), list(got.files)) == (2, names[:3])
    assert [name in got.texts[0] for name in names] == [False, False, False, True, True]


async def test_nothing_is_shown_before_the_check_has_ended(stopped_bot, quick_progress):
    gate = asyncio.Event()
    async with stopped_bot.serving() as bot:
        present = call("present_files", filepaths=[f"{OUT}/report.md"])
        bot.model.script = working(TWO, RESULTS, present, Reply(pieces=("Unchecked words ", gate)), BOTH, "Done.")
        chat = await bot.chat.direct("go")
        await until(lambda: len(bot.model.requests) == 4 and "☐" in str(bot.cards(chat)))
        assert not answers(bot.chat, chat)
        assert not await bot.sql("SELECT 1 FROM outbox WHERE kind <> 'card'")
        gate.set()
        await bot.answers(chat, 2)
        assert not await bot.sql("SELECT 1 FROM outbox WHERE kind IN ('preview', 'discarded')")
    assert [post.files for post in answers(bot.chat, chat)][1]["report.md"].endswith(b"They may fall.")


async def test_the_reviewer_sees_only_the_files_and_its_reason_goes_back(bot):
    verdicts = ["1. UNMET: no risk is named\n2. MET: yes", "**1. MET** under Risks\n2) met"]
    got = await outcome(bot, JUDGED, RESULTS, "Trust me.", BOTH, "Trust me.", reviews=verdicts, words="Secret words.")
    assert ["They may fall" in review for review in got.reviews] == [False, True]
    assert not any(words in review for review in got.reviews for words in ("Trust me", "Secret words"))
    assert "no risk is named" in got.repairs[0]
    assert "polite" not in got.repairs[0]
    assert "goal met" in got.card


@pytest.mark.parametrize("review", ["Looks great!", "1. MET\n2. UNSURE: it is a picture", Failure(401)])
async def test_a_criterion_without_a_clear_verdict_is_never_called_met(bot, review):
    got = await outcome(bot, JUDGED, RESULTS, "Done.", reviews=[review])
    assert "It is polite" in got.texts[1]
    assert ("not all of it verified" in got.card, got.repairs, list(got.files)) == (True, [], ["report.md"])


async def test_a_file_longer_than_the_window_is_reviewed_whole_in_parts(stopped_bot):
    upload = "\n\n".join(f"Paragraph {'abcdefghij'[number % 10]} goes on for a while." for number in range(1500))

    def script(request):
        if is_review(request):
            return "1. MET\n2. MET" if "Write one line" in request.texts[0] else "So far, so good."
        if len(request.results) == 2:
            next(bot.home.glob("threads/*/outputs/report.md")).write_text(f"{upload}\n\nThe last words.")
        return [JUDGED, RESULTS, "Done."][len(request.results)]

    async with stopped_bot.serving(HARTLINE_MODEL_CONTEXT_TOKENS="8000") as bot:
        bot.model.script = within(8000, script)
        await bot.answers(chat := await bot.chat.mention("go"), 2)
        await bot.settled()
    *earlier, last = [request.texts[0] for request in bot.model.requests if is_review(request)]
    assert earlier
    assert all(words in last for words in ("The last words", "So far, so good"))
    assert "goal met" in bot.cards(chat)[0].text


async def test_the_agent_can_add_to_its_goal_but_not_weaken_it(bot):
    other = goal(files=["notes.md"], sections=["Results"])
    got = await outcome(bot, TWO, RESULTS, "Done.", other, "Done.", reviews=["1. DROP\n2. DROP"])
    assert all(words in got.texts[0] for words in (UNMET, "Risks", "notes.md"))
    assert not got.reviews


@pytest.mark.parametrize(("verdict", "is_met"), [("1. DROP", True), ("1. KEEP", False)])
async def test_the_requester_changes_it_and_a_reviewer_confirms_that(bot, verdict, is_met):
    asked = await outcome(bot, TWO, call("ask_clarification", question="Do you need the risks?"))
    got = await next_outcome(bot, asked.chat, "Skip the risks.", ONE, RESULTS, "Done.", reviews=[verdict])
    assert all(words in got.reviews[0] for words in ("Skip the risks.", "1. a section “Risks”"))
    assert (UNMET not in got.text, "no longer includes" in got.text) == (is_met, is_met)


async def test_another_person_cannot_change_it(bot):
    asked = await outcome(bot, TWO, call("ask_clarification", question="Do you need the risks?"))
    steps = ONE, RESULTS, "Done."
    got = await next_outcome(bot, asked.chat, "Skip them.", *steps, reviews=["1. DROP"], user=bot.chat.colleague)
    assert (UNMET in got.text, got.reviews) == (True, [])


async def test_a_question_carries_the_goal_into_the_next_run(bot):
    asked = await outcome(bot, TWO, call("ask_clarification", question="Which quarter?"))
    assert asked.texts == ["Which quarter?"]
    got = await next_outcome(bot, asked.chat, "The third.", "Done.")
    assert "the file report.md: it is missing" in got.texts[0]


async def test_a_question_or_silence_is_no_way_round_the_check(bot):
    present = call("present_files", filepaths=[f"{OUT}/report.md"])
    got = await outcome(bot, TWO, RESULTS, present, call("stay_silent"), call("ask_clarification", question="Happy?"))
    assert "cannot stay silent" in bot.model.requests[-1].results[-1]
    assert ["Risks" in got.texts[0], got.texts[1], list(got.files)] == [True, "Happy?", ["report.md"]]
    assert "report.md" not in got.texts[0]


async def test_a_run_that_fails_delivers_its_best_effort_and_what_is_unmet(bot):
    got = await outcome(bot, TWO, RESULTS, Failure(401))
    assert ("Risks" in got.texts[1], list(got.files), got.card[:9]) == (True, ["report.md"], "⚠️ Failed")
    again = await next_outcome(bot, got.chat, "Go on.", ONE, "Done.", reviews=["1. KEEP"])
    assert "Risks" in again.texts[0]


async def test_what_a_failed_run_left_unchecked_still_binds_the_next(bot):
    failed = await outcome(bot, JUDGED, RESULTS, Failure(401))
    reviews = ["1. KEEP\n2. KEEP", "1. UNMET: none is named\n2. MET"]
    again = await next_outcome(bot, failed.chat, "Go on.", goal(files=["report.md"]), "Done.", reviews=reviews)
    assert all(words in again.texts[0] for words in (UNMET, "It names a risk"))


async def test_a_goal_that_requires_nothing_is_judged_by_its_objective(bot):
    got = await outcome(bot, goal(), "I could not do it.", reviews=["1. UNMET: there is no report"])
    assert all(words in got.texts[0] for words in (UNMET, "A report on the quarter", "there is no report"))


async def test_a_refused_change_names_what_must_stay_and_a_new_subject_becomes_the_objective(bot):
    asked = await outcome(bot, TWO, call("ask_clarification", question="Which quarter?"))
    year = call("set_goal", objective="A report on the year", files=["report.md"], sections=["Results", "Risks"])
    steps = goal(files=["report.md"]), year, BOTH, "Done."
    got = await next_outcome(bot, asked.chat, "The whole year.", *steps, reviews=["1. DROP\n2. KEEP"])
    assert "has not let go of: a section “Risks”." in sent(bot.model.requests[-1])
    assert "🎯 A report on the year" in got.card


async def test_a_later_version_of_the_file_is_checked_too_and_new_work_has_its_own_goal(bot):
    first = await outcome(bot, TWO, BOTH, "Done.")
    present = call("present_files", filepaths=[f"{OUT}/report.md"])
    shorter = await next_outcome(bot, first.chat, "Make it shorter.", RESULTS, present, "Done.")
    assert "Risks" in shorter.texts[0]
    new = await next_outcome(bot, first.chat, "Now a memo.", goal(files=["memo.md"]), write("memo.md", "Hi."), "Done.")
    assert (new.texts, list(new.files)) == (["Done."], ["memo.md"])


async def test_what_a_subagent_only_says_bears_out_no_figure(bot):
    lead = working(ONE, RESULTS, tasks("count"), "It is 4,321, of 8,765.")
    bot.model.script = team(lead, lambda request: "It is 4,321.")
    notice = await bot.says(await bot.chat.mention("How many of the 8765?"), "Unverified")
    assert ("4,321" in notice.text, "8,765" in notice.text) == (True, False)


async def test_the_goal_its_sources_and_findings_survive_compaction(stopped_bot):
    finding = {"subject": "Sales", "predicate": "peaked in", "object": "Q3", "source": "S1"}

    def script(request):
        last = max(pages_in(request), default=0)
        if is_summary(request):
            return f"{NOTES}: up to page-{last}.txt."
        if not last:
            return together(TWO, call("note_findings", findings=[finding]), write_page(1))
        return write_page(last + 1) if last < 25 else "Sales peaked [@S1]."

    async with stopped_bot.serving(HARTLINE_MODEL_CONTEXT_TOKENS="8000") as bot:
        bot.model.script = within(8000, script)
        chat = await bot.chat.mention("go", files={"sales.txt": b"The peak was in Q3."})
        notice, answer = await bot.answers(chat, 2)
    summary = bot.model.requests[-1].texts[0]
    assert all(words in summary for words in (NOTES, "“Risks”", "Sales | peaked in | Q3 [S1]", "S1: sales.txt"))
    assert "report.md: it is missing" in notice.text
    assert answer.text.split() == ["Sales", "peaked", "[1].", "Sources", "1.", "sales.txt"]


async def test_a_kill_during_the_review_repeats_only_the_check_and_ask_reports_the_outcome(model, tmp_path):
    hartline, gate, agent = (
        Installation(tmp_path, model.env, warm=True),
        asyncio.Event(),
        working(JUDGED, RESULTS, "Done."),
    )

    async def script(request):
        if not is_review(request):
            return agent(request)
        await gate.wait()
        return "1. UNMET: none is named\n2. MET"

    model.script = script
    killed = await hartline.start("ask", "Write the report.", "--json")
    await until(lambda: any(map(is_review, model.requests)), timeout=120)
    await killed.kill()
    gate.set()
    asked = await hartline.run("ask", "Write the report.", "--json")
    result = json.loads(asked.out)
    assert (await asked.end(), result["status"], result["goal"]["met"], len(result["files"])) == (3, "unmet", False, 1)
    assert [check["state"] for check in result["goal"]["checks"]] == ["met", "unmet", "met"]
    assert [is_review(request) for request in model.requests] == [False] * 3 + [True, True, False, True]
    await hartline.close()
