# mypy: disable-error-code="import-not-found,import-untyped"
"""Keeping the charts of code that was written for a screen."""

from itertools import count
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from skills.kit.charts import use_fonts


class Charts:
    """Watches pyplot from now on, so that a figure is not lost by being shown or closed."""

    def __init__(self) -> None:
        self._drawn: list[Figure] = []
        self._saved: list[Figure] = []
        close, savefig = plt.close, Figure.savefig

        def remember_and_close(*args: Any, **kwargs: Any) -> None:
            self._remember()
            close(*args, **kwargs)

        def save(figure: Figure, *args: Any, **kwargs: Any) -> None:
            # Saving after `show` or `close` gets a new, blank figure; the last real one was meant.
            if not figure.axes and self._drawn:
                figure = self._drawn[-1]
            savefig(figure, *args, **kwargs)
            self._saved.append(figure)

        plt.switch_backend("agg")
        use_fonts()
        plt.rcParams["savefig.bbox"] = "tight"
        plt.close = remember_and_close
        plt.show = lambda *args, **kwargs: remember_and_close("all")
        Figure.savefig = save

    def save_the_rest(self, folder: Path) -> None:
        self._remember()
        names = (folder / ("chart.png" if number == 1 else f"chart-{number}.png") for number in count(1))
        for figure in self._drawn:
            if figure not in self._saved:
                figure.savefig(next(name for name in names if not name.exists()))

    def _remember(self) -> None:
        for figure in map(plt.figure, plt.get_fignums()):
            if figure not in self._drawn and any(axes.has_data() for axes in figure.axes):
                self._drawn.append(figure)
