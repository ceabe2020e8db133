# mypy: disable-error-code="import-not-found,import-untyped"
"""One look for every chart, and saving that refuses a chart which is empty or unlabelled."""

import logging
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle, Wedge
from matplotlib.ticker import LogFormatterMathtext

from skills.kit.fonts import CJK_FAMILY, cjk_font

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#F0E442")
"""Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for black."""
INK = "#222222"


class ChartError(ValueError):
    """The message says what to change."""


def use_fonts() -> None:
    """Let CJK text show, with no other change to matplotlib's look."""
    if CJK_FAMILY not in font_manager.get_font_names():
        font_manager.fontManager.addfont(cjk_font())
    # It would remark, for each title, that the CJK font has no bold.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    plt.rcParams["font.family"] = ["DejaVu Sans", CJK_FAMILY]


def style() -> None:
    """Call this before making a figure."""
    # It takes a second to import, which those who want only the fonts are spared.
    import seaborn as sns

    settings = {
        "text.parse_math": False,
        "text.color": INK,
        "figure.figsize": (8, 4.5),
        "figure.constrained_layout.use": True,
        "savefig.dpi": 200,
        "svg.hashsalt": "chart",
        "axes.titlesize": 13,
        "axes.titleweight": "bold",
        "axes.titlepad": 12,
        "axes.labelsize": 11,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 12),
        "grid.color": "#E6E6E6",
        "xtick.labelsize": 10,
        "ytick.labelsize": 10,
        "legend.fontsize": 10,
        "legend.title_fontsize": 10,
        "legend.frameon": False,
        "lines.linewidth": 2,
        "date.converter": "concise",
    }
    sns.set_theme(style="whitegrid", palette=list(PALETTE), rc=settings)
    use_fonts()


def save(figure: Figure, path: str | Path) -> Path:
    """Write the figure and close it. The same figure gives the same bytes. Raises ChartError."""
    path = Path(path)
    panels = [axes for axes in figure.axes if axes.get_visible() and axes.axison and axes.get_label() != "<colorbar>"]
    if not any(map(_has_data, figure.axes)) or not all(map(_has_data, panels)):
        raise ChartError(f"{path.name} was not saved: the chart has no data. Check the filter and the column names.")
    if missing := _missing_labels(figure, panels):
        raise ChartError(f"{path.name} was not saved: the chart needs {' and '.join(missing)}.")
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        # A logarithmic axis writes its labels as maths, which `style` turns off.
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:,.10g}")
            low, high = sorted(axis.get_view_interval())
            axis.set_minor_formatter("{x:,.10g}" if high < 10 * low else "")
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("tight")
    path.parent.mkdir(parents=True, exist_ok=True)
    undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
    figure.savefig(path, bbox_inches="tight", pad_inches=0.15, metadata=undated.get(path.suffix.lower()))
    plt.close(figure)
    return path


def _has_data(axes: Axes) -> bool:
    drawn = [line.get_xydata().sum(axis=1) for line in axes.lines]
    drawn += [image.get_array() for image in axes.images]
    for marks in axes.collections:
        if isinstance(marks, PathCollection):
            drawn.append(marks.get_offsets().sum(axis=1))
        elif isinstance(marks, QuadMesh):
            drawn.append(marks.get_array())
        else:
            drawn += [path.vertices for path in marks.get_paths()]
    # A bar of no height shows nothing.
    drawn += [[p.get_width() * p.get_height() or np.nan] if isinstance(p, Rectangle) else [1] for p in axes.patches]
    return any(np.ma.masked_invalid(values).count() for values in drawn)


def _missing_labels(figure: Figure, panels: list[Axes]) -> list[str]:
    missing = []
    titles = (axes.get_title(side) for axes in figure.axes for side in ("left", "center", "right"))
    if not (figure.get_suptitle().strip() or any(map(str.strip, titles))):
        missing.append("a title (ax.set_title)")
    scaled = [axes for axes in panels if not any(isinstance(patch, Wedge) for patch in axes.patches)]
    for name, overall in (("x", figure.get_supxlabel()), ("y", figure.get_supylabel())):
        shown = [axes for axes in scaled if _has_scale(axes, name)]
        if not overall and not all(_is_labelled(axes, name) for axes in shown):
            missing.append(f"a label on its {name} axis (ax.set_{name}label)")
    return missing


def _has_scale(axes: Axes, name: str) -> bool:
    axis = getattr(axes, f"{name}axis")
    return bool(axis.get_visible() and len(axis.get_ticklocs()))


def _is_labelled(axes: Axes, name: str) -> bool:
    """Panels that share an axis need its label once."""
    siblings = getattr(axes, f"get_shared_{name}_axes")().get_siblings(axes)
    return any(getattr(each, f"get_{name}label")().strip() for each in siblings)
