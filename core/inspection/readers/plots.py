# mypy: disable-error-code="import-not-found,import-untyped"
"""Telling from its pixels whether a picture is a chart, and whether that shows any data.

What an empty chart has is taken away: backgrounds, long straight lines (frame and grid), lettering and a legend's keys.
Whatever remains is data. A photograph has no flat background, and a logo has no small lettering, so neither is a chart.

It looks and does not understand. So a labelled diagram, a screenshot or a logo with small print counts as a chart, as
do empty polar or 3D axes, and empty axes with a colour bar, an arrow or a coloured reference line. One level grey line,
or a few grey crosses in a row, pass for part of the frame, and such a chart is called empty.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from core.inspection.readers.contents import NO_DATA

LONGER_SIDE = 1200
_CONTRAST = 24
"""How far, of 255, ink differs from a background in some channel."""
_COLOURED = 50
"""How far apart the channels of a colour are, if it is no grey."""
_MAX_SHAPES = 3000
_TOUCHING = np.ones((3, 3), bool)
_Frame = tuple[int, int, int, int]


@dataclass(frozen=True)
class _Shape:
    left: int
    top: int
    width: int
    height: int
    solid: bool
    coloured: bool

    @property
    def longer(self) -> int:
        return max(self.width, self.height)

    @property
    def shorter(self) -> int:
        return min(self.width, self.height)

    @property
    def middle(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


def problem_of(picture: Any) -> str | None:
    """Empty for a chart with data, and None for what is no chart."""
    pixels = _flattened(picture)
    if not (backgrounds := _backgrounds(pixels)):
        return None
    contrast = reduce(np.minimum, (_distance(pixels, colour) for colour in backgrounds))
    ink = contrast > _CONTRAST
    if ink.sum() < 20:
        return "it is blank"
    # A tinted theme's greys have its tint.
    coloured = np.zeros_like(ink)
    coloured[ink] = np.minimum(_spread(pixels[ink]), _spread(pixels[ink] - backgrounds[0])) > _COLOURED
    size = float(np.sqrt(ink.size))
    thick = _opened(ink, (round(max(5, size / 110)),) * 2)
    rules = _rules(ink & ~thick, size)
    shapes = _shapes(ink & ~(rules & ~coloured), contrast, coloured)
    letters = [shape for shape in shapes if not shape.solid and 4 <= shape.longer <= size / 14]
    if len(letters) < 3 and not rules.any():
        return None
    if len(shapes) > _MAX_SHAPES:
        return ""
    letter = float(np.median([shape.longer for shape in letters])) if letters else size / 60
    frame = _frame(ink & ~thick, size)
    if any(_is_body(shape, letter) for shape in shapes) or _has_marks(_within(frame, shapes), letters, letter):
        return ""
    # A table has its lettering within its lines, and a formula or a name fills its picture.
    if frame and len(_within(frame, letters)) > max(15, len(letters) * 0.85):
        return None
    if not rules.any() and ink.mean() > 0.03:
        return None
    return "" if _has_steps(ink & ~thick, size) or _has_dashes(ink & ~rules, size) else NO_DATA


def _flattened(picture: Any) -> Any:
    picture = picture.convert("RGBA")
    picture.thumbnail((LONGER_SIDE, LONGER_SIDE), Image.Resampling.BOX)
    pixels = np.asarray(picture)[::2, ::2]
    seen = pixels[pixels[..., 3] > 128][:, :3]
    # White lettering on nothing was made for a dark page.
    for_dark = 0 < len(seen) < pixels[..., 3].size / 2 and seen.min(axis=1).max() > 240 and seen.max(axis=1).min() > 90
    page = Image.new("RGBA", picture.size, "black" if for_dark else "white")
    return np.asarray(Image.alpha_composite(page, picture).convert("RGB"), np.int16)


def _backgrounds(pixels: Any) -> list[Any]:
    """The colour around the chart, then that of the axes if it differs. A photograph has none."""
    sample = pixels[::3, ::3]
    edge = np.concatenate([sample[1], sample[-2], sample[:, 1], sample[:, -2]])
    outer = np.median(edge, axis=0).astype(np.int16)
    if (_distance(edge, outer) <= 4).mean() < 0.5:
        return []
    rest = sample[_distance(sample, outer) > 4]
    if len(rest) < sample.size / 3 / 5:
        return [outer]
    inner = np.median(rest, axis=0).astype(np.int16)
    widespread = (_distance(rest, inner) <= 4).mean() > 0.6
    if not widespread or np.abs(inner - outer).max() > 70:
        return [outer]
    # Pale bars are not a face: they end at different heights.
    face = _opened(_distance(sample, inner) <= 4, (3, 3))
    starts = [side.argmax(axis=0)[side.any(axis=0)] for side in (face, face.T[::-1])]
    level = face.any() and all(np.ptp(np.percentile(start, [15, 85])) < 3 for start in starts)
    return [outer, inner] if level else [outer]


def _distance(pixels: Any, colour: Any) -> Any:
    # Channel by channel is several times as fast as along the last axis.
    return reduce(np.maximum, (np.abs(pixels[..., channel] - colour[channel]) for channel in range(3)))


def _spread(colours: Any) -> Any:
    return reduce(np.maximum, colours.T) - reduce(np.minimum, colours.T)


def _opened(mask: Any, window: tuple[int, ...]) -> Any:
    """The parts of the mask that the window fits into."""
    odd = [side | 1 for side in window]
    return ndimage.maximum_filter(ndimage.minimum_filter(mask, odd, mode="constant"), odd)


def _rules(thin: Any, size: float) -> Any:
    """Level and upright lines, whole or dashed."""
    found = _opened(thin, (1, round(size / 14))) | _opened(thin, (round(size / 14), 1))
    gap, length = round(size / 70) | 1, round(size / 5)
    for axis in (0, 1):
        joined = ndimage.minimum_filter1d(ndimage.maximum_filter1d(thin, gap, axis), gap, axis)
        long = _opened(joined, (1, length) if axis else (length, 1))
        # A line of words joins up too, but into a band.
        band = round(max(5, size / 150))
        bands = ndimage.maximum_filter(_opened(joined, (band, gap * 2) if axis else (gap * 2, band)), 3)
        found |= long & thin & ~bands
    return found


def _shapes(ink: Any, contrast: Any, coloured: Any) -> list[_Shape]:
    labels, _ = ndimage.label(ink, _TOUCHING)
    shapes = []
    for number, box in enumerate(ndimage.find_objects(labels)[: _MAX_SHAPES * 10], 1):
        own = labels[box] == number
        if (area := own.sum()) < 4:
            continue
        height, width = own.shape
        strength = contrast[box] * own
        core = strength[height // 3 : height - height // 3, width // 3 : width - width // 3]
        # Small letters blur into blobs, but not into even ones.
        even = core.min() > 0.75 * core.max() and (strength > core.min() * 0.6).mean() > 0.45
        vivid = coloured[box][own].sum() > area * 0.3
        shapes.append(_Shape(box[1].start, box[0].start, width, height, bool(even), bool(vivid)))
    return shapes


def _is_body(shape: _Shape, letter: float) -> bool:
    """Whether it is a bar, a slice or a curve, rather than letters that touch or a bit of a rule."""
    if shape.longer <= 5 * letter:
        return shape.shorter > 3.5 * letter
    return shape.shorter > (0.5 if shape.solid else 2.5) * letter or (shape.coloured and shape.shorter < letter)


def _frame(thin: Any, size: float) -> _Frame | None:
    """What the long, unbroken lines span."""
    lines = _opened(thin, (1, round(size / 5))) | _opened(thin, (round(size / 5), 1))
    rows, columns = np.flatnonzero(lines.any(axis=1)), np.flatnonzero(lines.any(axis=0))
    if not lines.any() or np.ptp(rows) < thin.shape[0] / 3 or np.ptp(columns) < thin.shape[1] / 3:
        return None
    edge = round(size / 120)
    return columns[0] - edge, rows[0] - edge, columns[-1] + edge, rows[-1] + edge


def _within(frame: _Frame | None, shapes: list[_Shape]) -> list[_Shape]:
    left, top, right, bottom = frame or (0, 0, LONGER_SIDE, LONGER_SIDE)
    return [shape for shape in shapes if left <= shape.middle[0] <= right and top <= shape.middle[1] <= bottom]


def _has_marks(shapes: list[_Shape], letters: list[_Shape], letter: float) -> bool:
    boxes = np.array([(s.left, s.top, s.left + s.width, s.top + s.height) for s in letters]).reshape(-1, 4)
    grey = np.array([not shape.coloured for shape in letters], bool)
    marks, dots, crosses = [], [], []
    for shape in shapes:
        if shape.longer < 0.3 * letter or (not shape.coloured and shape.shorter < 0.45 * letter):
            continue
        after, before = boxes[:, 0] - shape.left - shape.width, shape.left - boxes[:, 2]
        apart = np.maximum(boxes[:, 1] - shape.top - shape.height, shape.top - boxes[:, 3])
        # The stem of an l may have only other stems next to it. A round dot before a word is no part of it.
        reach = shape.height if shape.height > 2.5 * shape.width else 0.55 * letter
        dot = shape.solid and shape.longer < 1.3 * shape.shorter and shape.shorter > 0.6 * letter
        beside = (np.maximum(np.maximum(after, before), apart) < reach) & ~(dot & (after > 0))
        alike = grey != shape.coloured
        if (beside & alike).sum() > (shape in letters) and (shape.longer < 2.2 * letter or not shape.solid):
            continue
        leads = (after > 0) & (after < max(2.6 * letter, 4.8 * letter - shape.width) - letter * (not shape.coloured))
        if (leads & (apart < 0) & grey).any() and shape.height < 2 * letter:
            # It has the place of a legend's key, but so has a labelled point.
            dots += [shape] * (shape.solid and shape.width < 1.5 * shape.height)
        elif shape.solid or (shape.coloured and shape.longer > 2.5 * letter):
            marks.append(shape)
        else:
            crosses.append(shape)
    strays = [cross for cross in crosses if not any(_in_line(cross, other, letter, 1000) for other in crosses)]
    points = [dot for dot in dots if not any(_in_line(dot, other, letter, 3.5) for other in dots)]
    return bool(marks) or len({dot.left for dot in points} | {-dot.top for dot in points}) > 2 or _enough(strays)


def _enough(strays: list[_Shape]) -> bool:
    return sum(2 if stray.coloured else 1 for stray in strays) >= 4


def _in_line(one: _Shape, other: _Shape, letter: float, reach: float) -> bool:
    """In one row, or in one column within so many letters, as the keys of a legend and the digits of a scale are."""
    across, down = (abs(a - b) for a, b in zip(one.middle, other.middle, strict=True))
    return one is not other and (down < letter / 4 or (across < letter / 4 and down < reach * letter))


def _has_steps(thin: Any, size: float) -> bool:
    """Whether short level lines lie at many places, as in a grey step plot or box plot. A legend's lie in a column."""
    boxes = ndimage.find_objects(ndimage.label(_opened(thin, (1, round(size / 35))))[0])
    short = [
        (rows.start // 4, columns.start // 4) for rows, columns in boxes if columns.stop - columns.start < size / 5
    ]
    return min(len({top for top, _ in short}), len({left for _, left in short})) > 4


def _has_dashes(ink: Any, size: float) -> bool:
    """Whether small pieces join up into a long curve."""
    labels, _ = ndimage.label(ndimage.maximum_filter(ink, round(size / 90) | 1))
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        own = labels[box] == number
        if max(own.shape) > size / 3 and min(own.shape) > size / 8 and own.mean() < 0.2:
            return True
    return False
