# mypy: disable-error-code="import-not-found,import-untyped"
"""Papers along an axis of time. Each has a row of its own, so labels cannot overlap."""

from dataclasses import dataclass

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing
from matplotlib.ticker import MaxNLocator

from skills.kit import charts
from skills.kit.documents.plotting import picture
from skills.kit.documents.tree import Picture

_WIDTH, _AXIS_HEIGHT = 6.6, 0.55
"""In inches."""


@dataclass(frozen=True)
class Event:
    year: int
    month: int | None
    name: str
    authors: str
    mark: str

    @property
    def when(self) -> float:
        return self.year + ((self.month - 0.5) / 12 if self.month else 0.5)


def timeline(events: list[Event]) -> Picture:
    return picture(drawing(events))


def drawing(events: list[Event]) -> Drawing:
    charts.style()
    events = sorted(events, key=lambda event: event.when)
    height = _AXIS_HEIGHT + (len(events) + 0.4) * min(0.36, 7.0 / len(events))
    figure = plt.figure(figsize=(_WIDTH, height), layout="none")
    axes = figure.add_axes((0.02, _AXIS_HEIGHT / height, 0.96, 1 - _AXIS_HEIGHT / height))
    first, last = events[0].year, events[-1].year + 1
    axes.set(xlim=(first, last), ylim=(len(events) - 0.3, -0.7), yticks=[], xlabel="Year of publication")
    axes.spines["left"].set_visible(False)
    axes.grid(False)
    axes.xaxis.label.set_size(10)
    years = range(first, last)
    if len(years) <= 12:
        axes.set_xticks([year + 0.5 for year in years], map(str, years))
        for year in years[::2]:
            axes.axvspan(year, year + 1, color="#EEF1F5", linewidth=0, zorder=0)
    else:
        ticks = [int(year) for year in MaxNLocator(8, integer=True).tick_values(first, last) if first <= year < last]
        axes.set_xticks([year + 0.5 for year in ticks], map(str, ticks))
        axes.xaxis.grid(True)
    axes.scatter([event.when for event in events], range(len(events)), 36, charts.PALETTE[0], zorder=3, clip_on=False)
    for row, event in enumerate(events):
        _label(axes, event, row, (event.when - first) / (last - first))
    return figure


def _label(axes: Axes, event: Event, row: int, share: float) -> None:
    """On the side of the dot that has more room, and shortened until it fits there."""
    side = 1 if share <= 0.5 else -1
    look = {"textcoords": "offset points", "ha": "left" if side == 1 else "right", "va": "center", "fontsize": 9}
    label = axes.annotate("", (event.when, row), (7 * side, 0), **look)
    room = axes.bbox.width * (max(share, 1 - share) - 0.025)
    parts = [" ".join(part.split())[:120] for part in (event.name, event.authors) if part]
    while True:
        label.set_text(f"{': '.join(parts)} {event.mark}")
        if label.get_window_extent().width <= room:
            return
        longest = parts.index(max(parts, key=len))
        parts[longest] = parts[longest][:-3].rstrip() + "…"
