"""Finding a table's header and its rows of data, among titles, units and footnotes."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise, zip_longest

from skills.kit.tables.records import Cell, Grid, Options, Remark, Row, Unreadable, quoted
from skills.kit.tables.spelling import is_date, is_gap, is_year, number
from skills.kit.tables.totals import total_label

TOP_ROWS = 40
FOOT_ROWS = 20
_FOOTNOTE = re.compile(r"(?i)```|[*#©]|(sources?|notes?|quelle|generated|exported|printed)\b.*[: ]|\(?\d+ rows")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """Empty for a column that has none."""
    header: int
    body: list[Row]
    """Each has a cell for each name."""
    remarks: list[Remark]


def find_layout(grid: Grid, options: Options) -> Layout:
    rows = [row for row in grid.rows if options.last_row is None or row.number <= options.last_row]
    if not rows:
        return Layout([], 0, [], [])
    if grid.records:
        return Layout(list(map(str, rows[0].cells)), 1, rows[1:], [])
    remarks: list[Remark] = []
    heads = _find_header(rows[:TOP_ROWS], remarks) if options.header is None else _given_header(rows, options.header)
    end = heads[-1].number if heads else 0
    body = [row for row in rows if row.number > end]
    names = _names(heads)
    if heads and body:
        body = _without_repeats(heads, body, remarks)
        _drop_units(body, remarks)
        if options.last_row is None and not grid.cut and len(heads[-1].filled) > 1:
            _drop_footnotes(body, remarks)
        if options.last_row is None:
            _look_for_another_table(body, remarks)
        if grid.separator:
            _check_widths(heads, body, grid.separator, remarks)
    width = max([len(names), *(len(row.cells) for row in body)])
    body = [row if len(row.cells) == width else Row(row.number, _padded(row.cells, width)) for row in body]
    return Layout(names + [""] * (width - len(names)), end, body, remarks)


def _padded(cells: list[Cell], width: int) -> list[Cell]:
    return [*cells, *[""] * (width - len(cells))]


def _is_value(cell: Cell) -> bool:
    return number(cell) is not None or is_date(cell)


def _is_wordy(row: Row) -> bool:
    """As a header is. A run of years may name columns."""
    values = [cell for cell in row.filled if _is_value(cell) or is_gap(cell)]
    return not values or (len(values) > 1 and all(map(is_year, values)))


def _given_header(rows: list[Row], header: int | tuple[int, int]) -> list[Row]:
    first, last = (header, header) if isinstance(header, int) else header
    heads = [row for row in rows if first <= row.number <= last]
    if header and not heads:
        raise Unreadable(f"header={header} names an empty row. Rows count from 1, and the first is {rows[0].number}")
    return heads


def _find_header(top: list[Row], remarks: list[Remark]) -> list[Row]:
    at = _first_wide(top)
    # A wider row of words, with data right below it, shows that the rows so far were a preamble.
    for index in range(at + 1, len(top) - 1):
        widest = max(len(row.filled) for row in top[at:index])
        apart = index == at + 1 or widest <= 2 or top[index].number > top[index - 1].number + 1
        if apart and len(top[index].filled) > widest and _is_wordy(top[index]) and not _is_wordy(top[index + 1]):
            at = index
            break
    heads = [top[at]]
    if at and _are_tiers(top[at - 1], top[at]):
        heads.insert(0, top[at - 1])
    elif at + 2 < len(top) and _are_tiers(top[at], top[at + 1]) and not _is_wordy(top[at + 2]):
        heads.append(top[at + 1])
    row = heads[0].number
    if len(heads) > 1:
        remarks.append(Remark("note", f"I joined rows {row} and {row + 1} as the header", "If not, pass header=ROW."))
    elif (value := _datum(top[at], top[at + 1 : at + 2])) is not None:
        remedy = f"Pass header={row} if it names the columns, another row's number, or header=0 if none does."
        remarks.append(
            Remark("doubt", f"I took row {row} as the header, though {quoted(value)} looks like data", remedy)
        )
    elif at:
        remarks.append(Remark("note", f"I took row {row} as the header", "If it is not, pass header=ROW."))
    return heads


def _first_wide(top: list[Row]) -> int:
    """A title fills at most half of the table's width. So may a header, whose corner is then empty."""
    width = max(len(row.filled) for row in top)
    left = min(row.cells.index(row.filled[0]) for row in top)
    for index, (row, below) in enumerate(pairwise([*top, top[-1]])):
        filled = row.filled
        if len(filled) <= 2 and re.fullmatch(r"# .*:.*|.*:", str(filled[0])) and not str(filled[-1]).endswith(":"):
            continue
        on_data = below.number == row.number + 1 and not _is_wordy(below) and not any(map(is_date, below.filled[1:]))
        if len(filled) > width / 2 or (on_data and (len(filled) > 1 or row.cells[left] == "")):
            return index
    return 0


def _are_tiers(upper: Row, lower: Row) -> bool:
    """Whether the upper row groups the lower one's names, which would not do alone."""
    if lower.number != upper.number + 1 or not (_is_wordy(upper) and _is_wordy(lower)):
        return False
    if len(upper.filled) < 2 or len(lower.filled) < 2 or str(upper.filled[0]).endswith(":"):
        return False
    pairs = list(zip_longest(upper.cells, lower.cells, fillvalue=""))
    spans = any(above == "" != below for above, below in pairs) or len(set(upper.filled)) < len(upper.filled)
    needs = len(set(lower.filled)) < len(lower.filled) or any(
        above != "" and below in ("", above) for above, below in pairs
    )
    return spans and needs


def _datum(header: Row, below: list[Row]) -> Cell | None:
    for row in below:
        for name, cell in zip(header.cells, row.cells, strict=False):
            amount = (found := number(name)) and not found.unit.isalpha() and not is_date(name)
            if (amount and not (is_year(name) and _is_wordy(header))) or (is_date(name) and is_date(cell)):
                return name
    return None


def _names(heads: list[Row]) -> list[str]:
    width = max((len(row.cells) for row in heads), default=0)
    tiers = [[_name(cell) for cell in _padded(row.cells, width)] for row in heads]
    for tier in tiers[:-1]:
        for index in range(1, width):
            if not tier[index] and tiers[-1][index]:
                tier[index] = tier[index - 1]
    names, seen = [], Counter[str]()
    for parts in zip(*tiers, strict=True):
        name = base = " ".join(dict.fromkeys(filter(None, parts)))
        while name and name in names:
            seen[base] += 1
            name = f"{base} ({seen[base] + 1})"
        names.append(name)
    return names


def _name(cell: Cell) -> str:
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else " ".join(str(cell).split())


def _without_repeats(heads: list[Row], body: list[Row], remarks: list[Remark]) -> list[Row]:
    headers = [row.cells for row in heads if len(row.filled) > 1]
    if repeats := [row.number for row in body if row.cells in headers]:
        remarks.append(Remark("note", f"I left out the header where it is repeated, first in row {repeats[0]}"))
    return [row for row in body if row.cells not in headers]


def _drop_units(body: list[Row], remarks: list[Remark]) -> None:
    def is_unit(cell: Cell, below: Cell) -> bool:
        if not isinstance(cell, str) or _is_value(cell) or (is_gap(cell) and cell != "-"):
            return False
        return bool(re.fullmatch(r"[(\[].*[)\]]|", cell)) or (number(below) is not None and len(cell) <= 8)

    if len(body) > 1 and len(body[0].cells) > 1 and all(map(is_unit, body[0].cells, body[1].cells)):
        row = body.pop(0)
        units = ", ".join(map(quoted, row.filled[:8]))
        remarks.append(Remark("note", f"I left out row {row.number}, which holds units: {units}"))


def _drop_footnotes(body: list[Row], remarks: list[Remark]) -> None:
    """Of the lone cells at the end, those from the first that is set apart or worded as a footnote."""
    start = len(body)
    while start > max(1, len(body) - FOOT_ROWS) and _is_lone(body[start - 1]):
        start -= 1
    for index in range(start, len(body)):
        row, above = body[index], body[index - 1]
        if row.number > above.number + 1 or total_label(above) or _FOOTNOTE.match(str(row.filled[0])):
            text = f"I left out the footnotes from row {row.number} on, {quoted(row.filled[0])}"
            remarks.append(Remark("note", text, f"If they are data, pass last_row={body[-1].number}."))
            del body[index:]
            return


def _is_lone(row: Row) -> bool:
    return len(row.filled) == 1 and (not _is_value(row.filled[0]) or bool(_FOOTNOTE.match(str(row.filled[0]))))


def _look_for_another_table(body: list[Row], remarks: list[Remark]) -> None:
    end = 0
    for index, (above, row) in enumerate(pairwise(body[:-1]), 1):
        end = above.number if row.number > above.number + 1 else end if len(above.filled) == 1 else 0
        if end and len(row.filled) > 1 and _is_wordy(row):
            pairs = zip(row.cells, body[index + 1].cells, strict=False)
            if any(name != "" and not is_year(name) and _is_value(cell) for name, cell in pairs):
                remedy = f"Pass last_row={end} for the first table, or header={row.number} for the next."
                remarks.append(
                    Remark("doubt", f"another table seems to start in row {row.number}, and I left it out", remedy)
                )
                body[:] = [each for each in body if each.number <= end]
                return


def _check_widths(heads: list[Row], body: list[Row], separator: str, remarks: list[Remark]) -> None:
    width = max(len(row.cells) for row in heads)
    for row in body:
        if len(row.cells) > width and any(row.cells[width:]):
            raise Unreadable(
                f"row {row.number} has {len(row.cells)} fields, and the header in row {heads[-1].number} has {width}. "
                f"A value may hold {separator!r} without quotes. Correct the file, or pass separator= or header="
            )
    named = max(index for row in heads for index, cell in enumerate(row.cells, 1) if cell != "")
    if short := [row.number for row in body if len(row.cells) < named]:
        text = f"row {short[0]} has too few fields ({len(short)} such in all), so I took the last ones to be missing"
        one_column = len(short) > len(body) / 2 and heads[0].number > 1
        remedy = 'If the file has only one column, pass separator="|".' if one_column else ""
        remarks.append(Remark("note", text, remedy))
