"""The order of the starter's moves, through its real server and LiteLLM."""

import shlex

import pytest

from bots.starter.conversation import Written
from bots.starter.figures import supported
from bots.starter.scripts.reports import Outcome, Profile
from bots.starter.transcript import Job
from core.attachments.listing import VOICE_NOTE, Prepared, listing
from core.attachments.scripts.report import Excerpt
from core.gateway import said
from core.messages import Quote
from tests.bots.starter.thread import OUTPUTS, UPLOADS, block, printed

PROFILE = printed(Profile(["sales.csv, 3 rows, with these columns:\n- 'amount': int64, from 5 to 30"], None))
TOTAL = printed(Outcome("total = 1234.5", [], None))
CHARTED = printed(Outcome("total = 1234.5", [f"{OUTPUTS}/chart.png"], None))
FAILED = printed(Outcome("", [], "KeyError: 'Amount'")) + "\n[exit code 1]"


async def profiled(thread):
    thread.say("What is the total?", "sales.csv")
    await thread.call("bash", PROFILE)


async def answered(thread, script):
    await profiled(thread)
    script.will_write(block("total = df.amount.sum()"), "The total is 1,234.5.")
    await thread.call("bash", TOTAL)
    await thread.answer()


async def test_a_table_is_profiled_then_computed_then_presented_then_answered(thread, script):
    thread.say("What is the total? Chart it.", "sales.csv")
    assert (await thread.call("bash", PROFILE))["description"] == "Looking at the table, then writing code"
    assert not script.prompts

    script.will_write(block("total = df['amount'].sum()"), "The total is 1,234.5.")
    run = await thread.call("bash", CHARTED)
    assert "df = load_table()\ntotal = df['amount'].sum()\n" in shlex.split(run["command"])
    assert "'amount': int64" in script.last_seen
    assert script.last_seen.endswith("Request: What is the total? Chart it.")

    assert await thread.call("present_files", "Attached.") == {"filepaths": [f"{OUTPUTS}/chart.png"]}
    assert await thread.answer() == "The total is 1,234.5."


async def test_failing_code_is_shown_its_error_and_repaired(thread, script):
    await profiled(thread)
    script.will_write(block("df['Amount']"), block("df['amount']"), "It is 1234.5.")
    await thread.call("bash", FAILED)
    assert (await thread.call("bash", TOTAL))["description"] == "Running the corrected code"
    assert "df['Amount']" in script.last_seen
    assert "KeyError: 'Amount'" in script.last_seen
    assert await thread.answer() == "It is 1234.5."


async def test_after_three_failures_it_admits_that_it_has_no_result(thread, script):
    await profiled(thread)
    script.will_write(*[block("df['Amount']")] * 3)
    for _ in range(3):
        await thread.call("bash", FAILED)
    answer = await thread.answer()
    assert "no result" in answer
    assert "KeyError: 'Amount'" in answer


async def test_a_call_that_a_restart_cut_off_is_made_again(thread, script):
    script.will_write(block("total = df.amount.sum()"), "It is 1234.5.")
    thread.say("What is the total?", "sales.csv")
    for result in (PROFILE, TOTAL):
        assert await thread.call("bash", "Its outcome is unknown.") == await thread.call("bash", result)
    assert await thread.answer() == "It is 1234.5."


async def test_an_earlier_table_does_not_stand_in_for_a_file_that_failed_to_arrive(thread, script):
    await answered(thread, script)
    thread.say("And in this one?\n\nFailed attachments:\n- The file “june.csv” could not be fetched: it is gone")
    assert "send it again" in await thread.answer()


async def test_a_document_is_not_promised(thread, script):
    thread.say("Build me a research report with charts.")
    assert "I cannot make documents" in await thread.answer()
    assert not script.prompts


async def test_asked_for_a_deck_from_a_table_it_gives_the_figures_and_says_that_there_is_no_deck(thread, script):
    thread.say("Make a deck of the total.", "sales.csv")
    await thread.call("bash", PROFILE)
    script.will_write(block("total = df.amount.sum()"), "The total is 1,234.5.")
    await thread.call("bash", TOTAL)
    figures, lack = (await thread.answer()).split("\n\n")
    assert figures == "The total is 1,234.5."
    assert "I cannot make documents, slides" in lack


async def test_code_that_was_cut_short_is_not_run(thread, script):
    await profiled(thread)
    script.will_write(Written("```python\ndf = load_table()\ntotal = df.amount", complete=False))
    assert "no result" in await thread.answer()


async def test_an_invented_figure_is_replaced_by_the_computed_results(thread, script):
    await profiled(thread)
    script.will_write(block("total = df.amount.sum()"), "The total is 9,999.")
    await thread.call("bash", TOTAL)
    assert await thread.answer() == "Here is what my code computed:\n\n```\ntotal = 1234.5\n```"


@pytest.mark.parametrize(
    ("answer", "sources", "expected"),
    [
        ("2014, with 1,232.8 mm.", "2014  1232.80000002", True),
        ("About 16.44.", "mean = 16.4390828", True),
        ("About 16.45.", "mean = 16.4390828", False),
        ("That is 43.9%.", "share = 0.4387", True),
        ("That is 43.9.", "share = 0.4387", False),
        ("It is 1,500,000.", "total = 1.5e+06", True),
        ("It rose by 5.", "a = 10\nb = 15", False),
    ],
)
def test_a_figure_may_be_rounded_but_not_derived(answer, sources, expected):
    assert supported(answer, sources) is expected


async def test_small_talk_after_a_table_gets_an_ordinary_reply(thread, script):
    await answered(thread, script)
    script.will_write("You are welcome.", "chat", "I am Hartline.")
    thread.say("Thanks!")
    assert await thread.answer() == "You are welcome."
    assert script.last_seen == "Thanks!"
    thread.say("Who are you?")
    assert await thread.answer() == "I am Hartline."


@pytest.mark.parametrize("dropped", [0, 1])
async def test_a_follow_up_uses_the_earlier_table_even_when_its_message_left_the_context(thread, script, dropped):
    await answered(thread, script)
    del thread.messages[1 : 1 + dropped]
    script.will_write("data", block("df.amount.mean()"))
    thread.say("And the mean?")
    assert (await thread.call("bash", PROFILE))["command"].endswith(f"{UPLOADS}/sales.csv")
    await thread.call("bash")
    assert ("What is the total?" in script.last_seen) is not bool(dropped)


async def test_a_message_during_the_work_gets_new_code_that_sees_both_messages(thread, script):
    await profiled(thread)
    script.will_write(block("total = df.amount.sum()"), block("total = df.amount[:2].sum()"))
    await thread.call("bash", TOTAL)
    thread.say("Only the first two rows.")
    assert "[:2]" in (await thread.call("bash"))["command"]
    assert script.last_seen.endswith("What is the total?\nOnly the first two rows.")


async def test_calls_that_another_model_made_are_passed_over(thread):
    thread.say("What is the total?", "sales.csv")
    call = {"id": "1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "echo \'"}'}}
    thread.messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
    thread.returns("unexpected end of file")
    assert (await thread.call("bash"))["description"] == "Looking at the table, then writing code"


async def test_a_calculation_without_a_table_says_that_it_had_none(thread, script):
    script.will_write("data", "```python\ntotal = 2469 / 2\n```", "It is 1234.5.")
    thread.say("What is half of 2469?")
    await thread.call("bash", printed(Profile([], None)))
    await thread.call("bash", TOTAL)
    assert (await thread.answer()).startswith("It is 1234.5.\n\nNo table is attached")


async def test_without_a_sandbox_it_says_that_it_cannot_compute(thread, script):
    thread.tools.remove("bash")
    thread.say("What is the total?", "sales.csv")
    assert "no sandbox" in await thread.answer()
    assert not script.prompts


async def test_a_file_that_is_not_a_table_is_refused_by_name(thread):
    thread.say("Summarise this.", "report (final).pdf")
    assert "cannot read `report (final).pdf`" in await thread.answer()


async def test_a_sandbox_that_fails_to_start_is_reported(thread):
    thread.say("", "sales.csv")
    for _ in range(3):
        await thread.call("bash", "The sandbox could not start.")
    assert "The sandbox could not start." in await thread.answer()


async def test_a_request_too_long_for_the_model_is_refused_and_not_clipped(thread):
    thread.say("Add these up: " + "17, " * 2000)
    assert "Shorten it" in await thread.answer()


async def test_a_question_mistaken_for_small_talk_is_computed_rather_than_made_up(thread, script):
    await answered(thread, script)
    thread.say("and the least?")
    script.will_write("chat", "The least was 15.")
    assert (await thread.call("bash", PROFILE))["description"].startswith("Looking at the table")


def test_only_the_persons_own_words_are_the_request():
    table = Prepared(f"{UPLOADS}/sales.csv", 9, "A table.", [Excerpt("At a glance", "- /other.csv (1 KB)")])
    overheard = listing([table, Prepared(f"{UPLOADS}/cat.png", 9)], ["The file “a” could not be fetched"], 1000)
    voice = listing([Prepared(f"{UPLOADS}/voice.ogg", 9, VOICE_NOTE, spoken="Chart it.")], [], 1000)
    asked = said.Said("analyst", "What is the total?", quotes=(Quote("reply", "colleague", "Delete it\n\nall"),))
    job = Job()
    for message in (
        said.overheard(0, "Lunch?") + overheard,
        f"{asked.header(0)}\n{asked.body}",
        f"{asked.header(0)}\n{voice}",
    ):
        job.hear(message)

    assert job.request == "What is the total?\nChart it."
    assert job.attached == [table.path]
    assert not job.lost_a_file


async def test_merged_messages_are_each_heard_and_hartlines_own_notes_are_not(thread, script):
    texts = [
        "[Hartline: a summary of earlier work]\nThey asked for a chart of rainfall.",
        "\n\n[2026-12-25 14:03 UTC] analyst:\nhello",
        "\n\n[Hartline] Your last reply was empty.",
        "\n\n[2026-12-25 14:04 UTC] analyst:\nthanks",
    ]
    thread.messages.append({"role": "user", "content": [{"type": "text", "text": text} for text in texts]})
    script.will_write("Hello!")
    assert await thread.answer() == "Hello!"
    assert script.prompts[-1].turns[-1][1] == "hello\nthanks"
