"""HTML, and Markdown by way of it."""

import posixpath
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote
from urllib.request import urlopen

from markdown_it import MarkdownIt

from core.inspection.readers.contents import PICTURE_BYTES, TEXT_CHARACTERS, Contents, Unreadable, is_decoration, tidy
from core.inspection.readers.plain import text_of
from core.inspection.readers.prose import could_be_heading, starts_reference

MARKUP_CHARACTERS = 20 * 2**20
"""With the pictures that it holds."""
MARKDOWN_CHARACTERS = 300_000
"""Without them. Parsing that many can take seconds."""
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {*_HEADINGS, "p", "div", "li", "ol", "ul", "dt", "dd", "br", "hr", "blockquote", "table", "caption", "body"}
_BLOCKS |= {"section", "article", "header", "footer", "main", "aside", "figure", "figcaption", "summary", "pre"}
_UNSEEN = {"script", "style", "title", "template", "pre", "svg", "nav"}
_DATA_URI = re.compile(r"data:image/[\w.+-]{1,20};base64,[\w+/=%]+")
_SET_ASIDE = "data:image/png;base64,-"


def read_html(path: Path, contents: Contents) -> str:
    text, pictures = _source(path, contents, TEXT_CHARACTERS)
    if not re.search(r"<[a-zA-Z!]", text):
        raise Unreadable("it is plain text, with no HTML in it")
    page = _Page(contents, text, pictures)
    if contents.blank and page.scripted:
        contents.line("(This page is drawn by its scripts.)")
    return "HTML"


def read_markdown(path: Path, contents: Contents) -> str:
    text, pictures = _source(path, contents, MARKDOWN_CHARACTERS)
    parser = MarkdownIt().enable(["table", "strikethrough"])
    # Left alone, a footnote of one word would be taken for a link's definition, and vanish.
    text = re.sub(r"^\[\^(\w+)\]:", r"\n\\[\1\\]", text, flags=re.MULTILINE)
    text = re.sub(r"\[\^(\d+)\]", r"\\[\1\\]", text)
    _Page(contents, parser.render(text), pictures)
    return "Markdown"


def _source(path: Path, contents: Contents, limit: int) -> tuple[str, list[str]]:
    """The text with its embedded pictures set aside, so that they do not use up the room for words."""
    pictures: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        pictures.append(found[0])
        return f"{_SET_ASIDE}{len(pictures) - 1}"

    text = _DATA_URI.sub(set_aside, text_of(path, contents, MARKUP_CHARACTERS))
    contents.cut |= len(text) > limit
    return text[:limit], pictures


class _Page(HTMLParser):
    def __init__(self, contents: Contents, source: str, pictures: list[str]) -> None:
        super().__init__()
        self.scripted = False
        self._contents, self._source, self._pictures = contents, source, pictures
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", source))]
        self._has_headings = bool(re.search(r"<h[2-6]\b", source, re.IGNORECASE))
        self._text: list[str] = []
        self._cells: list[str] | None = None
        self._lists: list[int | None] = []
        self._number = self._unseen = ""
        self._unseen_depth = self._unseen_start = self._level = self._bold = 0
        self._all_bold = True
        # A last tag flushes the text. close() would too, but takes quadratic time over tags that never end.
        self.feed(f"{source}<p>")
        self._end_row()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        self.scripted |= tag == "script"
        if self._unseen:
            self._unseen_depth += tag == self._unseen
            return
        if tag in _BLOCKS:
            self._break(tag)
        if tag in _UNSEEN:
            self._unseen, self._unseen_depth, self._unseen_start = tag, 1, self._offset()
        elif tag in _HEADINGS:
            self._level = _HEADINGS[tag]
        elif tag in ("ol", "ul"):
            start = values.get("start", "")
            self._lists.append(None if tag == "ul" else int(start[:9]) if start.isdecimal() else 1)
        elif tag == "li" and self._lists and (number := self._lists[-1]) is not None:
            self._number, self._lists[-1] = f"{number}. ", number + 1
        elif tag == "tr":
            self._end_row()
            self._cells = []
        elif tag in ("td", "th") and self._cells is not None:
            self._cells.append("")
        elif tag in ("b", "strong"):
            self._bold += 1
        elif tag == "sup":
            self.handle_data(" ")
        elif tag == "a":
            self._contents.link(values.get("href", ""))
        elif tag == "img" and values.get("src") and not re.search(r"[{$]\{|\{%", values["src"]):
            self._picture(values)

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen_depth -= tag == self._unseen
            if not self._unseen_depth:
                self._unseen = ""
                if tag == "svg":
                    drawing = self._source[self._unseen_start : self._offset()] + "</svg>"
                    self._contents.picture("a drawing in the page", drawing.encode())
        elif tag in ("tr", "table"):
            self._end_row()
        elif tag in ("b", "strong"):
            self._bold = max(0, self._bold - 1)
        elif tag in _BLOCKS:
            self._break(tag)
            if tag in ("ol", "ul") and self._lists:
                self._lists.pop()

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if self._cells:
            self._cells[-1] += data
        else:
            self._text.append(data)
            self._all_bold &= bool(self._bold) or not data.strip(" \n:")

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def _end_row(self) -> None:
        cells, self._cells = self._cells, None
        self._break("tr")
        self._contents.row(cells or ())

    def _break(self, tag: str) -> None:
        if self._cells or (self._level and tag == "br"):
            self.handle_data(" ")
            return
        lines = [line for line in map(tidy, "".join(self._text).splitlines()) if line]
        text = " ".join(lines)
        if self._level:
            self._contents.heading(text, self._level)
        elif self._all_bold and not self._has_headings and not self._lists and could_be_heading(text):
            self._contents.heading(text.rstrip(":"), 2)
        elif lines:
            # Writers of Markdown often put references on lines of their own with no empty line between.
            pairs = zip(["", *lines], lines, strict=False)
            joined = "".join(("\n" if starts_reference(last, line) else " ") + line for last, line in pairs)
            for paragraph in (self._number + joined).split("\n"):
                self._contents.line(paragraph)
            self._number = ""
        self._text, self._level, self._all_bold = [], 0, True

    def _picture(self, values: dict[str, str]) -> None:
        source, contents = values.get("src", "").strip(), self._contents
        embedded = source.startswith("data:")
        where = f"the picture {(values.get('alt') or 'in the page') if embedded else source}"
        width = values.get("width", "").removesuffix("px")
        size = (int(width[:9]) * 0.75, 1000) if width.isdecimal() else None
        name = values.get("alt", "") if embedded else source
        try:
            data = self._embedded(source) if embedded else self._delivered(source)
        except Unreadable as problem:
            if not is_decoration(name, size):
                reason = str(problem)
                contents.chart(where, source.encode(), lambda: reason)
        else:
            contents.picture(where, data, name=name, size=size)

    def _embedded(self, uri: str) -> bytes:
        try:
            if uri.startswith(_SET_ASIDE):
                uri = self._pictures[int(uri.removeprefix(_SET_ASIDE))]
            # For a data: address, this only decodes.
            with urlopen(uri) as content:
                return bytes(content.read())
        except (ValueError, IndexError):
            raise Unreadable("it does not open as a picture") from None

    def _delivered(self, source: str) -> bytes:
        if re.match(r"(https?:)?//", source):
            raise Unreadable("it is on the web, not among the delivered files")
        name = unquote(re.split(r"[?#]", source)[0])
        full = posixpath.normpath(posixpath.join(posixpath.dirname(self._contents.name), name))
        delivered = self._contents.delivered
        # A chat shows no folders, so a file of that name from any of them will do.
        namesakes = (path for other, path in delivered.items() if posixpath.basename(other) == posixpath.basename(name))
        if not (path := delivered.get(full) or next(namesakes, None)):
            raise Unreadable("it is not among the delivered files")
        with path.open("rb") as file:
            return file.read(PICTURE_BYTES)
