"""Markdown's inline tokens as spans."""

import re
import unicodedata
from dataclasses import replace

from markdown_it.token import Token

from skills.kit.documents.tree import Span, Text, substitute

CLAUSE_START = r"(?:\d{1,2}(?:\.\d{1,2})+\.?|\((?:[a-z]|[ivx]{2,4})\))\s+"
_ADDRESS = re.compile(r"https?://(?:[!#-'*-;=?-Z\\^-z~]|\([!#-'*-z]*\))+(?<![.,;:!?'])")
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")
_SHORT_LINE = 50


def printable(text: str) -> str:
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub("", text))


def spans(tokens: list[Token], line: int, source: str = "") -> Text:
    text: Text = []
    lines, ended = source.split("\n"), 0
    depth = {"strong": 0, "em": 0, "s": 0}
    link = ""
    for token in tokens:
        look = Span("", line + ended, depth["strong"] > 0, depth["em"] > 0, depth["s"] > 0)
        if token.tag in depth:
            depth[token.tag] += token.nesting
        elif token.type in ("link_open", "link_close"):
            link = str(token.attrs.get("href", ""))
        elif token.type in ("softbreak", "hardbreak"):
            meant = token.type == "hardbreak" or _is_meant(lines[ended : ended + 2])
            text.append(replace(look, text="\n" if meant else " "))
            ended += 1
        elif token.type == "code_inline":
            text.append(replace(look, text=token.content, code=True))
        elif link and re.fullmatch(r"@?S\d+", token.content):
            text.append(replace(look, text=f"[{token.content}]"))
        else:
            # An entity such as &#12; is a control character only once it has been parsed.
            target = link if link.lower().startswith(("http://", "https://", "mailto:", "#")) else ""
            text.append(replace(look, text=_LINE_BREAK.sub("\n", printable(token.content)), link=target))
    text = _joined(text)
    substitute(text, _ADDRESS, lambda match, span: [replace(span, text=match[0], link=match[0])])
    return text


def _is_meant(pair: list[str]) -> bool:
    """An address or a sign-off keeps its lines. Prose that was wrapped does not."""
    if len(pair) < 2 or pair[0].count("[") > pair[0].count("]"):
        return False
    return len(pair[0]) < _SHORT_LINE or bool(re.match(rf"\*\*[^*]+(:\*\*|\*\*:)|{CLAUSE_START}", pair[1].lstrip()))


def _joined(text: Text) -> Text:
    """Brackets that were wrapped over two lines are one span again."""
    joined: Text = []
    for span in text:
        last = joined[-1] if joined else None
        if (
            last
            and last.text.count("[") > last.text.count("]")
            and replace(span, text=last.text, line=last.line) == last
        ):
            joined[-1] = replace(last, text=last.text + span.text)
        elif span.text:
            joined.append(span)
    return joined
