"""The common charts, each in one call that saves a picture and prints the figures that it shows.

A relative path is in the outputs folder. An axis is named after its column, unless `xlabel` or `ylabel` is given.
"""

from skills.kit.plots.comparisons import bar, heatmap, line
from skills.kit.plots.distributions import box, histogram, scatter

__all__ = ["bar", "box", "heatmap", "histogram", "line", "scatter"]
