# mypy: disable-error-code="import-not-found,import-untyped"
"""PDF documents."""

from pathlib import Path

import pypdfium2 as pdfium

from core.inspection.readers.contents import Contents, counted


def read(path: Path, contents: Contents) -> str:
    document = pdfium.PdfDocument(path)
    titles = {mark.get_title(): mark.level + 1 for mark in document.get_toc()}
    for page in document:
        for line in page.get_textpage().get_text_bounded().splitlines():
            if line in titles:
                contents.heading(line, titles[line])
            else:
                contents.line(line)
    return f"PDF, {counted(len(document), 'page')}"
