# mypy: disable-error-code="import-not-found,import-untyped"
"""Titles, legends and tick labels that fit, however long or many they are."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from skills.kit.charts import save, style
from skills.kit.fonts import width
from skills.kit.outputs import output_path

ACROSS = 76
"""About how many characters of tick labels fit side by side."""
_MAGNITUDES = ((1e12, "T"), (1e9, "B"), (1e6, "M"))


def new_axes(height: float = 4.5) -> Axes:
    style()
    return plt.subplots(figsize=(8, max(height, 3)))[1]


def finish(axes: Axes, path: str | Path, title: str, xlabel: str, ylabel: str) -> Path:
    axes.figure.suptitle(wrapped(title, 62, 3), fontsize=13, fontweight="bold")
    axes.set(xlabel=wrapped(xlabel, 70), ylabel=wrapped(ylabel, int(axes.figure.get_figheight() * 9)))
    saved = save(axes.figure, output_path(path))
    print(f"Saved {saved}")
    return saved


def legend(axes: Axes, marks: Sequence[Any], labels: Sequence[str], title: str | None) -> None:
    if len(labels) > 1 or title:
        texts = [wrapped(label, 22) for label in labels]
        place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "alignment": "left"}
        axes.legend(marks, texts, title=title and wrapped(heading(title), 22), **place)


def heading(name: object) -> str:
    """A column's name, for a reader."""
    words = str(name).replace("_", " ")
    return words[:1].upper() + words[1:] if words.islower() else words


def wrapped(text: str, limit: int, most: int = 2) -> str:
    """textwrap takes CJK letters to be as narrow as others."""
    lines: list[str] = []
    rest = " ".join(str(text).split())
    while width(rest) > limit:
        end = next(at for at in range(len(rest) + 1) if width(rest[: at + 1]) > limit) or 1
        if len(lines) == most - 1:
            rest = rest[: end - 1].rstrip() + "…"
            break
        space = rest.rfind(" ", 1, end + 1)
        end = space if space > 0 else end
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return "\n".join([*lines, rest])


def fit_across(labels: Sequence[str], room: int = ACROSS) -> bool:
    each = room // len(labels) - 1
    return all(width(label) <= 2 * each - 4 or width(label) <= each for label in labels) and all(
        width(word) <= each for label in labels for word in label.split()
    )


def label_across(axes: Axes, labels: Sequence[str], room: int = ACROSS, offset: float = 0) -> None:
    """Every label if all fit, and else every so many, which suits an ordered axis."""
    if fit_across(labels, room):
        step, texts = 1, [wrapped(label, room // len(labels) - 1, 3) for label in labels]
    else:
        texts = [wrapped(label, 14) for label in labels]
        step = math.ceil(len(labels) * (max(width(line) for text in texts for line in text.split("\n")) + 2) / room)
    axes.set_xticks([at + offset for at in range(0, len(labels), step)], texts[::step])


def label_down(axes: Axes, labels: Sequence[str], offset: float = 0) -> None:
    axes.set_yticks([at + offset for at in range(len(labels))], [wrapped(label, 32) for label in labels])


def height_for(labels: Sequence[str], least: float = 0.28) -> float:
    return 1.4 + len(labels) * max(least, 0.42 if max(map(width, labels)) > 32 else 0)


def short(value: float, largest: float, digits: int | None = None) -> str:
    """In the unit that suits the largest value beside it. Without `digits` it is not rounded."""
    size, suffix = next(((size, suffix) for size, suffix in _MAGNITUDES if largest >= size), (1, ""))
    if digits is None:
        return f"{round(value / size, 12) + 0:,.10g}{suffix if value else ''}"
    if suffix and abs(value) < size:
        return short(value, abs(value), digits)
    scaled = value / size
    if scaled and abs(scaled) < 0.01:
        return f"{scaled:.2g}"
    decimals = max(0, digits - len(str(int(abs(scaled)))))
    return f"{round(scaled, decimals) + 0:,.10g}{suffix}"


def number_ticks(axis: Axis) -> None:
    low, high = axis.get_data_interval()
    if low >= 1800 and high <= 2100 and low == int(low) and high == int(high):
        axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
        axis.set_major_formatter("{x:.0f}")
    else:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: short(value, max(abs(low), abs(high)))))
