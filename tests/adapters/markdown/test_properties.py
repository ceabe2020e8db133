"""Seeded random answers: every message is accepted, shows what was written and nothing else, and pings nobody."""

import random
import re

import pytest

from adapters.markdown.parse import parse
from adapters.markdown.tree import Code, Table
from core.markdown import literal
from tests.adapters.markdown.chats import DISCORD, answered, csv_rows, holds, ink, table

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


def grid(rng):
    """A table's rows, as text. Each body row is numbered, and each heading is marked."""
    columns, length = rng.choice([1, 2, 3, 4, 5, 6, 22]), rng.choice([0, 1, 4, 12, 45, 80, 110])
    pool, most = (WORDS[:-1], 1) if columns * length > 40 else (WORDS, rng.choice([1, 3, 30]))

    def cell():
        return " ".join(rng.choices(pool, k=rng.randint(0, most)))

    head = [f"§{cell()}".strip() for _ in range(columns)]
    return [head, *([f"№{number}", *(cell() for _ in head[1:])] for number in range(min(length, 500 // columns)))]


def report(rng, blocks):
    """Markdown, and what it shows in order: the text of each block of prose, and the rows of each table."""
    pieces = []
    for _ in range(blocks):
        rows = grid(rng) if rng.random() < 0.4 else None
        pieces.append((table([[literal(cell) for cell in row] for row in rows]), rows) if rows else block(rng))
    return "\n\n".join(markdown for markdown, _ in pieces), [shown for _, shown in pieces]


def flat(shown):
    return shown if isinstance(shown, str) else "".join(cell for row in shown for cell in row)


def assert_shown(chat, parts, contents):
    """In every form. Returns the plain text."""
    for messages in chat.forms(parts):
        text = "".join(message.text for message in messages)
        assert holds(text, "".join(map(flat, contents)))
        assert all(message.text.strip() and not message.pings for message in messages)
    return text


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


@pytest.mark.parametrize("seed", range(6))
def test_split_tables_show_each_row_once_and_in_order(chat, seed):
    markdown, contents = report(random.Random(seed), 6)
    parts, tables = chat.render(markdown), [each for each in contents if isinstance(each, list)]
    assert_shown(chat, parts, contents)
    for messages in chat.forms(parts):
        assert sum(message.text.count("№") for message in messages) == sum(len(rows) - 1 for rows in tables)
    for head, *body in (rows for message in chat.native(parts) for rows in message.tables):
        assert any(head == rows[0] and all(row in rows for row in body) for rows in tables)
    assert chat is not DISCORD or not any(part.rich for part in parts)


@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_lost_between_the_messages_and_the_files(chat, seed):
    markdown, contents = report(random.Random(seed), 24 if seed == 0 else 5)
    parts, files = answered(chat, markdown)
    names = list(files)
    if "answer.md" in files:
        assert files["answer.md"].decode() == markdown
        contents = []
    else:
        for content in files.values():
            contents.remove([[re.sub("(^|;)'", r"\1", cell) for cell in row] for row in csv_rows(content)])
    assert re.findall(r"is in (\S+\.(?:csv|md))", assert_shown(chat, parts, contents)) == names
