"""The document as one Markdown file, with its pictures inside it."""

import re
from base64 import b64encode
from dataclasses import replace
from itertools import groupby
from textwrap import indent
from typing import assert_never
from urllib.parse import quote

from skills.kit.documents.tree import (
    Block,
    Code,
    Document,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Quote,
    References,
    Signatures,
    Span,
    Table,
    Text,
    plain,
    walk,
)

_SPECIAL = re.compile(r"[\\`*<|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|\](?=[(:\[])|#$")
_OPENS_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>]|[-+=]+(?: |$)))", re.MULTILINE)
_RULES = {"left": "---", "center": ":-:", "right": "--:"}


def as_markdown(document: Document) -> bytes:
    parts = [f"> **{document.banner}**"] if document.banner else []
    if document.look != "letter":
        parts += [f"# {_inline(document.title)}", _line(document.subtitle), _line(document.byline)]
    parts.append(_blocks(document.blocks))
    for block in walk(document.blocks):
        if isinstance(block, Figure):
            picture = block.picture
            parts.append(f"[{_key(block)}]: data:image/{picture.format};base64,{b64encode(picture.data).decode()}")
    return ("\n\n".join(filter(None, parts)) + "\n").encode()


def _blocks(blocks: list[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return " ".join(filter(None, ("#" * min(block.level + 1, 6), block.number, _inline(block.text))))
        case Paragraph():
            return f"{block.number} {_line(block.text)}".lstrip()
        case Listing():
            marks = [_mark(block.marker, block.start + at) for at in range(len(block.items))]
            items = zip(marks, map(_blocks, block.items), strict=True)
            return "\n".join(mark + indent(item, " " * (mark.index(" ") + 1)).lstrip() for mark, item in items)
        case Quote():
            return indent(_blocks(block.blocks), "> ", lambda _: True)
        case Code():
            fence = _fence(block.source, 3)
            return f"{fence}\n{block.source}\n{fence}"
        case Table():
            rows = [[_inline(cell, in_table=True).replace("\n", "<br>") for cell in row] for row in block.rows]
            rows.insert(1, [_RULES[align] for align in block.aligns])
            return f"{_caption(block)}\n\n".lstrip() + "\n".join(f"| {' | '.join(row)} |" for row in rows)
        case Figure():
            alternative = re.sub(r"[\[\]\n]", "", _inline([Span(plain(block.caption))]))
            return f"![{alternative}][{_key(block)}]\n\n{_caption(block)}\n\n{_line(block.note)}".rstrip()
        case References():
            marks = [f"[{at + 1}] " if block.numbered else "" for at in range(len(block.entries))]
            return "\n\n".join(mark + _line(entry) for mark, entry in zip(marks, block.entries, strict=True))
        case Signatures():
            lines = "".join(f"\\\n{name}: {'_' * 24}" for name in block.fields)
            return "\n\n".join([_line(block.lead), *(_line(signer) + lines for signer in block.signers)])
        case _:
            assert_never(block)


def _mark(marker: str, count: int) -> str:
    """Markdown has no lettered lists."""
    roman = "x" * (count % 40 // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[count % 10]
    inner = {"(1)": count, "(a)": chr(97 + (count - 1) % 26), "(i)": roman}
    return f"- ({inner[marker]}) " if marker in inner else "- " if marker == "-" else f"{count}. "


def _key(figure: Figure) -> str:
    return figure.label.lower().replace(" ", "-")


def _caption(block: Table | Figure) -> str:
    return f"**{block.label}.** {_line(block.caption)}" if block.label else ""


def _line(text: Text) -> str:
    return _OPENS_BLOCK.sub(r"\1\\", _inline(text).strip()).replace("\n", "\\\n")


def _fence(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _inline(text: Text, in_table: bool = False) -> str:
    written = []
    for look, run in groupby(text, lambda span: replace(span, text="", line=0)):
        words = plain(list(run))
        if look.code:
            fence, space = _fence(words, 1), " " * ("`" in words)
            core = fence + space + (words.replace("|", "\\|") if in_table else words) + space + fence
        else:
            core = _SPECIAL.sub(r"\\\g<0>", words.strip())
        if look.link and not look.link.startswith("#"):
            address = quote(look.link, safe="%/:?#[]@!$&'()*+,;=")
            core = f"<{address}>" if words == look.link else f"[{re.sub(r'[][]', '', core)}](<{address}>)"
        marks = "~~" * look.strike + "**" * look.bold + "*" * look.italic
        before, _, behind = ("", "", "") if look.code else words.partition(words.strip() or " ")
        written.append(before + marks + core + marks[::-1] + behind if core else words)
    return "".join(written)
