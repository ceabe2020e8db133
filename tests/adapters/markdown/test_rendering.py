"""How one message looks on each platform."""

import re

import pytest

from core.markdown import literal
from tests.adapters.markdown.chats import DISCORD, SLACK, TELEGRAM

ANSWER = """\
## Sales

Up **12%**, *not* ~~10%~~: see `sum_by_month` and [the report](https://example.com/r?a=1&b=2).

1. North
   - Oslo
2. South

> Checked twice.

```python
print(1 < 2)
```"""

BODIES = {
    "slack": """\
*Sales*

Up *12%*, _not_ ~10%~: see `sum_by_month` and <https://example.com/r?a=1&amp;b=2|the report>.

1. North
    • Oslo
2. South

> Checked twice.

```
print(1 &lt; 2)
```""",
    "discord": ANSWER.replace("(https://example.com/r?a=1&b=2)", "(<https://example.com/r?a=1&b=2>)").replace(
        "   - Oslo", "  - Oslo"
    ),
    "telegram": """\
<b>Sales</b>

Up <b>12%</b>, <i>not</i> <s>10%</s>: see <code>sum_by_month</code> and \
<a href="https://example.com/r?a=1&amp;b=2">the report</a>.

1. North
    • Oslo
2. South

<blockquote>Checked twice.</blockquote>

<pre><code class="language-python">print(1 &lt; 2)</code></pre>""",
}

PLAIN = """\
Sales

Up 12%, not 10%: see sum_by_month and the report (https://example.com/r?a=1&b=2).

1. North
    • Oslo
2. South

> Checked twice.

print(1 < 2)"""


def test_an_answer_is_written_in_the_platforms_own_markup(chat):
    [part] = chat.render(ANSWER)
    assert (part.body, part.plain) == (BODIES[chat.name], PLAIN)


@pytest.mark.parametrize(
    "text",
    [
        "*a* _b_ ~c~ `d` **e** __f__ ~~g~~ ||h|| ```i```",
        "* * * * * 2 * 3 * 4",
        "> not a quote",
        "# not a heading",
        "-# not small",
        "- not a list",
        "[a](https://example.com) <https://example.com|b>",
        "<@123> <#456> <t:1700000000> <:wave:789>",
        "&amp; &lt;b&gt; &#65; C:\\new\\*",
    ],
)
def test_literal_text_shows_as_written(chat, plain, text):
    assert chat.text(literal(text), plain) == text


@pytest.mark.parametrize(
    "markdown", ["<b>bold</b> <img src=x>", "<script>\nalert(*1*)\n</script>", "List<int> ~~~x~~~"]
)
def test_raw_html_and_rows_of_tildes_are_shown_as_text(chat, markdown):
    assert chat.text(markdown) == markdown


def test_a_table_is_aligned_monospace(chat):
    table = "| City | Sales | Ok |\n|---|--:|:-:|\n| 東京 | 5 | ✅ |\n| **Zu\u0308rich** | `1200` | fine |"
    [block] = chat.styled(table, "pre")
    assert block.text.split("\n") == [
        "City   | Sales |  Ok",
        "-------+-------+-----",
        "東京   |     5 |  ✅",
        "Zu\u0308rich |  1200 | fine",
    ]


@pytest.mark.parametrize("lead", ["", "> "])
def test_cells_past_a_tables_last_column_are_kept(chat, lead):
    text = chat.text(f"{lead}| run | why |\n{lead}|-|-|\n{lead}| ls | wc | to count |")
    assert text.endswith("ls  | wc | to count")


@pytest.mark.parametrize("address", ["javascript:alert(1)", "file:///etc/passwd", "slack://open", "/outputs/a.png"])
def test_other_kinds_of_link_keep_only_their_label(chat, address):
    [part] = chat.render(f"[open]({address}) ![chart]({address})")
    assert part.body == part.plain == "open chart"


def test_an_image_becomes_a_link(chat):
    links = chat.styled("![chart](https://example.com/a.png) ![](https://example.com/b.png)", "text_link")
    assert [(link.text, link.url) for link in links] == [
        ("chart", "https://example.com/a.png"),
        ("https://example.com/b.png", "https://example.com/b.png"),
    ]


def test_a_mail_link_stays_one_where_the_platform_has_them():
    markdown = "[write](mailto:ops@example.com)"
    for chat in (SLACK, TELEGRAM):
        assert [link.url for link in chat.styled(markdown, "text_link")] == ["mailto:ops@example.com"]
    assert DISCORD.text(markdown) == "write (ops@example.com)"


@pytest.mark.parametrize(
    "url", ["https://example.com/pkg/__init__.py", "https://example.com/@name/a_(b)?q=x*y&r=~z", "http://host:80/_a_"]
)
def test_a_bare_address_is_left_whole(chat, url):
    url += "#top"
    markdown = f"See {url}, (or **{url}**)."
    [part] = chat.render(markdown)
    assert part.body.replace("&amp;", "&").count(url) == part.plain.count(url) == 2
    assert chat.text(markdown) == chat.text(markdown, plain=True) == f"See {url}, (or {url})."


@pytest.mark.parametrize("code", ["a_b *c* ~d~ <e> &amp; \\", "@decorator", "echo `date`", "**kwargs"])
def test_code_is_copied_exactly(chat, code):
    [message] = chat.shown(f"**Run `` {code} `` now**\n```\n  {code}\n```")
    inline, block = (entity for entity in message.entities if entity.type in ("code", "pre"))
    assert (inline.text.strip(), block.text) == (code, f"  {code}")
    assert block.length == len(block.text), "it holds an invisible character"


def test_a_fence_inside_code_does_not_end_it(chat):
    code = "```sh\n*a*\n```````"
    assert [block.text for block in chat.styled(f"~~~\n{code}\n~~~", "pre")] == [code]


@pytest.mark.parametrize("chat", [SLACK, TELEGRAM], ids=lambda chat: chat.name)
def test_everyday_names_get_no_invisible_characters(chat):
    text = "snake_case_name, _private, *.csv, ~/notes and ops@example.com"
    assert [re.sub("</?code>", "", part.body) for part in chat.render(text)] == [text]


def test_styles_work_inside_words_and_across_lines(chat):
    markdown = "un**believ**able 合計は**12**です **one\ntwo**"
    assert chat.text(markdown) == "unbelievable 合計は12です one\ntwo"
    assert " ".join(bold.text for bold in chat.styled(markdown, "bold")).split() == ["believ", "12", "one", "two"]


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [("~~a\\~~~", "a~"), ("# C\\#", "C#"), ("**a\\* b**", "a* b"), ("# *https://example.com", "*https://example.com")],
)
def test_a_sign_inside_a_style_does_not_end_it(chat, markdown, shown):
    assert chat.text(markdown) == shown


def test_backticks_inside_a_word_open_no_code_block(chat):
    assert chat.text("a```b\n\n    code") == "a```b\n\ncode"


def test_an_address_written_out_on_discord_ends_at_its_bracket():
    [message] = DISCORD.shown("[報告](https://example.com/a)です", plain=True)
    assert [link.url for link in message.entities] == ["https://example.com/a"]


def test_a_label_that_discord_would_mangle_is_written_out():
    assert DISCORD.text("[a_b*c](https://example.com)") == "a_b*c (https://example.com)"


@pytest.mark.parametrize("markdown", ["", " \n\t\n"])
def test_blank_text_gives_no_message(chat, markdown):
    assert chat.render(markdown) == []


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [("#", "#"), ("```\n```", "```\n```"), ("[a]: /b", "[a]: /b"), ("\u200b", "(empty message)"), ("\ud83d", "\ufffd")],
)
def test_text_with_nothing_to_see_still_gives_a_message(chat, plain, markdown, shown):
    assert chat.text(markdown, plain) == shown
