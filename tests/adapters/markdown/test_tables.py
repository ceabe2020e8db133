"""Native tables, on the platforms that have them."""

import json

import pytest

from tests.adapters.markdown.chats import DISCORD, SLACK, TELEGRAM, holds, ink, table

ROWS = [["City", "Sales"], ["Oslo", "5"], ["", "1200"]]
TABLE = table(ROWS)


@pytest.fixture(params=[SLACK, TELEGRAM], ids=lambda chat: chat.name)
def chat(request):
    return request.param


def native(chat, markdown):
    return chat.native(chat.render(markdown))


def test_tables_and_the_prose_around_them_are_one_message_in_order(chat):
    markdown = f"## Sales\n\n- up\n  - **much**\n\n{TABLE}\n\n> So.\n\n```\na\n  b\n```\n\n{TABLE}\n\nThe end."
    [message] = native(chat, markdown)
    assert message.tables == (ROWS, ROWS)
    assert ink(message.text) == ink("Sales •up •much CitySalesOslo5 1200 So. a b CitySalesOslo5 1200 The end.")
    styles = {(entity.type, entity.text.strip()) for entity in message.entities}
    assert styles >= {("bold", "much"), ("blockquote", "So."), ("pre", "a\n  b")}
    assert len(message.text.splitlines()) >= 13


def test_only_a_message_with_a_table_is_rich(chat):
    parts = chat.render("A sentence. " * 500 + f"\n\n{TABLE}")
    assert [bool(part.rich) for part in parts] == [False, True]


def test_discord_has_no_native_tables():
    assert [part.rich for part in DISCORD.render(TABLE)] == [""]


def test_cells_keep_their_styles_and_columns_their_alignment(chat):
    [part] = chat.render("| a | b | c |\n|-|:-:|-:|\n| **d** *e* | `f` | ~~g~~<br>h |")
    shown = chat.show_rich(part.rich)
    assert shown.tables == ([["a", "b", "c"], ["d e", "f", "g h"]],)
    styles = {(entity.type, entity.text) for entity in shown.entities}
    assert styles >= {("bold", "d"), ("italic", "e"), ("code", "f"), ("strikethrough", "g")}
    rich = json.loads(part.rich)
    if chat is SLACK:
        assert [column["align"] for column in rich[0]["column_settings"]] == ["left", "center", "right"]
    else:
        assert '<th align="left">a</th><th align="center">b</th><th align="right">c</th>' in rich["html"]


def test_a_cells_text_stays_text(chat):
    cells = ["</td><td>x", "<img src=x>", '"}],', "<!here>", "a & b"]
    [message] = native(chat, table([cells, cells]))
    assert message.tables == ([cells, cells],)


def test_a_link_in_a_cell_works_on_slack_and_is_written_out_on_telegram():
    markdown = table([["[report](https://example.com/r)"]])
    [for_slack], [for_telegram] = native(SLACK, markdown), native(TELEGRAM, markdown)
    assert (for_slack.text, for_slack.fetchable) == ("report", ("https://example.com/r",))
    assert (for_telegram.text, for_telegram.fetchable) == ("report (https://example.com/r)", ())


def test_on_telegram_prose_with_a_link_leaves_the_tables_message():
    markdown = f"See [this](https://example.com).\n\n## Sales\n\n{TABLE}\n\nSo.\n\nSources:\n- https://example.com/a"
    before, middle, after = native(TELEGRAM, markdown)
    assert (before.fetchable, middle.fetchable) == (("https://example.com",), ())
    assert (ink(middle.text), middle.tables) == ("SalesCitySalesOslo51200So.", (ROWS,))
    assert after.text == "Sources:\n• https://example.com/a"


def test_a_long_table_is_cut_between_rows_and_each_piece_has_the_header(chat):
    rows = [["n", "note"], *([str(number), "word " * 20 + "end"] for number in range(90))]
    pieces = [piece for message in native(chat, table(rows)) for piece in message.tables]
    assert len(pieces) > 2
    assert all(piece[0] == rows[0] for piece in pieces)
    assert [row for piece in pieces for row in piece[1:]] == rows[1:]


@pytest.mark.parametrize(
    ("rows", "columns", "is_native"), [(100, 1, True), (101, 1, False), (2, 20, True), (2, 21, False)]
)
def test_a_table_past_the_native_limits_is_monospace(chat, rows, columns, is_native):
    [message] = native(chat, table([["x"] * columns] * rows))
    assert bool(message.tables) == is_native
    assert message.text.count("x") == rows * columns


@pytest.mark.parametrize("rows", [[["a"], ["b"], ["word " * 2000], ["c"]], [["word " * 2000], ["a"], ["b"]]])
def test_a_row_longer_than_a_message_is_kept(chat, rows):
    for messages in chat.forms(chat.render(table(rows))):
        assert holds("".join(message.text for message in messages), "".join(cell for [cell] in rows))


@pytest.mark.parametrize(
    "markdown", ["word " * 700 + f"\n\n{TABLE}", "a\n\n|b|\n|-|\n\n" * 260], ids=["long prose", "many blocks"]
)
def test_the_rich_form_keeps_within_its_own_limits(chat, markdown):
    messages = native(chat, markdown)
    assert sum(len(message.tables) for message in messages) == markdown.count("-|\n") + markdown.count("- |\n")
