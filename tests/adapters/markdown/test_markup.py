"""The emulators' side of the markup does ping, style and refuse. Otherwise the tests beside this one prove nothing."""

import pytest

from tests.emulators.markup import BadMarkup, discord, slack, slack_blocks, telegram, telegram_rich


def styles(shown):
    return [(entity.type, entity.text) for entity in shown.entities]


@pytest.mark.parametrize("mrkdwn", [True, False])
def test_slack_pings_for_angle_brackets_wherever_they_are(mrkdwn):
    shown = slack.show("<!here> `<@U1>` <!subteam^S1|@ops> &lt;!channel&gt;", mrkdwn)
    assert shown.pings == ("here", "user:U1", "subteam:S1")
    assert shown.text.endswith("@ops <!channel>")


def test_slack_reads_signs_at_the_edges_of_words_on_one_line():
    shown = slack.show("*a* _b_ `*c*` d_e_f \\~g~ *h\ni* &amp;lt;")
    assert shown.text == "a b *c* d_e_f \\g *h\ni* &lt;"
    assert styles(shown) == [("bold", "a"), ("italic", "b"), ("code", "*c*"), ("strikethrough", "g")]


def test_discord_pings_outside_code_even_after_a_backslash():
    assert discord.show("@here \\<@1> <@!2> <@&3> `<@4>`").pings == ("everyone", "user:1", "user:2", "role:3")


def test_discord_reads_its_own_markdown():
    shown = discord.show("# a\n- __b__ ||c|| \\*d\\* ***e***")
    assert shown.text == "a\n• b c *d* e"
    assert styles(shown) == [("heading", "a"), ("underline", "b"), ("spoiler", "c"), ("italic", "e"), ("bold", "e")]


def test_discord_shows_a_backslash_in_an_address_or_a_label():
    assert (
        discord.show("https://example.com/a\\_b [c\\_d](https://example.com)").text == "https://example.com/a\\_b c\\_d"
    )


def test_telegram_finds_mentions_after_parsing():
    text = '<b>@</b>first &#64;second <code>@code</code> ops@example.com <a href="tg://user?id=7">x</a>'
    assert set(telegram.show(text, "HTML").pings) == {"@first", "@second", "user:7"}
    assert telegram.show("<code>@code</code>").pings == ("@code",)


def test_telegram_counts_entities_in_utf16_and_length_in_code_points():
    shown = telegram.show("🙂<b>🙂&lt;</b>&nbsp;", "HTML")
    [bold] = shown.entities
    assert (shown.text, shown.length, bold.offset, bold.length) == ("🙂🙂<&nbsp;", 9, 2, 3)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("é < 2", 'Unsupported start tag "" at byte offset 3'),
        ("<p>a</p>", 'Unsupported start tag "p" at byte offset 0'),
        ("a<b", "Unclosed start tag at byte offset 1"),
        ("<b>a", 'Can\'t find end tag corresponding to start tag "b"'),
        ("a</b>", "Unexpected end tag at byte offset 1"),
        ("<b><i>a</b></i>", 'Unmatched end tag at byte offset 7, expected "</i>", found "</b>"'),
        ("<b><code>a</code></b>", 'Tag "code" can\'t be inside "b" at byte offset 3'),
        ("<blockquote><blockquote>", 'Tag "blockquote" can\'t be inside "blockquote" at byte offset 12'),
    ],
)
def test_telegram_refuses_bad_html(text, reason):
    with pytest.raises(BadMarkup) as raised:
        telegram.show(text, "HTML")
    assert str(raised.value) == f"can't parse entities: {reason}"


def test_telegram_finds_commands_and_addresses_outside_code():
    shown = telegram.show("/ban@bot /a/b tg://x https://a.example <code>/c https://b.example</code>", "HTML")
    assert (shown.actions, shown.fetchable) == (("/ban@bot", "tg://x"), ("https://a.example",))


def test_discord_embeds_an_address_outside_code_and_angle_brackets():
    assert discord.show("HTTP://a.example <http://b.example> `http://c.example`").fetchable == ("HTTP://a.example",)


def section(text, **options):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **options}}


def slack_table(cell, rows=1, columns=1):
    return {"type": "table", "rows": [[cell] * columns] * rows}


def raw(text):
    return {"type": "raw_text", "text": text}


def test_slack_blocks_ping_and_link():
    elements = [{"type": "user", "user_id": "U1"}, {"type": "link", "url": "https://a.example", "text": " a"}]
    cell = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}
    shown = slack_blocks.show(
        [section("@here"), section("@channel <@U2>", verbatim=True), slack_table(cell), slack_table(raw("<!here>"))]
    )
    assert shown.pings == ("here", "user:U2", "user:U1")
    assert shown.tables == ([["@U1 a"]], [["<!here>"]])
    assert shown.fetchable == ("https://a.example",)


@pytest.mark.parametrize(
    ("blocks", "reason"),
    [
        ("[", "invalid_blocks_format"),
        ([section("a")] * 51, "1 to 50"),
        ([section("a" * 3001)], "1 to 3000"),
        ([section("a", emoji=True)], "additional property"),
        ([slack_table(raw(""))], "not a table cell"),
        ([slack_table(raw("a"), rows=101)], "1 to 100"),
        ([slack_table(raw("a"), columns=21)], "1 to 20"),
        ([slack_table(raw("a" * 5001))] * 2, "10000"),
        ([{"type": "chart"}], "unsupported block"),
    ],
)
def test_slack_refuses_bad_blocks(blocks, reason):
    with pytest.raises(BadMarkup, match=reason):
        slack_blocks.show(blocks)


def test_a_rich_message_pings_and_fetches():
    html = (
        '<p>@name\n https://a.example <a href="tg://user?id=7">x</a><br><a href="https://b.example">y</a></p>'
        '<img src="https://c.example"/><table><tr><th>&lt;</th><td>&copy;</td></tr></table>'
    )
    shown = telegram_rich.show({"html": html, "skip_entity_detection": True})
    assert shown.text == "@name https://a.example x\ny\n<\t&copy;"
    assert (shown.pings, shown.fetchable) == (("user:7",), ("https://b.example", "https://c.example"))
    assert shown.tables == ([["<", "&copy;"]],)
    detected = telegram_rich.show({"html": html})
    assert (detected.pings[-1], detected.fetchable[-1]) == ("@name", "https://a.example")


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        ("", "empty"),
        ("<p>a < b</p>", "malformed"),
        ("<p>a", "not closed"),
        ("<p><b>a</p></b>", "unexpected end tag"),
        ("<div>a</div>", "not supported"),
        ("<table><tr><td><p>a</p></td></tr></table>", 'not supported inside "td"'),
        (f"<table><tr>{'<td>a</td>' * 21}</tr></table>", "20 columns"),
        (f"<table>{'<tr><td>a</td></tr>' * 500}</table>", "500 blocks"),
        (f"<p>{'<b>' * 16}a{'</b>' * 16}</p>", "16 levels"),
        (f"<p>{'a' * 32_769}</p>", "32768"),
    ],
    ids=lambda value: value[:20],
)
def test_telegram_refuses_a_bad_rich_message(html, reason):
    with pytest.raises(BadMarkup, match=reason):
        telegram_rich.show({"html": html})
