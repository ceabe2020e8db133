# mypy: disable-error-code="import-not-found,import-untyped"
"""A PDF's text in reading order, which keeps a paper's two columns apart."""

import re
from contextlib import closing

import pypdfium2 as pdfium

from .extract import TEXT_CHARACTERS, Extract

# PDFium's mark for a hyphen at the end of a line. Before a digit, it was no break within a word.
_BREAK = re.compile(r"[\x02\ufffe](?=(\d)?)")
_NO_TITLE = re.compile(r"^(?:untitled|microsoft \w+ - |powerpoint presentation)|\.\w{3,4}$", re.I)


def read(body: bytes) -> Extract:
    try:
        document = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        locked = error.err_code == pdfium.raw.FPDF_ERR_PASSWORD
        return Extract(problem="it is protected by a password" if locked else "it is damaged")
    extract, first_line = Extract(pages=len(document)), ""
    for number, page in enumerate(document, 1):
        with closing(page):
            text = text_of(page)
        extract.blank_pages += not text
        extract.text += f"## Page {number}\n\n{text}\n\n" if text else ""
        first_line = first_line or text.partition("\n")[0]
        if len(extract.text) > TEXT_CHARACTERS:
            break
    title, extract.authors, extract.date = described(document)
    extract.title = title or first_line
    return extract


def text_of(page: pdfium.PdfPage) -> str:
    return _BREAK.sub(lambda mark: "-" if mark[1] else "", page.get_textpage().get_text_bounded()).strip()


def described(document: pdfium.PdfDocument) -> tuple[str, list[str], str]:
    """The title, authors and date that it states."""
    about = document.get_metadata_dict()
    title = about["Title"] if about["Title"].strip() and not _NO_TITLE.search(about["Title"]) else ""
    # Only the year: a file is seldom made on the day that it is published.
    return title, _names(about["Author"]), about["CreationDate"].removeprefix("D:")[:4]


def _names(text: str) -> list[str]:
    parts = text.split(",")
    is_list = ";" not in text and all(len(part.split()) > 1 for part in parts)
    return [part.strip().removeprefix("and ") for part in parts] if is_list else text.split(";")
