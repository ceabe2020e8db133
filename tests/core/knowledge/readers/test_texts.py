import random

import pytest

from core.knowledge.readers.chunk import CHUNK_CHARACTERS
from tests.core.knowledge.readers.conftest import Desk

pytestmark = pytest.mark.asyncio(loop_scope="module")

NOTE = """---
title: Runbook
author: [Ana, Ben]
date: 2024-03-09T10:00:00Z
tags:
  - ops
  - no
status: draft
---
# Deploys

## Rolling back

See [the plan](../plans/q1%20plan.md), [[Café Notes#Monday|notes]] and https://example.com/a_(b). #urgent, not #12 or #ff0000.

```sh
# no heading, #nor-tag or [[link]]
```

Contacts
--------

Call `#nobody`.
"""  # noqa: E501
PAGE = """<!doctype html><html><head><meta charset="utf-8"><title>Handbook</title><meta name="author" content="Ana">
<meta name="keywords" content="hr, leave"><meta property="article:published_time" content="2024-03-09">
<style>p { color: red }</style></head><body><nav><a href="/">Home</a></nav>
<h1>Leave</h1><p>Ask <b>Zo</b>ë <!-- a note -->in the <a href="forms.html">café</a> &amp; wait.<br>Then go.</p>
<h2>Days</h2><table><tr><th>Country</th><th>Days</th></tr><tr><td><p>Spain</p></td><td>22</td></tr></table>
<ol><li><p>Plan</p></li><li>Rest</li></ol><pre>a
  b</pre><script>track()</script></body></html>
"""
SALES = 'region,amount,note\nZürich,1200.50,"first, ""best"""\nLyon,007,\n'


@pytest.mark.parametrize("place", ["child_reader", "sandbox_reader"])
async def test_markdown_keeps_its_front_matter_headings_links_and_tags(place, child_reader, sandbox_reader, tmp_path):
    desk = Desk(child_reader if place == "child_reader" else sandbox_reader, tmp_path)
    read = await desk.file("runbook.md", NOTE)
    first, second = read.chunks

    assert (read.title, read.format, read.remarks) == ("Runbook", "markdown", ())
    assert (first.heading, second.heading) == ("Deploys > Rolling back", "Deploys > Contacts")
    assert (first.authors, first.date, first.tags) == (("Ana", "Ben"), "2024-03-09", ("ops", "no", "urgent"))
    assert set(first.links) == {"../plans/q1 plan.md", "Café Notes", "https://example.com/a_(b)"}
    assert (second.tags, second.links) == (("ops", "no"), ())
    assert "status: draft" in read.text


@pytest.mark.parametrize(
    ("written", "date"),
    [("2024/03/04", "2024-03-04"), ("March 4, 2024", "2024-03-04"), ("May 2024", "2024-05"), ("01/02/2024", "")],
)
async def test_a_date_is_used_only_if_it_is_clear(written, date, bare):
    read = await bare.file("a.md", f'+++\ndate = "{written}"\n+++\nText')

    assert read.chunks[0].date == date
    assert bool(read.remarks) == (not date)


async def test_what_only_looks_like_front_matter_stays_text(bare):
    assert (await bare.file("a.md", "---\nJust a rule\n---\nText")).text.startswith("---\nJust a rule")
    broken = await bare.file("a.md", "---\ntitle: a: b\n---\nText")
    assert "title: a: b" in broken.text
    assert "not valid YAML" in broken.remarks[0]


async def test_a_link_goes_with_the_part_of_a_long_paragraph_that_holds_it(bare):
    read = await bare.file("a.md", f"[a](first.md) {'Some words. ' * 200} [b](last.md)")

    assert [chunk.links for chunk in read.chunks] == [("first.md",), (), ("last.md",)]


async def test_an_html_file_is_read_whole(bare):
    leave, days = (await bare.file("handbook.html", PAGE + "<p>After the end</p>")).chunks

    assert leave.text == "Leave\n\nAsk Zoë in the café & wait.\nThen go."
    assert (leave.title, leave.authors, leave.date) == ("Handbook", ("Ana",), "2024-03-09")
    assert (leave.tags, leave.links, days.heading) == (("hr", "leave"), ("forms.html",), "Leave > Days")
    assert days.text == "Days\n\nCountry | Days\nSpain | 22\n1. Plan\n2. Rest\na\n  b\n\nAfter the end"


async def test_a_download_is_read_as_its_server_describes_it(bare):
    words = "Отпуск длится двадцать восемь дней, и его можно делить на части. " * 8
    page = f'<html><body><article><h1>Отпуск</h1><p>{words}<a href="/form">Форма</a></p></article><footer>Cookies'
    url = "https://example.com/wiki/leave.md"
    read = await bare.file("leave.md", page.encode("koi8-r"), url=url, media_type="text/html", charset="koi8-r")

    assert words.strip() in read.text
    assert "Cookies" not in read.text
    assert (read.chunks[0].address, read.chunks[0].links) == (url, ("https://example.com/form",))


@pytest.mark.parametrize(
    "content",
    [
        SALES,
        SALES.replace("\n", "\r\n").encode("utf-8-sig"),
        SALES.replace("\n", "\r").encode("cp1252"),
        'region\tamount\tnote\nZürich\t1200.50\tfirst, "best"\n\nLyon\t007\n'.encode("utf-16"),
        'sep=;\nregion;amount;note;\nZürich;1200.50;first, "best";\n;;;\nLyon;007;;\n',
    ],
)
async def test_a_table_reads_alike_however_it_was_saved(content, bare):
    read = await bare.file("sales.csv", content)

    assert read.text == 'region | amount | note\nZürich | 1200.50 | first, "best"\nLyon | 007'


@pytest.mark.parametrize(
    ("name", "top", "row", "header"),
    [
        ("a.csv", "Stock in March\n\nitem,count\n", "bolt {},7\n", "item | count\n"),
        ("a.md", "| item | count |\n|---|---|\n", "| bolt {} | 7 |\n", "| item | count |\n|---|---|\n"),
        ("a.html", "<table><tr><th>item<th>count", "<tr><td>bolt {}<td>7", "item | count\n"),
    ],
)
async def test_every_chunk_of_a_table_has_its_header(name, top, row, header, bare):
    read = await bare.file(name, top + "".join(map(row.format, range(300))))

    assert len(read.chunks) > 2
    assert all(chunk.text.count(header) == 1 for chunk in read.chunks)
    assert all(read.text.count(f"bolt {number} ") == 1 for number in range(300))


async def test_an_unmatched_quote_swallows_no_rows(bare):
    read = await bare.file("a.csv", 'a,b\n"1,2\n3,4\n')

    assert read.text == 'a,b\n"1,2\n3,4'
    assert "quotation mark is unmatched" in read.remarks[0]


async def test_other_kinds_of_text(bare):
    manual = await bare.file("a.rst", "=====\nGuide\n=====\n\nHello\n\nSetup\n-----\n\nRun it\n")
    assert [chunk.heading for chunk in manual.chunks] == ["Guide", "Guide > Setup"]
    assert (await bare.file("a.py", "# no heading\ndef f():\n    pass\n")).text == "# no heading\ndef f():\n    pass"
    assert (await bare.file("a.log", "\x1b[31mIt\xa0fai\xadled\x1b[0m \ntwice")).text == "It failed\ntwice"
    assert (await bare.file("a.json", '{"a": {"b": "\\u00e9", "c": 1.10}}')).text == "a.b: é\na.c: 1.10"


async def test_nothing_comes_back_that_postgresql_would_refuse(bare):
    assert (await bare.file("a.json", '{"a": "x\\u0000y\\ud800z"}')).text == "a: xy\ufffdz"
    read = await bare.file("a.md", f'---\ntitle: "\\0\\ud800{"long " * 999}"\n---\nText')
    assert read.title.startswith("\ufffdlong")
    assert len(read.chunks[0].title) <= 200


async def test_chunks_end_with_sentences_in_any_script(bare):
    for sentence in ("The backup runs at 2.30 each night. ", "备份每天晚上运行，然后检查结果。"):
        chunks = (await bare.file("a.txt", sentence * 200)).chunks
        assert len(chunks) > 1
        assert all(chunk.text.endswith(sentence.strip()) for chunk in chunks)


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.rst"])
async def test_chunking_loses_no_text_and_keeps_to_its_size(name, bare):
    pieces = [
        *("\n", "\n\n", "\r\n", " ", "    ", "\t", "\n# ", "\n### ", "\n```\n", "\n- ", "\n> ", "\n===\n", "\n---\n"),
        *("word", "A sentence. ", "句子。", "😀", "ก็", "\u2028", "[a]: b", "[a](b)", "<div>", "<!--", "-->", "|", "\\"),
    ]
    for seed in range(100):
        chance = random.Random(seed)
        parts = (chance.choice(pieces) * chance.choice([1] * 20 + [30, 700]) for _ in range(chance.randrange(120)))
        text = "Start " + "".join(parts)
        read = await bare.file(name, text)

        assert "".join(read.text.split()) == "".join(text.split()), seed
        assert max(len(chunk.text) for chunk in read.chunks) <= CHUNK_CHARACTERS, seed


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>6</sup>, 2<sup>n+1</sup>, 1<sup>st</sup><sup>[2]</sup>", "10^6, 2^(n+1), 1st[2]"),
        ("<del>$10&#1;</del><ins>$20</ins>", "~~$10~~$20"),
        ('<ol start="5"><!-- c --><li>a<li value="9">b<li>c</ol>', "5. a\n9. b\n10. c"),
        (
            "<table><tr><!-- c --><th colspan=2>Who<th>Floor"
            "<tr><td rowspan=2>Ops<td>Ana<td rowspan=9>1<tr><td>Ben</table>",
            "Who | | Floor\nOps | Ana | 1\nOps | Ben | 1",
        ),
    ],
)
async def test_html_keeps_what_its_looks_say(markup, text, bare):
    assert (await bare.file("a.html", markup)).text == text


@pytest.mark.parametrize("tag", ["main", "article", 'div role="main"'])
async def test_all_that_a_page_marks_as_its_main_text_is_kept(tag, bare):
    page = f"""<header>Log in</header><{tag}><h1>Failover<a href="#top">¶</a></h1><pre># on db2\npromote</pre>
    <ul><li><a href="/a">Billing</a></ul><section id="sharing">Use the vault.</section></{tag.split()[0]}>Cookies"""
    (chunk,) = (await bare.file("a.html", page, url="https://example.com/b")).chunks

    assert chunk.text == "Failover\n\n# on db2\npromote\n\n- Billing\nUse the vault."
    assert (chunk.heading, chunk.links) == ("Failover", ("https://example.com/a",))


async def test_a_page_that_marks_only_a_teaser_keeps_its_text_and_its_code(bare):
    words = "The database fails over by hand, and whoever is on call follows these steps. " * 5
    page = f"<div><h1>Failover</h1><p>{words}</p><pre># on db2\npromote</pre><p>Done.</p></div><article>More</article>"
    read = await bare.file("a.html", page, url="https://example.com/b")

    assert words.strip() in read.text
    assert "# on db2\npromote" in read.text
    assert not any("db2" in chunk.heading for chunk in read.chunks)


async def test_nested_front_matter_keeps_its_keys_within_a_bound(bare):
    read = await bare.file(
        "a.md", "---\nowner: {name: Ana, phone: 12}\nsteps: [{run: {cmd: make}}]\nos: [a, b]\n---\nText"
    )
    assert read.text == "owner.name: Ana\nowner.phone: 12\nsteps.run.cmd: make\nos: a, b\n\nText"

    aliases = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
    read = await bare.file("a.md", f"---\na0: &a0 [x]\n{aliases}---\nText")
    assert len(read.text) < 200_000
    assert "front matter is too large" in read.remarks[0]


@pytest.mark.parametrize(
    ("between", "row", "header"),
    [
        ("Rents\ncity,rent\n", "Town {0},{0}\n", "city | rent"),
        ("name,team\n", "Person {},Ops\n", "name | team"),
        ("", "nut {0},{0}\n\n", "item | count"),
        ("Small parts\nwasher,n/a\n", "nut {0},{0}\n", "item | count"),
        ("bolt,sold out\n", "nut {0},{0}\n", "item | count"),
    ],
)
async def test_a_blank_row_starts_another_table_only_if_a_header_follows(between, row, header, bare):
    read = await bare.file("a.csv", f"item,count\nbolt,7\n\n{between}" + "".join(map(row.format, range(200))))

    assert {chunk.text.partition("\n")[0] for chunk in read.chunks[1:]} == {header}


async def test_markdown_links_may_be_html_and_keep_the_escapes_that_matter(bare):
    note = """[a](C%23.md#top) <a class=x href="a.md">a</a> `<a href="code.md">`

<p><a href='b.md?x&amp;y'>b</a><!-- <a href="old.md"> --></p>"""

    assert (await bare.file("a.md", note)).chunks[0].links == ("C%23.md#top", "a.md", "b.md?x&y")


async def test_json_lines_are_read_as_their_values(bare):
    read = await bare.file("a.jsonl", '{"a": "caf\\u00e9\\nopen", "b": 1.10}\n{"cut\n')

    assert read.text == 'a: café\nopen\nb: 1.10\n\n{"cut'
