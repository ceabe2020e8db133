"""What is too large to read in a chat: a little of it is shown, and all of it goes as a file."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from adapters.markdown.layout import plain
from adapters.markdown.parse import parse, parses_whole
from adapters.markdown.split import opening
from adapters.markdown.spreadsheet import as_csv
from adapters.markdown.tables import NATIVE_COLUMNS, SEPARATOR, WIDEST_COLUMN, cell_text, monospace, tabulated
from adapters.markdown.tree import BULLET, Block, Cell, Prose, Span, Table
from core.messages import Document

MOST_ROWS = 50
WIDEST_MONOSPACE = 100
"""A longer line wraps even on a desktop, and the columns are lost."""
WIDEST_NATIVE = 300
"""A native table wraps inside its cells, and scrolls."""
SHOWN_ROWS = 10
NARROWEST_COLUMN = 12
MOST_TABLE_FILES = 5

MOST_CHARACTERS = 16_000
OPENING_CHARACTERS = 1_200
OUTLINE_HEADINGS = 15
WIDEST_HEADING = 70
ANSWER_FILE = "answer.md"

_EFFORT = 10
"""An answer is parsed once, off the event loop, and a table's file needs every row."""


def abridge(markdown: str, widest_table: int) -> tuple[list[Block], list[Document]]:
    """What to show in the chat, and the files that hold whatever that leaves out."""
    blocks = parse(markdown, _EFFORT)
    huge = {index: block for index, block in enumerate(blocks) if _is_huge_table(block, widest_table)}
    # Where parsing stopped short, a table may lack rows, and so would its file.
    if not parses_whole(markdown, _EFFORT) or len(huge) > MOST_TABLE_FILES:
        return _summary(blocks), [_original(markdown)]
    shown: list[Block] = []
    files: dict[Prose, Document] = {}
    for index, block in enumerate(blocks):
        if index in huge and isinstance(block, Table):
            name = f"table-{len(files) + 1}.csv" if len(huge) > 1 else "table.csv"
            sample = _sample(block, widest_table)
            note = _naming(f"{_extent(sample, block)} The whole table is in ", name)
            shown += [sample, note]
            files[note] = Document(name, as_csv(block))
        else:
            shown.append(block)
    if not _is_huge_answer(shown):
        return shown, list(files.values())
    summary = _summary(shown)
    return summary, [*(file for note, file in files.items() if note in summary), _original(markdown)]


def _is_huge_table(block: Block, widest: int) -> bool:
    return isinstance(block, Table) and (
        len(block.rows) - 1 > MOST_ROWS or len(block.widths) > NATIVE_COLUMNS or _width(block) > widest
    )


def _width(table: Table) -> int:
    return max(map(cell_len, monospace(table).text.split("\n")))


def _sample(table: Table, widest: int) -> Table:
    """The first rows. If they are too wide, their cells are shortened, and then their last columns go."""
    columns = min(len(table.widths), NATIVE_COLUMNS)
    rows = [row[:columns] for row in table.rows[: SHOWN_ROWS + 1]]
    sample = tabulated(rows, table.alignments[:columns], table.gap)
    if _width(sample) <= widest:
        return sample
    cap = WIDEST_COLUMN
    while sum(min(width, cap) for width in sample.widths[:columns]) + len(SEPARATOR) * (columns - 1) > widest:
        cap, columns = (cap - 1, columns) if cap > NARROWEST_COLUMN else (cap, columns - 1)
    narrow = [[_shortened(cell, cap) for cell in row[:columns]] for row in rows]
    return tabulated(narrow, table.alignments[:columns], table.gap)


def _shortened(spans: Cell, width: int) -> Cell:
    if cell_len(cell_text(spans)) <= width:
        return spans
    text = "".join(span.text for span in spans)
    return (Span(text if cell_len(text) <= width else f"{set_cell_size(text, width - 1).rstrip()}…"),)


def _extent(sample: Table, table: Table) -> str:
    rows, columns = len(table.rows) - 1, len(table.widths)
    extent = f"Showing {len(sample.rows) - 1} of {rows:,} row{'s' * (rows != 1)}"
    if len(sample.widths) < columns:
        extent += f" and {len(sample.widths)} of {columns:,} columns"
    intact = all(row == whole[: len(row)] for row, whole in zip(sample.rows, table.rows, strict=False))
    return f"{extent}." if intact else f"{extent}, with long cells shortened."


def _is_huge_answer(blocks: Sequence[Block]) -> bool:
    """A table's padding is nothing to read, but it does fill messages."""
    tables = [block for block in blocks if isinstance(block, Table)]
    cells = sum(len(cell_text(cell)) for table in tables for row in table.rows for cell in row)
    prose = len(plain([block for block in blocks if not isinstance(block, Table)]))
    return prose + cells > MOST_CHARACTERS or len(plain(tables)) > 3 * MOST_CHARACTERS


def _summary(blocks: Sequence[Block]) -> list[Block]:
    note = _naming("This is only the opening. The whole answer is in ", ANSWER_FILE)
    size = OPENING_CHARACTERS
    # The size does not count the addresses of links.
    while len(plain(start := opening(blocks, size))) > 3 * OPENING_CHARACTERS and size > 1:
        size //= 2
    return [*start, *_outline(blocks), note]


def _outline(blocks: Sequence[Block]) -> list[Block]:
    """The headings of the two highest levels, not counting a title, or of only the highest if those are many."""
    headings = [block for block in blocks if isinstance(block, Prose) and block.heading]
    if len(headings) > 1 and headings[0] is blocks[0] and headings[0].heading < min(h.heading for h in headings[1:]):
        del headings[0]
    levels = sorted({block.heading for block in headings})[:2]
    listed = [block for block in headings if block.heading in levels]
    if len(listed) > OUTLINE_HEADINGS:
        listed = [block for block in listed if block.heading == levels[0]]
    items = [(_shortened(block.spans, WIDEST_HEADING), levels.index(block.heading) + 1) for block in listed]
    if len(items) > OUTLINE_HEADINGS:
        items[OUTLINE_HEADINGS:] = [((Span(f"… and {len(items) - OUTLINE_HEADINGS:,} more"),), 1)]
    lines = [Prose(spans, gap=False, depth=depth, marker=BULLET) for spans, depth in items]
    return [Prose((Span("Outline"),), heading=4), *lines] if lines else []


def _naming(words: str, name: str) -> Prose:
    """The name is code, or Telegram would take answer.md for a web site."""
    return Prose((Span(words), Span(name, code=True), Span(".")))


def _original(markdown: str) -> Document:
    return Document(ANSWER_FILE, markdown.encode(errors="replace"))
