"""What people and models write gives a result or the parser's own error."""

import json
import time
from contextlib import suppress

import pytest
from hypothesis import strategies as st

from bots.console.markup import markdown
from core.gateway import commands
from core.goals.numbers import figures_in, values_in
from core.knowledge.search import terms
from core.memory.lessons import borne_out
from core.messages import Conversation, Incoming, Sender, Text
from core.models import arguments
from core.models.errors import ModelFailed
from core.models.reasoning import without_reasoning
from core.models.written_calls import CallReader
from core.schedules import chat
from core.schedules.draft import Refusal
from core.schedules.timing import Timing
from core.web import guard
from core.web.errors import WebError
from tests.fuzz.inputs import edited, fuzzed, reshaped, soup
from tests.platforms import PLATFORMS, adapter_class

MARKDOWN = [*"*_~`[]()<>!#-|&", "```", "\n\n", "\n> ", "\n- ", "\n1. ", "\n|-|-|\n", "](https://a.example)", "&#0;"]
TOOLS = [{"function": {"name": "bash", "parameters": {"properties": {"command": {"type": "string"}}}}}]
CALL = {"name": "bash", "arguments": {"command": "ls", "n": [1, None]}}
WRITTEN = (
    f"First.\n<tool_call>{json.dumps(CALL)}</tool_call>",
    f"```json\n{json.dumps([CALL])}\n```",
    f"<think>Hm.</think>{CALL}",
    "<function=bash><parameter=command>ls</parameter><parameter=n>5</parameter></function>",
    "<tool_call>bash<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
    '[TOOL_CALLS]bash[ARGS]{"command": "ls",}',
    '<|channel|>commentary to=functions.bash<|message|>{"command": "ls"}<|call|>',
)


def render(platform, text):
    return adapter_class(platform).render(None, text)


@pytest.mark.parametrize("platform", PLATFORMS)
@fuzzed(text=soup(*MARKDOWN, "\ud800", "word"))
def test_any_answer_can_be_sent_and_keeps_its_opening(platform, text):
    parts = [part for part in render(platform, f"Opening\n\n{text}") if isinstance(part, Text)]
    assert "Opening" in parts[0].plain
    assert all((part.body or part.rich).encode() and part.plain.encode() for part in parts)


@fuzzed(text=soup(*MARKDOWN, "<script>", "](javascript:x)", "<img src=x>"))
def test_the_console_shows_no_markup_of_the_writers(text):
    assert not any(sign in markdown(text) for sign in ("<script", "<img", 'href="javascript'))


@fuzzed(text=edited("!stop", "/model fast and then this", "help?", "!files a b.txt"))
def test_a_command_keeps_all_the_words_after_it(text):
    message = Incoming("key", Conversation("web", "", "", ""), "1", Sender("1", "A"), text, 0, addressed=True)
    if (command := commands.parse(message)) and not command.bare:
        assert text.split()[1:] == command.argument.split()


@fuzzed(
    words=edited(
        'add cron="*/5 9 1,L * 1-5" timezone=Europe/Berlin Chart it',
        'cron="0 0 LW 2 5#2" Go',
        "every=2h late=15m min_charts=2 Go",
        "at=2031-03-09T14:30+01:00 Go",
        "edit 7 goal=“Go” criteria=a",
        "show #7",
    )
)
def test_a_schedule_that_is_accepted_can_be_described_and_timed(words):
    try:
        order = chat.parse(words)
    except Refusal:
        return
    if order and (draft := order.draft).is_timed:
        timing = Timing(zone=draft.timezone or "UTC", cron=draft.cron or "", every=draft.every or 0, at=draft.at or "")
        assert timing.words
        assert (timing.after(now := time.time()) or now + 1) > now


@fuzzed(
    text=edited(*WRITTEN) | reshaped(CALL, {"tool_calls": [{"function": CALL}]}).map(json.dumps), ended=st.booleans()
)
def test_a_written_call_has_a_name_and_an_object_and_other_text_is_kept(text, ended):
    answer = without_reasoning(text, ended=ended).text
    written = CallReader(TOOLS, []).read(answer, ended=ended)
    assert all(call["name"] and arguments.are_valid(call["arguments"]) for call in written.calls)
    assert answer.startswith(written.prose)
    assert written.prose == answer or written.calls or written.unreadable or not ended


@fuzzed(text=edited(json.dumps(CALL), str(CALL), "```json\n{command: 'a\\'b', n: [1,],}\n```"))
def test_arguments_are_mended_or_left_as_they_are(text):
    assert (mended := arguments.mended(text)) == text or arguments.are_valid(mended)


@fuzzed(text=soup(*"0123456789.,%$€-–()e^/", " million", "k", " bn", "1,000", " per cent"))
def test_figures_are_found_within_their_text(text):
    list(figures_in(text))
    assert all(0 <= start < end <= len(text) for _, start, end in values_in(text))


@fuzzed(text=soup("word", "合計", "AND", *"*\"():-_'."))
def test_any_query_gives_terms_that_a_database_can_take(text):
    assert all(term and "\0" not in term and term.encode() for term in terms.of_query(text))


@fuzzed(reply=reshaped({"facts": [{"fact": "They like tea.", "quote": "tea"}]}).map(json.dumps))
def test_nothing_is_learned_from_nobody(reply):
    with suppress(ModelFailed):
        assert borne_out(reply, []) == []


@fuzzed(
    text=edited("https://user@www.a.example:8443/a%20b?c=d#e", "http://[2001:db8::1]:80/", "xn--bcher-kva.example/a")
)
def test_an_address_is_of_the_web_or_refused(text):
    """Parsing makes no connection."""
    with suppress(WebError):
        url = guard.parse(text)
        assert url.scheme in ("http", "https")
        assert url.raw_host
        assert str(guard.parse(str(url))) == str(url)
