"""A table as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
import re

from adapters.markdown.tables import cell_text
from adapters.markdown.tree import Table

_HARMLESS = re.compile(r"[+-]|[+-][$€£¥]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?(?: ?[%€])?")
# Where lists are separated by semicolons, Excel starts a new cell after each one, whatever the file meant.
_FORMULA = re.compile(r'(?:^|(?<=;))(?="*[=+\-@＝＋－＠])')


def as_csv(table: Table) -> bytes:
    """Without the byte order mark, Excel would read it in a local code page."""
    file = io.StringIO()
    csv.writer(file).writerows([inert(cell_text(cell).strip()) for cell in row] for row in table.rows)
    return file.getvalue().encode("utf-8-sig")


def inert(text: str) -> str:
    return text if _HARMLESS.fullmatch(text) else _FORMULA.sub("'", text)
