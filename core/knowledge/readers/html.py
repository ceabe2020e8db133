# mypy: disable-error-code="import-not-found,import-untyped"
"""HTML. A file is read whole. Of a downloaded page, only the main text is kept."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import lxml.etree
import lxml.html

from core.attachments.scripts.report import Refused

from . import markdown
from .chunk import Chunk
from .job import Job
from .packing import HEADER_CHARACTERS, Block, Mark, pack
from .spelling_out import is_row, spell_out

_UNSEEN = {"head", "script", "style", "template", "svg", "nav", "select", "iframe"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre"),
    *("section", "summary", "table", "td", "th", "tr", "ul"),
}
_DECLARED = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.I)


def read(job: Job) -> Iterator[Chunk]:
    import trafilatura

    content = job.path.read_bytes()
    try:
        content.decode()
    except UnicodeDecodeError:
        if not job.charset and (declared := _DECLARED.search(content, 0, 4096)) and b"utf" not in declared[1].lower():
            job.charset = declared[1].decode()
    tree = parse(job.text())
    # The extensive search takes any year on the page, such as that of its copyright, for its date.
    about = trafilatura.extract_metadata(tree, job.url or None, extensive=False)
    keywords = ",".join(tree.xpath('//meta[translate(@name, "KEYWORDS", "keywords")="keywords"]/@content'))
    shared = replace(
        job.document("html", tree.findtext("head/title") or about.title or ""),
        authors=tuple((tree.xpath('string(//meta[@name="author"]/@content)') or about.author or "").split(";")),
        date=about.date or "",
        tags=tuple(keywords.split(",")),
        address=job.url or tree.xpath('string(//link[@rel="canonical"]/@href)'),
    )
    if job.url:
        for within in tree.xpath('//a[starts-with(@href, "#")]'):
            del within.attrib["href"]
        tree.make_links_absolute(job.url, handle_failures="discard")
        if marked := _main(tree):
            return pack(marked, shared)
        # trafilatura fences only what is marked as code, and a comment in the rest would pass for a heading.
        for bare in tree.xpath("//pre[not(.//code)]"):
            bare.tag = "code"
            bare.addprevious(outer := lxml.html.Element("pre"))
            outer.tail, bare.tail = bare.tail, None
            outer.append(bare)
        if main := trafilatura.extract(tree, job.url, output_format="markdown", favor_recall=True, include_links=True):
            return pack((replace(block, tags=()) for block in markdown.blocks(main)), shared)
    return pack(blocks(tree), shared)


def _main(tree: Any) -> list[Block]:
    """What the page itself marks as its main text."""

    def within(condition: str) -> list[Block]:
        parts = tree.xpath(f"//*[{condition}][not(ancestor::*[{condition} or self::template or self::nav])]")
        return [block for part in parts for block in blocks(part)]

    if main := within('self::main or @role="main"'):
        return main
    articles = within("self::article")
    # Teasers and comments are articles too, beside a main text that is not marked.
    is_main = articles and 3 * sum(len(each.text) for each in articles) > sum(len(each.text) for each in blocks(tree))
    return articles if is_main else []


def parse(text: str) -> Any:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    try:
        # Browsers show what follows these, and lxml drops it.
        root = lxml.html.document_fromstring(re.sub(r"(?i)</(body|html)\s*>", "", text).encode(), parser)
    except lxml.etree.ParserError:
        raise Refused("it has no text") from None
    spell_out(root)
    return root


def blocks(root: Any) -> Iterator[Block]:
    words: list[str] = []
    links: list[Mark] = []
    whole = None
    """The heading, row or piece of code that is being read. All that is in it makes one block."""
    headers: dict[Any, str] = {}
    bullet = ""

    def finish(element: Any = None) -> Iterator[Block]:
        nonlocal words, links, bullet
        text, marks, words, links = "".join(words), links, [], []
        tag = "" if element is None else element.tag
        if tag != "pre":
            text = re.sub(r" *\n *", "\n", re.sub(" +", " ", text)).strip()
        if not text.strip(" |\n"):
            return
        if tag in _HEADINGS:
            text = " ".join(text.split()).removesuffix("¶").rstrip()
            yield Block(f"{text}\n\n", _HEADINGS[tag], text, links=marks)
        elif tag == "tr":
            table, text = next(element.iterancestors("table"), None), f"{text}\n"
            yield Block(text, header=headers.get(table, ""), links=marks)
            headers.setdefault(table, text if len(text) <= HEADER_CHARACTERS else "")
        else:
            yield Block(f"{bullet}{text}\n" + "\n" * (not bullet), links=marks)
        bullet = ""

    def add(text: str | None) -> None:
        if text:
            words.append(text if whole is not None and whole.tag == "pre" else re.sub(r"\s+", " ", text))

    walk = lxml.etree.iterwalk(root, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        tag = element.tag
        if event == "start" and tag in _UNSEEN:
            walk.skip_subtree()
        elif event == "start":
            if tag in _BLOCKS and whole is None:
                yield from finish()
                whole = element if tag in _HEADINGS or tag == "pre" or is_row(element) else None
                bullet = _bullet(element) if tag == "li" else bullet
            elif tag in _BLOCKS:
                before = next(element.itersiblings("td", "th", preceding=True), None) if tag in ("td", "th") else None
                words.append(" " if before is None else " | ")
            elif tag == "br":
                words.append(" " if whole is not None and whole.tag == "tr" else "\n")
            elif tag == "img" and element.get("alt"):
                add(f" {element.get('alt')} ")
            elif tag == "a" and not (target := element.get("href", "#").strip()).startswith(("#", "javascript:")):
                links.append((" ".join(element.text_content().split()), target))
            add(element.text)
        else:
            if element is whole or (whole is None and tag in _BLOCKS):
                yield from finish(whole)
                whole = None
            elif tag in _BLOCKS:
                add(" ")
            add(None if element is root else element.tail)
    yield from finish()


def _bullet(item: Any) -> str:
    return f"{item.get('value')}. " if item.getparent().tag == "ol" else "- "
