# mypy: disable-error-code="import-not-found,import-untyped"
"""Excel workbooks. Each sheet is a section."""

import itertools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from defusedxml.ElementTree import fromstring
from openpyxl import load_workbook
from openpyxl.utils.cell import range_to_tuple

from core.inspection.readers.contents import Contents, Unreadable, counted
from core.inspection.readers.office import add_chart, require_package

MAX_ROWS = 5000
"""Of each sheet, so that a long one leaves room for the others."""
MAX_COLUMNS = 200


def read(path: Path, contents: Contents) -> str:
    require_package(path, "xl", "an Excel workbook")
    with path.open("rb") as file, zipfile.ZipFile(path) as package:
        written = load_workbook(file, read_only=True)
        computed = load_workbook(file, read_only=True, data_only=True)
        filled = [_add_sheet(contents, sheet, computed[sheet.title]) for sheet in written.worksheets]
        _add_parts(contents, package, written)
    if not any(filled):
        raise Unreadable("its sheets are empty")
    return f"Excel workbook, {counted(len(filled), 'sheet')}"


def _add_sheet(contents: Contents, written: Any, computed: Any) -> bool:
    """A formula that no program has computed yet stands for its value."""
    contents.heading(written.title, 1)
    filled = False
    for sheet in (written, computed):
        sheet.reset_dimensions()
    for number, (formulas, values) in enumerate(zip(written.values, computed.values, strict=True)):
        if number >= MAX_ROWS or contents.full():
            contents.cut = True
            return True
        pairs = zip(formulas[:MAX_COLUMNS], values, strict=False)
        cells = [_shown(formula if value is None else value) for formula, value in pairs]
        contents.cut |= len(formulas) > MAX_COLUMNS
        contents.row(cells)
        filled |= any(cells)
    return filled


def _shown(value: object) -> str:
    return (
        "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
    )


def _add_parts(contents: Contents, package: zipfile.ZipFile, book: Any) -> None:
    def cells(reference: str) -> Iterator[object]:
        try:
            name, (left, top, right, bottom) = range_to_tuple(reference)
        except ValueError:
            # A defined name or several ranges, which we cannot follow, get the benefit of the doubt.
            yield 1
            return
        if (name := name.replace("''", "'")) in book:
            rows = book[name].iter_rows(top, bottom, left, right, values_only=True)
            for value in itertools.chain.from_iterable(itertools.islice(rows, MAX_ROWS)):
                yield 1 if isinstance(value, str) and value.startswith("=") else value

    charts, pictures = itertools.count(1), itertools.count(1)
    for name in sorted(package.namelist(), key=lambda name: (len(name), name)):
        if name.startswith("xl/charts/chart") and name.endswith(".xml"):
            add_chart(contents, f"chart {next(charts)}", package.read(name), cells)
        elif name.startswith("xl/media/") and not name.endswith((".emf", ".wmf", "/")):
            contents.picture(f"picture {next(pictures)}", package.read(name))
        elif name.startswith("xl/worksheets/_rels/") and name.endswith(".rels"):
            for relation in fromstring(package.read(name)):
                if relation.get("Type", "").endswith("/hyperlink"):
                    contents.link(relation.get("Target", ""))
