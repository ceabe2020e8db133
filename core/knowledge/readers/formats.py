"""Which reader a file needs, by its name and its first bytes, and how large it may be."""

import re
from pathlib import PurePosixPath
from typing import Literal

from core.attachments.kinds import kind_of

Format = Literal["text", "markdown", "html", "table", "json", "pdf", "office", "zip"]

VERSION = 2
"""Raise it with any change that gives a file other chunks. Files are then read again, and none is resumed."""
START_BYTES = 8192
MOST_BYTES: dict[Format, int] = {
    "text": 100 << 20,
    "markdown": 20 << 20,
    "html": 20 << 20,
    "table": 100 << 20,
    "json": 4 << 30,
    "pdf": 500 << 20,
    "office": 500 << 20,
    "zip": 4 << 30,
}
SANDBOXED: dict[Format, str] = {"pdf": "a PDF", "office": "an Office file", "zip": "a zip archive"}

_CODE = """.py .pyi .js .jsx .mjs .cjs .ts .tsx .vue .svelte .java .kt .kts .scala .groovy .gradle .go .rs .c .h .cc
.cpp .cxx .hpp .cs .fs .swift .m .mm .rb .php .pl .lua .r .jl .dart .ex .exs .erl .hs .ml .clj .zig .nix .sh .bash .zsh
.ps1 .bat .sql .graphql .proto .tf .css .scss .cmake .mk .diff .patch"""
_SUFFIXES: dict[Format, str] = {
    "text": f""".txt .text .rst .adoc .asciidoc .org .tex .bib .log .srt .vtt .xml .yaml .yml .toml .ini .cfg .conf
    .jsonl .ndjson {_CODE}""",
    "markdown": ".md .markdown .mdown .mdx .qmd .rmd",
    "html": ".html .htm .xhtml",
    "table": ".csv .tsv",
    "json": ".json",
    "pdf": ".pdf",
    "office": ".docx .docm .doc .xlsx .xlsm .xls .pptx .pptm .ppt",
    "zip": ".zip",
}
_NAMED = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_MEDIA_TYPES: dict[str, Format] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
    "text/csv": "table",
    "text/tab-separated-values": "table",
    "application/json": "json",
}
OTHER_DOCUMENTS = (".odt", ".ods", ".odp", ".rtf", ".epub", ".pages", ".numbers", ".eml", ".msg", ".mbox", ".mhtml")
"""People expect these to be read. Some look like text, but would give only their markup."""
_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.I)


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def named_format(name: str) -> Format | None:
    return _NAMED.get(suffix_of(name))


def format_of(name: str, start: bytes, media_type: str = "", charset: str = "") -> Format | None:
    """A signature counts for most, then what a server said, then the name."""
    kind, named = kind_of(name, start), named_format(name)
    if suffix_of(name) in OTHER_DOCUMENTS or kind in ("image", "audio"):
        return None
    if start.startswith(b"PK\x03\x04"):
        is_office = named == "office" or b"[Content_Types].xml" in start or "officedocument" in media_type
        return "office" if is_office else "zip"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return "office"
    if kind == "pdf":
        return "pdf"
    if stated := _MEDIA_TYPES.get(media_type.partition(";")[0].strip().lower()):
        return stated
    if named == "office" and kind == "table":
        return "table"
    if named in (None, "office") and _PAGE.match(start):
        return "html"
    if named:
        return named
    if kind in ("text", "encoded text") or charset or media_type.startswith("text/"):
        return "json" if start.lstrip().startswith((b"{", b"[")) else "text"
    return None


def unsupported(name: str) -> str:
    suffix = suffix_of(name)
    advice = ". Save it as PDF, .docx, .xlsx or text" if suffix in OTHER_DOCUMENTS else ""
    return f"its type{f' ({suffix})' if suffix else ''} is not supported{advice}"
