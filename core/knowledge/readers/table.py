"""Rows of cells, from CSV or a sheet. Values stay as they are written, and each chunk names their columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from .chunk import Chunk
from .job import Job
from .packing import HEADER_CHARACTERS, Block, pack, urls_in
from .text import paragraphs

TOP_ROWS = 30
SEPARATORS = "\t;|,"
"""Of two that fit equally well, the first is less likely to be part of a value."""


def read(job: Job) -> Iterator[Chunk]:
    from . import reddit

    text = job.text()
    try:
        top = list(islice(rows_of(text), TOP_ROWS))
        all(True for _ in rows_of(text))
    except csv.Error:
        job.remarks.append("A quotation mark is unmatched, so it was read as plain text and not as a table.")
        return pack(paragraphs(text), job.document("text"))
    if any(map(reddit.kind_of, top)):
        return reddit.read_tables(job, {job.name: text})
    return pack(blocks(rows_of(text)), job.document("csv"))


def rows_of(text: str) -> Iterator[list[str]]:
    """Raises csv.Error."""
    csv.field_size_limit(2**30)
    lines = io.StringIO(text)
    if stated := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.I):
        lines.readline()
    separator = stated[1] if stated else max(SEPARATORS, key=lambda mark: _regularity(text[:50_000], mark))
    if not stated and not _regularity(text[:50_000], separator)[0]:
        separator = ","
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """The true separator splits the most rows alike, and into the most cells."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True), 2 * TOP_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def blocks(cells: Iterable[Sequence[str]], page: int | None = None) -> Iterator[Block]:
    rows = filter(None, map(_tidy, cells))
    top = list(islice(rows, TOP_ROWS))
    if not top:
        return
    # A title or a note above the header fills far fewer cells than the rows do.
    filled = [len(row) - row.count("") for row in top]
    first = next(index for index, count in enumerate(filled) if count > max(filled) / 2)
    for row in top[: first + 1]:
        yield _row(" | ".join(row), page)
    names = top[first]
    header = f"{' | '.join(names)}\n"
    for row in chain(top[first + 1 :], rows):
        if len(header) <= HEADER_CHARACTERS:
            yield _row(" | ".join(row), page, header if len(names) > 1 or len(header) < 60 else "")
        else:
            pairs = zip_longest(names, row, fillvalue="")
            yield _row("\n".join(f"{name[:80]}: {value}" for name, value in pairs if value) + "\n", page)


def _row(text: str, page: int | None, header: str = "") -> Block:
    return Block(f"{text}\n", page=page, header=header, links=[(url, url) for url in urls_in(text)])


def _tidy(row: Sequence[str]) -> list[str]:
    cells = [" ".join(cell.split()) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
