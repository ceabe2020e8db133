"""Tables as aligned monospace, and which of them a platform can show natively."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len

from adapters.markdown.tree import Block, Cell, Code, Table

WIDEST_COLUMN = 60
"""A longer cell runs over, so that it does not pad every other row."""
LONGEST_REPEATED_HEADER = 700
SEPARATOR = " | "

# Slack's limits. Telegram allows as many columns, and more rows.
NATIVE_ROWS = 100
NATIVE_COLUMNS = 20


def cell_text(cell: Cell) -> str:
    return "".join(span.written_out for span in cell)


def tabulated(rows: Sequence[Sequence[Cell]], alignments: Sequence[str], gap: bool) -> Table:
    """A table of rows of equal length, the first being the header."""
    widths = (max(cell_len(cell_text(cell)) for cell in column) for column in zip(*rows, strict=True))
    return Table(tuple(map(tuple, rows)), tuple(alignments), tuple(min(each, WIDEST_COLUMN) for each in widths), gap)


def monospace(table: Table) -> Code:
    """The header, a rule, and then one line for each row."""
    head, *body = (SEPARATOR.join(map(_padded, row, table.widths, table.alignments)).rstrip() for row in table.rows)
    header = f"{head}\n{'-+-'.join('-' * width for width in table.widths)}"
    repeated = f"{header}\n" if len(header.encode()) <= LONGEST_REPEATED_HEADER else ""
    return Code("\n".join([header, *body]), table.gap, header=repeated)


def _padded(cell: Cell, width: int, alignment: str) -> str:
    text = cell_text(cell)
    spare = max(width - cell_len(text), 0)
    before = {"right": spare, "center": spare // 2}.get(alignment, 0)
    return " " * before + text + " " * (spare - before)


def can_be_native(table: Table) -> bool:
    return len(table.rows) <= NATIVE_ROWS and len(table.widths) <= NATIVE_COLUMNS


def around_tables(blocks: Iterable[Block]) -> Iterator[Table | list[Block]]:
    """Each table, and each stretch of other blocks, in order."""
    for is_table, group in groupby(blocks, lambda block: isinstance(block, Table)):
        run = list(group)
        yield from [block for block in run if isinstance(block, Table)] if is_table else [run]
