"""A Markdown file as a document, forgiving the usual slips."""

import re
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.tree import SyntaxTreeNode

from skills.kit.documents.front import Front, take_front
from skills.kit.documents.inline import printable, spans
from skills.kit.documents.pictures import find_picture
from skills.kit.documents.tree import (
    Block,
    Code,
    Document,
    DocumentError,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Quote,
    Table,
    Text,
    after,
    plain,
    walk,
)

MOST_BYTES = 1_000_000
MOST_COLUMNS = 16
_TABLE_CAPTION = re.compile(r"(?:table|(?:(\w+(?: \w+)?) )?(chart))(?: \d+ ?[.:–—-](?!\d)| ?:)\s*", re.IGNORECASE)
_FIGURE_CAPTION = re.compile(r"(?:figure|fig\.|chart)(?: \d+ ?(?:[.:–—-](?!\d)|$)| ?:)\s*", re.IGNORECASE)
_AMOUNT = re.compile(r"[-+−~≈<>]?[$€£¥]?[-−]?\d[\d.,\s]*(?:%|[kKMBx×]|bn|pp)?|[-–—]?|n/a")


def read(path: Path, keys: tuple[str, ...]) -> tuple[Document, Front]:
    """`keys` are the settings that the skill knows, besides those of every document."""
    lines = _lines(path)
    front = take_front(lines)
    blocks = _Reader(lines, path.parent).document()
    document = Document(front.text("title", " "), blocks, front.text("subtitle", " "))
    document.paper = front.choice("paper", {"a4": "a4", "letter": "letter"})
    known = ("title", "subtitle", "paper", *keys)
    if unknown := [key for key in front.values if key not in known]:
        document.notes.append(f"Not used: {', '.join(unknown)}. The front matter takes {', '.join(known)}.")
    _settle_headings(document)
    if not document.title:
        raise DocumentError("there is no title. Begin with three lines: ---, then `title: Your title`, then ---.", 1)
    if all(isinstance(block, Heading) for block in blocks):
        raise DocumentError("there is no text under the title.")
    return document, front


def _lines(path: Path) -> list[str]:
    if not path.is_file():
        raise DocumentError("there is no such file. Write it first.")
    if path.stat().st_size > MOST_BYTES:
        raise DocumentError(f"the file is over the limit of {MOST_BYTES:,} bytes.")
    try:
        text = printable(path.read_text(encoding="utf-8")).rstrip()
    except UnicodeDecodeError as error:
        raise DocumentError("this is not Markdown in UTF-8.", error.object.count(b"\n", 0, error.start) + 1) from error
    # As `echo` leaves it.
    lines = text.split("\n" if "\n" in text else "\\n")
    if re.fullmatch(r"`{3,}(markdown|md)", lines[0].strip()) and lines[-1].startswith("```"):
        return ["", *lines[1:-1]]
    return lines


class _Reader:
    def __init__(self, lines: list[str], folder: Path) -> None:
        self._lines = lines
        self._folder = folder

    def document(self) -> list[Block]:
        parser = MarkdownIt("js-default", {"typographer": True}).disable(["code", "replacements"])
        return self._blocks(SyntaxTreeNode(parser.parse("\n".join(self._lines))))

    def _blocks(self, parent: SyntaxTreeNode) -> list[Block]:
        blocks: list[Block] = []
        for node in parent.children:
            match node.type:
                case "heading" if text := _text(node.children[0], _line(node)):
                    blocks.append(Heading(text, int(node.tag[1])))
                case "paragraph":
                    blocks += self._paragraph(node.children[0])
                case "bullet_list" | "ordered_list":
                    items = [self._blocks(item) for item in node.children]
                    start = int(node.attrs.get("start", 1))
                    blocks.append(Listing(items, "-" if node.type == "bullet_list" else "1.", start))
                case "blockquote":
                    blocks.append(Quote(self._blocks(node)))
                case "fence":
                    blocks.append(Code(node.content.rstrip("\n").expandtabs(4)))
                case "table":
                    blocks.append(self._table(node))
        _attach_captions(blocks)
        return blocks

    def _paragraph(self, inline: SyntaxTreeNode) -> list[Block]:
        """Each picture in it stands alone."""
        blocks: list[Block] = []
        line, source, tokens = _line(inline), inline.content, inline.to_tokens()[0].children or []
        if re.search(r"^\|?( *:?-{3,}:? *\|)+", source, re.MULTILINE):
            raise DocumentError("this table's header and its row of dashes need the same number of cells.", line)
        if spaced := re.search(r"!\[.*\]\(([^)<]* [^)]*\.\w+)\)", source):
            raise DocumentError(f"a picture's name with spaces goes in angle brackets: (<{spaced[1]}>).", line)
        for are_pictures, group in groupby(tokens, lambda token: token.type == "image"):
            run = list(group)
            for token in run if are_pictures else ():
                caption = spans(token.children or [], line)
                label = _FIGURE_CAPTION.match(plain(caption))
                picture = find_picture(str(token.attrs["src"]), self._folder, line)
                blocks.append(Figure(picture, after(caption, label.end() if label else 0)))
            if not are_pictures and (words := plain(text := spans(run, line, source))).strip():
                blocks.append(Paragraph(after(text, len(words) - len(words.lstrip()))))
            line += sum(token.type.endswith("break") for token in run)
        return blocks

    def _table(self, node: SyntaxTreeNode) -> Table:
        written = [row for part in node.children for row in part.children]
        rows = [[_text(cell.children[0], _line(row)) for cell in row.children] for row in written]
        if len(rows[0]) > MOST_COLUMNS:
            raise DocumentError(f"a table can have {MOST_COLUMNS} columns at most. Split this one.", _line(node))
        for row in written:
            # The parser would drop them without a word.
            if any(
                map(str.strip, escapedSplit(self._lines[_line(row) - 1].lstrip(" >").removeprefix("|"))[len(rows[0]) :])
            ):
                raise DocumentError("this row has more cells than the header. In a cell, write | as \\|.", _line(row))
        table = Table(rows, [], _line(node))
        if not any(rows[-1][1:]) and _caption_table(table, rows[-1][0]):
            rows.pop()
        for at, cell in enumerate(written[0].children):
            values = [plain(row[at]) for row in rows[1:]]
            amounts = at and any(values) and all(map(_AMOUNT.fullmatch, values))
            table.aligns.append(str(cell.attrs.get("style", ":right" if amounts else ":left")).partition(":")[2])
        return table


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 0


def _text(inline: SyntaxTreeNode, line: int) -> Text:
    tokens = inline.to_tokens()[0].children or []
    if any(token.type == "image" for token in tokens):
        raise DocumentError("a picture cannot be in a heading or a table. Give it a line of its own.", line)
    return spans(tokens, line)


def _caption_table(table: Table, text: Text) -> bool:
    if table.caption or not (label := _TABLE_CAPTION.match(plain(text))):
        return False
    table.caption = after(text, label.end())
    table.chart = (label[1] or "bar").lower() if label[2] else ""
    return True


def _attach_captions(blocks: list[Block]) -> None:
    """A caption belongs to what follows it, or else to what it follows."""
    for side in (1, -1):
        for at in reversed(range(len(blocks))):
            block = blocks[at]
            if not isinstance(block, Paragraph) or not 0 <= at + side < len(blocks):
                continue
            other = blocks[at + side]
            if isinstance(other, Table) and _caption_table(other, block.text):
                del blocks[at]
            elif isinstance(other, Figure) and (label := _FIGURE_CAPTION.match(plain(block.text))):
                if side == 1 and at and isinstance(blocks[at - 1], Figure):
                    continue
                other.caption = after(block.text, label.end()) or other.caption
                del blocks[at]


def _settle_headings(document: Document) -> None:
    """The title is not a section, and sections begin at the first level whichever the writer chose."""
    blocks = document.blocks
    headings = [block for block in blocks if isinstance(block, Heading)]
    if headings and blocks[0] is (first := headings[0]):
        above = all(other.level > first.level for other in headings[1:]) and first.level == 1
        if plain(first.text).casefold() == plain(document.title).casefold():
            del blocks[0]
        elif not document.title and first.level == 1:
            document.title = first.text
            del blocks[0]
        elif above and len(blocks) > 1 and isinstance(blocks[1], Heading):
            document.subtitle = document.subtitle or first.text
            del blocks[0]
    if not any(isinstance(block, Heading) for block in blocks):
        for at, block in enumerate(blocks[:-1]):
            if isinstance(block, Paragraph) and all(span.bold for span in block.text) and len(plain(block.text)) < 60:
                blocks[at] = Heading([replace(span, bold=False) for span in block.text], 1)
    above_it: list[int] = []
    for block in walk(blocks):
        if isinstance(block, Heading):
            above_it = [*(level for level in above_it if level < block.level), block.level]
            block.level = len(above_it)
