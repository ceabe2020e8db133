"""What is read in the server's own process takes time in step with its length, whatever is repeated in it."""

import time
from contextlib import suppress
from pathlib import Path

import pytest

from adapters.slack import words
from bots import documents
from bots.console.markup import markdown
from bots.problem import Problem
from core.agent import checking, reviewing
from core.goals.numbers import figures_in
from core.knowledge.search import terms
from core.markdown import literal
from core.models import arguments
from core.models.reasoning import without_reasoning
from core.models.written_calls import CallReader
from core.schedules import chat
from core.schedules.draft import Refusal
from core.sources.addresses import addresses_in
from skills import document
from skills.errors import SkillError
from tests.fuzz.test_words import TOOLS, render

CHARACTERS = 20_000
NOTICEABLE_SECONDS = 0.15
"""Of CPU time. Below it, the ratio is noise."""
PLAIN = [" ", "\n", "a", "1", "a ", "1.", "1,"]
MARKUP = [*PLAIN, "*a", "[", "![", "[a](", "<", "> ", "- ", "|", "`a", "http://a"]
TAGS = [*PLAIN, "{", "[", '{"a"', '{"name": "bash"} ', "<tool_call>", "<function=a>", "<arg_key>", "<parameter=a>", "'"]
OPENINGS = ["", "```", "```json\n", "<tool_call>", "<tool_call>bash", "<function=bash>"]


def read_reply(text):
    return CallReader(TOOLS, []).read(without_reasoning(text, ended=True).text, ended=True)


# Each with what is repeated, and what may stand before and after that.
READERS = {
    "slack": (lambda text: render("slack", text), MARKUP),
    "discord": (lambda text: render("discord", text), MARKUP),
    "telegram": (lambda text: render("telegram", text), MARKUP),
    "console": (markdown, MARKUP),
    "literal": (literal, MARKUP),
    "slack words": (lambda text: words.readable(text, {}), ["<", "<a|", "<@"]),
    "reply": (read_reply, [*TAGS, "<think>", " <think> ", "</think>", "`"], OPENINGS, ["", "</tool_call></function>"]),
    "arguments": (arguments.mended, [*TAGS, "a:", "[],"], ["", "```", "{"], ["x", "}"]),
    "verdicts": (reviewing._verdicts, PLAIN),
    "traces": (lambda text: checking._PASSING.sub("", text), PLAIN),
    "figures": (lambda text: list(figures_in(text)), PLAIN),
    "addresses": (lambda text: list(addresses_in(text)), [*PLAIN, "http://", ")", "."], ["", "https://a.example/"]),
    "terms": (terms.of_query, PLAIN),
    "schedule": (chat.parse, [*PLAIN, "goal=a ", '"'], ["", "add", "cron="]),
    "yaml": (lambda text: documents.parse_yaml(Path("a"), text, bool), ["[", "- ", "a", " ", "? ", "#"]),
    "skill": (lambda text: document.parse(f"---\nname: a\ndescription: {text}\n---\n".encode()), [*PLAIN, "[", "a: "]),
}


def seconds(read, text):
    start = time.process_time()
    with suppress(Problem, Refusal, SkillError):
        read(text)
    return time.process_time() - start


@pytest.mark.parametrize("name", READERS)
def test_four_times_the_text_takes_less_than_ten_times_as_long(name):
    read, units, openings, endings = (*READERS[name], [""], [""])[:4]
    slow = []
    seconds(read, "The first call may import something.")
    for opening, unit, ending in ((a, b, c) for a in openings for b in units for c in endings):
        short, long = (opening + unit * (size // len(unit)) + ending for size in (CHARACTERS // 4, CHARACTERS))
        if (taken := seconds(read, long)) > NOTICEABLE_SECONDS and taken > 10 * seconds(read, short):
            slow.append(f"{opening!r} + {unit!r} + {ending!r}: {taken:.1f} s")
    assert not slow, slow
