# mypy: disable-error-code="import-not-found,import-untyped"
"""A PDF's text."""

from pathlib import Path

import pypdfium2 as pdfium

from .report import Refused, Report, counted

LAID_OUT_PAGES = 40
"""markitdown finds tables, at up to a second a page. A longer file gets its plain text, a hundred times as fast."""


def open_pdf(path: Path) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        locked = error.err_code == pdfium.raw.FPDF_ERR_PASSWORD
        raise Refused("it is protected by a password. Send a copy without one" if locked else "it is damaged") from None


def read(path: Path) -> Report:
    pages = [_text(page) for page in open_pdf(path)]
    about = f"A PDF of {counted(len(pages), 'page')}."
    blank = [str(number) for number, text in enumerate(pages, 1) if not text]
    if len(blank) == len(pages):
        return Report(f"{about} It has no text, only pictures, as a scan does.", scanned=True)
    if blank:
        which = ", ".join(blank[:20]) + (", and more" if len(blank) > 20 else "")
        about += f" These pages have no text, and may be scans: {which}."
    # Only now: this import takes a second.
    from .copies import markdown, with_copy

    text = markdown(path, ".pdf") if len(pages) <= LAID_OUT_PAGES else ""
    if "| ---" in text:
        about += " The columns of its tables are guessed from the layout, and may be shifted."
    return with_copy(about, text or "\n\n".join(f"## Page {number}\n\n{page}" for number, page in enumerate(pages, 1)))


def _text(page: pdfium.PdfPage) -> str:
    try:
        return str(page.get_textpage().get_text_bounded()).replace("\r\n", "\n").strip()
    finally:
        page.close()
