"""What kind of file this is. The host goes by its name and its first bytes, and parses nothing."""

import codecs
import posixpath
import re
from typing import Literal

Kind = Literal["pdf", "office", "table", "text", "encoded text", "image", "audio", "other"]

WEB_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_SIGNATURES: dict[Kind, bytes] = {
    "pdf": rb"\s*%PDF-",
    "image": b"|".join([*WEB_IMAGES.values(), rb"....ftyp(hei[cx]|mif1|avif)"]),
    "audio": rb"OggS\0|fLaC[\0\x80]|ID3[\x02-\x04]|RIFF....WAVE|....ftypM4A",
}
_OFFICE_CONTAINER = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_SUFFIXES: dict[Kind, str] = {
    "pdf": ".pdf",
    "office": ".docx .docm .doc .xlsx .xlsm .xls .pptx .pptm .ppt .odt .ods .odp",
    "table": ".csv .tsv",
    "text": ".txt .md .log .json .xml .html .yaml .yml .sql .srt",
    "image": ".png .jpg .jpeg .gif .webp .heic .heif .avif .bmp .tif .tiff",
    "audio": ".ogg .oga .opus .mp3 .m4a .aac .wav .flac .amr .weba",
}


def named_kind(path: str) -> Kind:
    suffix = posixpath.splitext(path)[1].lower()
    return next((kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes.split()), "other")


def kind_of(path: str, start: bytes) -> Kind:
    """Where the content and the name disagree, the content wins."""
    named = named_kind(path)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    if re.match(_OFFICE_CONTAINER, start):
        return "office" if named != "other" or b"[Content_Types].xml" in start else "other"
    if named == "pdf" and b"%PDF-" in start[:1024]:
        return "pdf"
    # Many a program exports a table as text, and calls it .xls.
    if named == "table" or (path.lower().endswith((".xls", ".xlsx")) and _is_delimited(start)):
        return "table"
    if as_text(start) is not None:
        return "text"
    if named == "text" or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "encoded text"
    return named


def web_image_type(start: bytes) -> str | None:
    return next((name for name, signature in WEB_IMAGES.items() if re.match(signature, start, re.DOTALL)), None)


def as_text(start: bytes) -> str | None:
    """The start of a UTF-8 file, which may end half way through a character."""
    try:
        return None if b"\0" in start else codecs.getincrementaldecoder("utf-8-sig")().decode(start)
    except UnicodeDecodeError:
        return None


def _is_delimited(start: bytes) -> bool:
    text = (as_text(start) or "").lstrip()
    return not text.startswith("<") and any(mark in text for mark in ",;\t")
