# mypy: disable-error-code="import-not-found,import-untyped"
"""A document's Markdown copy."""

from pathlib import Path

from markitdown import ResourceLimitExceeded, StreamInfo, converters

from .report import TEXT_BYTES, Refused, Report, opening

# Named outright: MarkItDown's own choice would fall back on reading a damaged file as text or as an archive.
CONVERTERS = {
    ".pdf": converters.PdfConverter,
    ".docx": converters.DocxConverter,
    ".pptx": converters.PptxConverter,
    ".xlsx": converters.XlsxConverter,
    ".xls": converters.XlsConverter,
}


def markdown(path: Path, suffix: str) -> str:
    with path.open("rb") as file:
        try:
            return str(CONVERTERS[suffix]().convert(file, StreamInfo(extension=suffix)).markdown).strip()
        except ResourceLimitExceeded:
            raise Refused("it unpacks to far more than its size suggests, so I did not open it") from None


def with_copy(about: str, text: str) -> Report:
    if not text:
        return Report(f"{about} It has no text.")
    copy = text.encode(errors="replace")
    if len(copy) > TEXT_BYTES:
        copy = copy[:TEXT_BYTES].decode(errors="ignore").encode()
        about += f" The copy holds only the first {TEXT_BYTES >> 20} MB of its text."
    return Report(about, [opening(text)], payload=copy)
