"""Fits a table: its columns' widths, its rows' heights, and where it breaks."""

import re
from dataclasses import dataclass, replace

from skills.kit.slides import DeckError, measure
from skills.kit.slides.content import Table, Text

SIZES = (18, 16, 14, 12)
SIDE_MARGIN, TOP_MARGIN = 8, 6

_LONG_TABLE_SIZE = 14
_MOST_AIR = 12
_NUMBER = re.compile(r"[-+−(]?[$€£¥]?[-−]?\d[\d.,\s]*(%|pp|pts?|[kKMBx]|bn)?\)?|[-–—]?")


@dataclass(frozen=True)
class Grid:
    rows: tuple[Text, ...]
    size: int
    widths: tuple[float, ...]
    heights: tuple[float, ...]
    numeric: tuple[bool, ...]

    @property
    def height(self) -> float:
        return sum(self.heights)


def whole(table: Table, width: float, height: float, smallest: int = SIZES[-1]) -> Grid | None:
    grids = (_grid(table, size, width) for size in SIZES if size >= smallest)
    grid = next((grid for grid in grids if grid and grid.height <= height), None)
    if not grid:
        return None
    air = min(_MOST_AIR, (height - grid.height) // len(grid.rows))
    return replace(grid, heights=tuple(each + air for each in grid.heights))


def split(table: Table, width: float, height: float) -> list[Grid]:
    """In as few parts as are easy to read, each with the header."""
    if grid := whole(table, width, height, _LONG_TABLE_SIZE):
        return [grid]
    grid = _grid(table, _LONG_TABLE_SIZE, width) or _grid(table, SIZES[-1], width)
    if not grid:
        raise DeckError(f"the table's {len(table.rows[0])} columns are too wide for a slide. Drop or shorten some")
    for at in range(1, len(grid.rows)):
        if grid.heights[0] + grid.heights[at] > height:
            raise DeckError(f"row {at} of the table is taller than a slide. Shorten its cells")
    parts = _parts(grid, height)
    while height > 0 and len(evener := _parts(grid, height := height - 10)) == len(parts):
        parts = evener
    return [
        replace(grid, rows=tuple(grid.rows[at] for at in part), heights=tuple(grid.heights[at] for at in part))
        for part in parts
    ]


def _parts(grid: Grid, height: float) -> list[list[int]]:
    parts = [[0]]
    for at in range(1, len(grid.rows)):
        if len(parts[-1]) > 1 and sum(grid.heights[each] for each in (*parts[-1], at)) > height:
            parts.append([0])
        parts[-1].append(at)
    return parts


def _grid(table: Table, size: int, width: float) -> Grid | None:
    header = tuple(replace(cell, runs=tuple(replace(run, bold=True) for run in cell.runs)) for cell in table.rows[0])
    rows = (header, *table.rows[1:])
    columns = list(zip(*rows, strict=True))
    padding = 2 * SIDE_MARGIN + 4
    # Only a word as long as an address is broken.
    least = [min(max(measure.widest_word(cell, size) for cell in each), 220) + padding for each in columns]
    most = [max(measure.line_width(cell, size) for cell in each) + padding for each in columns]
    if sum(least) > width:
        return None
    unwrapped = [high if high < width / len(most) * 0.6 else low for low, high in zip(least, most, strict=True)]
    least = unwrapped if sum(unwrapped) < width * 0.8 else least
    if sum(most) <= width:
        widths = [each + (width - sum(most)) / len(most) for each in most]
    else:
        wanted = [min(high, width) - low for low, high in zip(least, most, strict=True)]
        widths = [low + (width - sum(least)) * more / sum(wanted) for low, more in zip(least, wanted, strict=True)]
    heights = tuple(
        max(measure.height([cell], size, room - 2 * SIDE_MARGIN) for cell, room in zip(row, widths, strict=True))
        + 2 * TOP_MARGIN
        for row in rows
    )
    numeric = [at > 0 and all(_NUMBER.fullmatch(cell.text) for cell in each[1:]) for at, each in enumerate(columns)]
    return Grid(rows, size, tuple(widths), heights, tuple(numeric))
