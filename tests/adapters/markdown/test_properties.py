"""Seeded random answers: every message is accepted, shows what was written and nothing else, and pings nobody."""

import random

import pytest

from adapters.markdown.parse import parse
from adapters.markdown.tree import Code, Table
from core.messages import literal
from tests.adapters.markdown.chats import holds, ink

WORDS = [
    *"total of the rows snake_case 合計 🙂 Zürich end. a<b x&y &amp; <b> * _ ~ ` ``` ** || \\ # - 1. [x] (y)".split(),  # noqa: SIM905
    *("@everyone", "@some_name", "<@123>", "<!channel>", "ops@example.com", "https://example.com/a_b", "z" * 300),
]
SIGNS = [
    *"*_~`[]()<>!#-+|\\&@:. \n",
    *("**", "~~", "```", "\n\n", "\n> ", "\n- ", "\n1. ", "\n# ", "\n    ", "\n|-|-|\n", "](https://example.com)"),
    *("a", "bc", " ", " ", "é", "🙂", "1", "name", "<@1>", "<!here>", " @everyone", "http://example.com/", "&#10;"),
]


def leaves(node):
    if isinstance(node, Table):
        return [span for row in node.rows for cell in row for span in cell]
    return [node] if isinstance(node, Code) else node.spans


def words(rng, most):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, most)))


def phrase(rng):
    """Markdown, and the text that it shows."""
    text = words(rng, rng.choice([3, 3, 3, 20, 200]))
    if rng.random() < 0.15:
        return f"```` {text} ````", text
    sign = rng.choice(["", "", "**", "*", "~~", "***"])
    return f"{sign}a {literal(text)} z{sign}", f"a {text} z"


def block(rng):
    if rng.random() < 0.2:
        code = "\n".join(words(rng, 8) for _ in range(rng.randint(1, 80)))
        return f"~~~~~\n{code}\n~~~~~", code
    markdown, text = map(" ".join, zip(*(phrase(rng) for _ in range(rng.randint(1, 5))), strict=True))
    lead, shown = rng.choice([("", ""), ("", ""), ("## ", ""), ("> ", ""), ("- ", "•"), ("> - ", "•")])
    return lead + markdown, shown + text


@pytest.mark.parametrize("seed", range(12))
def test_a_long_answer_shows_exactly_its_text(chat, seed):
    rng = random.Random(seed)
    markdown, text = map("\n\n".join, zip(*(block(rng) for _ in range(10)), strict=True))
    messages, plain_messages = chat.shown(markdown), chat.shown(markdown, plain=True)
    assert ink("".join(message.text for message in messages)) == ink(text)
    assert holds("".join(message.text for message in plain_messages), text)
    assert all(message.text.strip() and not message.pings for message in messages + plain_messages)


@pytest.mark.parametrize("seed", range(4))
def test_a_jumble_of_signs_loses_nothing_and_leaks_no_markup(chat, seed):
    rng = random.Random(seed)
    for length in [*range(1, 60), 2500]:
        markdown = "".join(rng.choices(SIGNS, k=length))
        messages, plain_messages = chat.shown(markdown), chat.shown(markdown, plain=True)
        shown, plain = ("".join(message.text for message in each) for each in (messages, plain_messages))
        assert holds(shown, "".join(leaf.text for node in parse(markdown) for leaf in leaves(node))), markdown
        assert holds(plain, shown), markdown
        assert all(message.text.strip() and not message.pings for message in messages + plain_messages), markdown
