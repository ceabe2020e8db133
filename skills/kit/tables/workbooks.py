# mypy: disable-error-code="import-not-found,import-untyped"
"""A workbook's cells as a person sees them. pandas leaves out formats, merging and whether a formula has a result."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from itertools import repeat
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import openpyxl
import xlrd
from openpyxl.utils.cell import range_boundaries

from skills.kit.tables.records import UNCALCULATED, Cell, Percent, Unreadable
from skills.kit.tables.spelling import is_year

UNPACKED_BYTES = 300 * 2**20
DAMAGED = "it is damaged, protected by a password, or not an Excel workbook"

Sheet = tuple[str, Iterator[list[Cell]]]


def read_sheets(path: Path) -> Iterator[Sheet]:
    """Each sheet must be read before the next is asked for."""
    try:
        yield from _xlsx(path) if is_zipfile(path) else _xls(path)
    except (BadZipFile, KeyError, xlrd.XLRDError, xlrd.compdoc.CompDocError):
        raise Unreadable(DAMAGED) from None


def _xlsx(path: Path) -> Iterator[Sheet]:
    # Given a path, openpyxl would judge the file by its name.
    with ZipFile(path) as archive, path.open("rb") as file:
        if sum(member.file_size for member in archive.infolist() if "/media/" not in member.filename) > UNPACKED_BYTES:
            raise Unreadable(f"it unpacks to more than {UNPACKED_BYTES >> 20} MB. Save the sheet as CSV")
        # Some programs store 0 for every formula, and ask the spreadsheet to calculate on opening.
        stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        values, formulas = (openpyxl.load_workbook(file, read_only=True, data_only=only) for only in (True, False))
        for sheet, twin in zip(values.worksheets, formulas.worksheets, strict=True):
            # Exports often state a wrong size.
            sheet.reset_dimensions()
            twin.reset_dimensions()
            # Only a full load, which takes many times the memory, would tell of merged cells.
            source = archive.read(sheet._worksheet_path)
            merged = [range_boundaries(area.decode()) for area in re.findall(rb'mergeCell ref="([A-Z\d:]+)"', source)]
            twins = twin.iter_rows() if re.search(rb"<(\w+:)?f[ >]", source) else repeat(())
            del source
            rows = (_xlsx_row(*pair, stale) for pair in zip(sheet.iter_rows(), twins, strict=False))
            yield sheet.title, _unmerged(rows, [(top - 1, bottom, left - 1) for left, top, _, bottom in merged])


def _xlsx_row(cells: Any, twins: Any, stale: bool) -> list[Cell]:
    row = [_shown(cell.value, cell.number_format or "") for cell in cells]
    for index, (cell, twin) in enumerate(zip(cells, twins, strict=False)):
        if twin.data_type == "f" and cell.data_type == "n" and (cell.value is None or (stale and cell.value == 0)):
            row[index] = UNCALCULATED
    return row


def _xls(path: Path) -> Iterator[Sheet]:
    book = xlrd.open_workbook(path, formatting_info=True)

    def shown(cell: Any) -> Cell:
        match cell.ctype:
            case xlrd.XL_CELL_DATE:
                moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
                return _shown(moment.time() if cell.value < 1 else moment, "")
            case xlrd.XL_CELL_ERROR:
                return str(xlrd.error_text_from_code[cell.value])
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
        whole = isinstance(cell.value, float) and cell.value.is_integer()
        layout = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _shown(int(cell.value) if whole else cell.value, layout.format_str or "" if layout else "")

    for sheet in book.sheets():
        rows = (list(map(shown, row)) for row in sheet.get_rows())
        yield sheet.name, _unmerged(rows, [(top, bottom, left) for top, bottom, left, _ in sheet.merged_cells])


def _shown(value: Cell | time | timedelta | None, layout: str) -> Cell:
    if value is None or isinstance(value, time | timedelta):
        return "" if value is None else str(value)
    if isinstance(value, str | bool | datetime):
        return value
    if "%" in layout and "%" in re.sub(r'"[^"]*"|\\.', "", layout):
        return Percent(f"{value * 100:.15g}")
    if isinstance(value, int) and re.fullmatch("00+", layout):
        return str(value).zfill(len(layout))
    return value


def _unmerged(rows: Iterable[list[Cell]], merged: list[tuple[int, int, int]]) -> Iterator[list[Cell]]:
    """A label that spans rows belongs to each. A number does not, or it would be counted again."""
    starts: dict[int, list[tuple[int, int]]] = {}
    for top, bottom, column in merged:
        starts.setdefault(top, []).append((bottom, column))
    spans: list[tuple[int, int, Cell]] = []
    for index, row in enumerate(rows):
        spans = [span for span in spans if index < span[0]]
        if any(cell != "" for cell in row):
            for _, column, label in spans:
                row += [""] * (column + 1 - len(row))
                row[column] = label
        for bottom, column in starts.get(index, ()):
            if column < len(row) and (isinstance(row[column], str | datetime) or is_year(row[column])):
                spans.append((bottom, column, row[column]))
        yield row
