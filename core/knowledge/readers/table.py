"""Rows of cells, from CSV or a sheet. Values stay as they are written, and each chunk names their columns."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, zip_longest

from .chunk import Chunk
from .job import Job
from .packing import HEADER_CHARACTERS, Block, pack, urls_in
from .text import paragraphs

TOP_ROWS = 30
SEPARATORS = "\t;|,"
"""Of two that fit equally well, the first is less likely to be part of a value."""
_NUMBER = re.compile(r"[\W_]*\d[\W\d_]*")
"""Or a date, or an amount."""
_NO_VALUE = re.compile(r"\W{0,9}(n/?a|tb[acd]|none|null|nan|unknown|pending)?\W{0,9}", re.I)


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
    for _, rows in groupby(_by_table(cells), lambda each: each[0]):
        yield from _table((row for _, row in rows), page)


def _by_table(cells: Iterable[Sequence[str]]) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its table."""
    number = 0
    above: deque[list[str]] = deque(maxlen=TOP_ROWS)
    for is_filled, rows in groupby(map(_tidy, cells), bool):
        if not is_filled:
            continue
        top = list(islice(rows, TOP_ROWS))
        if above and _starts_table(top[_header_at(top) :], list(above)):
            number += 1
            above.clear()
        for row in chain(top, rows):
            above.append(row)
            yield number, row


def _starts_table(rows: list[list[str]], above: list[list[str]]) -> bool:
    """After a blank row: whether the first is all names, and has one where the rows around it have none."""
    names, *below = rows
    named = {column for column, name in enumerate(names) if name}
    if (
        not below
        or len(named) < 2
        or any(_NUMBER.fullmatch(names[at]) or _NO_VALUE.fullmatch(names[at]) for at in named)
    ):
        return False
    values = {each for row in above if any(map(_NUMBER.fullmatch, row)) for each in enumerate(row)}
    if any((column, names[column]) in values for column in named):
        return False
    return len(names) > max(map(len, above)) or bool(named & (_numeric(above) | _numeric(below)))


def _numeric(rows: list[list[str]]) -> set[int]:
    """The columns that have only numbers, from their first number on."""
    numeric: set[int] = set()
    mixed: set[int] = set()
    for row in rows:
        for column, cell in enumerate(row):
            if _NUMBER.fullmatch(cell):
                numeric.add(column)
            elif column in numeric and not _NO_VALUE.fullmatch(cell):
                mixed.add(column)
    return numeric - mixed


def _header_at(top: list[list[str]]) -> int:
    """A title or a note above the header fills far fewer cells than the rows do."""
    filled = [len(row) - row.count("") for row in top]
    return next(index for index, count in enumerate(filled) if count > max(filled) / 2)


def _table(rows: Iterator[list[str]], page: int | None) -> Iterator[Block]:
    top = list(islice(rows, TOP_ROWS))
    first = _header_at(top)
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
