# mypy: disable-error-code="import-not-found,import-untyped"
"""Finding a PDF page's pictures: embedded images, and groups of drawn shapes that are no table, box or ornament."""

import ctypes
import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw
from scipy import ndimage

from core.inspection.readers.contents import is_decoration
from core.inspection.readers.pdf_runs import Box, Run
from core.inspection.readers.pictures import MAX_PIXELS
from core.inspection.readers.plots import LONGER_SIDE, problem_of
from core.inspection.readers.prose import CAPTION

MAX_OBJECTS = 20_000
"""Of one page."""
_NEAR = 4
"""Shapes within about twice as many points belong together."""
_LABEL_REACH = 22
_SCALE_REACH = 70
_PROSE = 70
"""A line of more characters is no label."""
_NUMBER = re.compile(r"[-−+$€£]?\d[\d.,]*\s?[%kKMB]?")


@dataclass(frozen=True)
class _Piece:
    box: Box
    identity: bytes
    image: Any = None
    bent: bool = False
    """It has a curve or a slant."""
    fill: tuple[int, ...] = ()


@dataclass
class Figure:
    box: Box
    identity: bytes
    labels: list[Run] = field(default_factory=list)
    image: Any = None

    def problem(self, page: Any) -> str | None:
        if self.image:
            width, height = self.image.get_px_size()
            return None if width * height > MAX_PIXELS else problem_of(self.image.get_bitmap(render=True).to_pil())
        left, bottom, right, top = page.get_bbox()
        box = self.box
        crop = [max(0, side) for side in (box.left - left, box.bottom - bottom, right - box.right, top - box.top)]
        page.set_rotation(0)
        scale = min(5, LONGER_SIDE / max(box.width, box.height))
        return problem_of(page.render(scale=scale, crop=crop, draw_annots=False).to_pil())


def figures_of(page: Any, runs: Sequence[Run]) -> list[Figure]:
    whole = Box(*page.get_bbox())
    pieces = [piece for piece in itertools.islice(_pieces(page), MAX_OBJECTS) if whole.holds(piece.box)]
    figures: list[Figure] = []
    drawn = [piece for piece in pieces if not piece.image and not _is_backdrop(piece, whole, runs)]
    for group in sorted(_groups(drawn, whole), key=len, reverse=True):
        box = reduce(Box.joined, (piece.box for piece in group))
        if is_decoration("", (box.width, box.height)) or any(figure.box.holds(box) for figure in figures):
            continue
        group = [piece for piece in pieces if box.holds(piece.box) and piece.box.width <= box.width + 1]
        labels = _labels(box, runs)
        if _is_chart(box, group, labels, runs):
            box = reduce(Box.joined, (label.box for label in labels), box).grown(3)
            labels += [run for run in runs if box.grown(_SCALE_REACH).holds(run.box) and _is_stray_label(run, runs)]
            figures.append(Figure(box, b"".join(piece.identity for piece in group), labels))
    for piece in pieces:
        if piece.image and not any(figure.box.holds(piece.box) for figure in figures):
            # An image with text on it is a backdrop, or a scan with its transcript.
            written = any(piece.box.holds(run.box) for run in runs)
            if not written and not is_decoration("", (piece.box.width, piece.box.height)):
                figures.append(Figure(piece.box, piece.identity, image=piece.image))
    return sorted(figures, key=lambda figure: -figure.box.top)


def _pieces(page: Any, form: Any = None, matrix: Any = None, depth: int = 0) -> Iterator[_Piece]:
    matrix = matrix or pdfium.PdfMatrix()
    for found in page.get_objects(max_depth=1, form=form):
        if found.type == raw.FPDF_PAGEOBJ_FORM and depth < 10:
            yield from _pieces(page, found, found.get_matrix().multiply(matrix), depth + 1)
        elif found.type == raw.FPDF_PAGEOBJ_IMAGE:
            yield _Piece(
                Box(*matrix.on_rect(*found.get_bounds())), hashlib.sha256(found.get_data()).digest(), image=found
            )
        elif found.type == raw.FPDF_PAGEOBJ_PATH:
            yield _path(found, Box(*matrix.on_rect(*found.get_bounds())))


def _path(path: Any, box: Box) -> _Piece:
    x, y = ctypes.c_float(), ctypes.c_float()
    points, bent = [(0.0, 0.0)], False
    for at in range(min(raw.FPDFPath_CountSegments(path), 50)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if (kind := raw.FPDFPathSegment_GetType(segment)) != raw.FPDF_SEGMENT_MOVETO:
            bent |= kind == raw.FPDF_SEGMENT_BEZIERTO
            bent |= min(abs(x.value - points[-1][0]), abs(y.value - points[-1][1])) > 0.01
        points.append((x.value, y.value))
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    colour = [ctypes.c_uint() for _ in range(4)]
    raw.FPDFPageObj_GetFillColor(path, *colour)
    fill = tuple(channel.value for channel in colour[:3]) if filled.value else ()
    return _Piece(box, repr((points, fill)).encode(), bent=bent, fill=fill)


def _is_backdrop(piece: _Piece, whole: Box, runs: Sequence[Run]) -> bool:
    """The page's own colour or border, or a panel behind prose."""
    if piece.box.width < 100 or piece.box.height < 20:
        return False
    everywhere = piece.box.width > 0.95 * whole.width and piece.box.height > 0.95 * whole.height
    return everywhere or any(_is_text(run) and piece.box.holds(run.box) for run in runs)


def _is_text(run: Run) -> bool:
    """Whether it is plainly the document's own, not a label."""
    if run.tag:
        return run.tag.role not in ("figure", "loose")
    return len(run.text) > _PROSE or bool(CAPTION.match(run.text))


def _groups(pieces: list[_Piece], whole: Box) -> list[list[_Piece]]:
    cell = max(_NEAR, whole.width / 500, whole.height / 500)
    grid = np.zeros((int(whole.height / cell) + 2, int(whole.width / cell) + 2), bool)
    windows = []
    for piece in pieces:
        left, bottom, right, top = (
            max(0, int((side - corner) / cell))
            for side, corner in zip(piece.box.grown(_NEAR), whole[:2] * 2, strict=True)
        )
        grid[bottom : top + 1, left : right + 1] = True
        windows.append((bottom, left))
    numbers, count = ndimage.label(grid)
    groups: list[list[_Piece]] = [[] for _ in range(count)]
    for piece, window in zip(pieces, windows, strict=True):
        groups[numbers[window] - 1].append(piece)
    return groups


def _labels(box: Box, runs: Sequence[Run]) -> list[Run]:
    """The text within the drawing, the scales beside it, and the titles beside those."""
    free = [run for run in runs if not _is_text(run)]
    labels: list[Run] = []
    for reach in (0, _LABEL_REACH, _LABEL_REACH / 2, _LABEL_REACH / 2):
        near = reduce(Box.joined, (label.box for label in labels), box).grown(reach)
        labels = [run for run in free if _overlap(near, run.box) and (box.holds(run.box) or _is_label(run, runs, box))]
    return labels


def _is_label(run: Run, runs: Sequence[Run], box: Box) -> bool:
    """For text outside the drawing, where a short line may as well be a heading or the end of a paragraph."""
    if run.tag or _NUMBER.fullmatch(run.text.strip()):
        return True
    margins = (other.box.left for other in runs if _is_text(other))
    centred = abs(run.box.left + run.box.right - box.left - box.right) < 10
    beside = box.bottom <= run.baseline <= box.top
    short = len(run.text) <= 40 and not run.bold and not run.text.rstrip().endswith(".")
    return (centred or beside or short) and (beside or all(abs(run.box.left - left) > 2 for left in margins))


def _is_stray_label(run: Run, runs: Sequence[Run]) -> bool:
    """For text further off, such as a legend or the numbers of a colour bar."""
    if run.tag:
        return run.tag.role == "figure"
    alone = sum(abs(other.baseline - run.baseline) < 1 and other.box.left < run.box.left for other in runs) == 0
    return run.turned or (alone and bool(_NUMBER.fullmatch(run.text.strip())))


def _overlap(one: Box, other: Box) -> bool:
    return one.left < other.right and other.left < one.right and one.bottom < other.top and other.bottom < one.top


def _is_chart(box: Box, group: list[_Piece], labels: list[Run], runs: Sequence[Run]) -> bool:
    inside = [run for run in runs if box.holds(run.box)]
    if sum(map(_is_text, inside)) > len(inside) / 3 or sum(len(run.text) > _PROSE for run in inside) > 1:
        return False
    # Lettering may be drawn as shapes.
    glyphs = sum(piece.bent and 2 < piece.box.height < 14 and piece.box.width < 14 for piece in group)
    if len(labels) < 2 and glyphs < 8:
        return False
    wordless = [
        piece
        for piece in group
        if min(piece.box.width, piece.box.height) > 3 and not any(piece.box.holds(run.box) for run in inside)
    ]
    bars = {(round(piece.box.width), round(piece.box.height)) for piece in wordless if piece.fill}
    ticks = sum(1.5 < max(piece.box.width, piece.box.height) < 7 and not piece.fill for piece in group)
    outside = sum(bool(_NUMBER.fullmatch(run.text.strip())) and not box.holds(run.box) for run in labels)
    return (
        sum(piece.bent for piece in wordless) > 0
        or sum(piece.bent and piece.box.height > 30 for piece in group) > 2
        or len({piece.fill for piece in group}) > 6
        or (len(bars) > 1 and not _is_table(inside))
        or ticks > 3
        or outside > 2
        or _has_scale(labels)
    )


def _is_table(runs: list[Run]) -> bool:
    baselines = [round(run.baseline) for run in runs]
    return len({line for line in baselines if baselines.count(line) > 1}) > len(set(baselines)) * 0.7 > 1


def _in_row(other: Run, run: Run) -> bool:
    return not other.turned and other is not run and abs(other.baseline - run.baseline) < 0.7 * run.size


def _has_scale(labels: list[Run]) -> bool:
    """Whether numbers rise up a column in even steps, with nothing beside them as there would be in a table."""
    columns: dict[int, list[Run]] = {}
    for run in sorted(labels[:500], key=lambda run: run.baseline):
        alone = not any(_in_row(other, run) for other in labels)
        if alone and _NUMBER.fullmatch(run.text.strip()):
            columns.setdefault(round(run.box.right / 3), []).append(run)
    steps = ([high.baseline - low.baseline for low, high in itertools.pairwise(column)] for column in columns.values())
    return any(len(step) > 2 and max(step) - min(step) < 1.5 for step in steps)
