# mypy: disable-error-code="import-not-found,import-untyped"
"""A PDF, page by page, under the headings of its outline."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import pypdfium2 as pdfium

from core.attachments.scripts.pdf import open_pdf
from core.attachments.scripts.report import Refused
from core.web.readers.pdf import described, text_of

from .chunk import Chunk
from .job import Job
from .packing import PROSE, Block, pack, plain


def read(job: Job) -> Iterator[Chunk]:
    with closing(open_pdf(job.path)) as document:
        title, authors, date = described(document)
        shared = replace(job.document("pdf", title), authors=tuple(authors), date=date)
        yield from pack(_blocks(job, document), shared, PROSE)


def _blocks(job: Job, document: pdfium.PdfDocument) -> Iterator[Block]:
    outline = defaultdict(list)
    for mark in document.get_toc():
        if (target := mark.get_dest()) and (index := target.get_index()) is not None:
            outline[index + 1].append((mark.level + 1, mark.get_title()))
    blank = []
    for number, page in enumerate(document, 1):
        with closing(page):
            text = text_of(page).replace("\r\n", "\n")
        if not text:
            blank.append(number)
        start = 0
        for level, name in outline[number]:
            words = r"\s*".join(map(re.escape, name.split()[:30]))
            # A heading that is not found on its page counts from the place reached so far.
            found = re.compile(rf"^[\dIVX. ]{{0,12}}{words} *$", re.I | re.M).search(text, start)
            if found:
                yield plain(text[start : found.start()], number)
                start = found.end()
            yield Block(found[0] if found else "", level, name, number)
        yield plain(text[start:], number)
    if len(blank) == len(document):
        raise Refused("it has no text, only pictures, as a scan does. Run it through OCR first")
    for number in blank:
        job.leave_out("page", "blank or scanned", str(number))
