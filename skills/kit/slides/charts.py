# mypy: disable-error-code="import-not-found,import-untyped"
"""Draws a native chart, whose data can be edited in PowerPoint."""

import math
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
)
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.shapes.placeholder import ChartPlaceholder
from pptx.util import Pt

from skills.kit.slides import DeckError, measure
from skills.kit.slides.content import Chart, paragraph
from skills.kit.slides.theme import Box
from skills.kit.slides.workbook import chart_data

_SIZE, _TITLE_SIZE = 12, 16
_AXIS_ROOM = 100
_TYPES = {
    "bar": XL_CHART_TYPE.COLUMN_CLUSTERED,
    "histogram": XL_CHART_TYPE.COLUMN_CLUSTERED,
    "horizontal": XL_CHART_TYPE.BAR_CLUSTERED,
    "stacked": XL_CHART_TYPE.COLUMN_STACKED,
    "line": XL_CHART_TYPE.LINE_MARKERS,
    "pie": XL_CHART_TYPE.PIE,
    "scatter": XL_CHART_TYPE.XY_SCATTER,
}


def add_chart(placeholder: Any, chart: Chart, box: Box) -> Any:
    if chart.kind == "bar" and not _labels_fit(chart, box) and _rows_fit(chart, box):
        chart = replace(chart, kind="horizontal")
    joined = chart.kind == "line" and _needs_a_scale(chart, box)
    if joined:
        xs = tuple(map(float, chart.categories))
        chart = replace(chart, kind="scatter", categories=(), series=tuple(replace(s, xs=xs) for s in chart.series))
    _check_room(chart, box)
    frame = ChartPlaceholder(placeholder.element, placeholder.part.slide.shapes)
    frame = frame.insert_chart(XL_CHART_TYPE.XY_SCATTER_LINES if joined else _TYPES[chart.kind], chart_data(chart))
    drawn = frame.chart
    drawn.font.size = Pt(_SIZE)
    drawn.font.color.theme_color = MSO_THEME_COLOR.TEXT_1
    _write(drawn.chart_title.text_frame, _title(chart), _TITLE_SIZE, bold=True)
    drawn.has_legend = chart.kind == "pie" or len(chart.series) > 1
    if drawn.has_legend:
        drawn.legend.position = XL_LEGEND_POSITION.RIGHT if chart.kind == "pie" else XL_LEGEND_POSITION.BOTTOM
        drawn.legend.include_in_layout = False
    if chart.kind != "pie":
        _axes(drawn, chart, box)
    _marks(drawn.plots[0], chart, joined or chart.kind == "line")
    if _values_fit(chart, box):
        _label_values(drawn.plots[0], chart)
    if chart.kind == "histogram" and len(chart.series) == 2:
        _as_curve(drawn.plots[0])
    return frame


def _needs_a_scale(chart: Chart, box: Box) -> bool:
    """Numbers along a line that are uneven, or too many to label."""
    if not all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", each) for each in chart.categories):
        return False
    steps = {round(float(after) - float(before), 9) for before, after in pairwise(chart.categories)}
    return min(steps, default=0) > 0 and (len(steps) > 1 or not _labels_fit(chart, box))


def _title(chart: Chart) -> str:
    """A pie has no axis to name its unit."""
    unit = chart.y_label.rpartition("(")[2].rstrip(")")
    return f"{chart.title} ({unit})" if chart.kind == "pie" and unit.lower() not in chart.title.lower() else chart.title


def _slot(chart: Chart, box: Box) -> float:
    return (box.width - _AXIS_ROOM) / len(chart.categories)


def _widest(chart: Chart) -> float:
    return max((measure.text_width(each, _SIZE) for each in chart.categories), default=0)


def _labels_fit(chart: Chart, box: Box) -> bool:
    room = _slot(chart, box) - 4
    return all(
        measure.lines_of(each, _SIZE, room) <= 2 and measure.widest_word(paragraph(each), _SIZE) <= room
        for each in chart.categories
    )


def _rows_fit(chart: Chart, box: Box) -> bool:
    return len(chart.categories) * 17 <= box.height - _AXIS_ROOM and _widest(chart) <= box.width * 0.45


def _check_room(chart: Chart, box: Box) -> None:
    if measure.lines_of(_title(chart), _TITLE_SIZE, box.width * 0.8, bold=True) > 2:
        raise DeckError("the chart's title is too long. Shorten it")
    across, upright = (chart.y_label, chart.x_label) if chart.kind == "horizontal" else (chart.x_label, chart.y_label)
    for label, room in ((across, box.width - _AXIS_ROOM), (upright, box.height - _AXIS_ROOM)):
        if chart.kind != "pie" and measure.text_width(label, _SIZE) > room:
            raise DeckError(f"the axis label {label[:60]!r} is too long. Give a shorter x label or y label")
    names = [each.name for each in chart.series] if len(chart.series) > 1 else []
    names += chart.categories if chart.kind == "pie" else ()
    if long := [name for name in names if measure.text_width(name, _SIZE) > box.width * 0.42]:
        raise DeckError(f"{long[0][:60]!r} is too long for the chart's legend. Shorten it")
    if chart.kind == "horizontal":
        crowded = not _rows_fit(chart, box)
    else:
        # Along a line or a run of dates, a reader can tell the labels that are skipped.
        ordered = chart.kind == "line" or all(any(map(str.isdigit, each)) for each in chart.categories)
        skippable = ordered and _widest(chart) < box.height / 3
        crowded = chart.kind not in ("pie", "scatter") and not _labels_fit(chart, box) and not skippable
    if crowded:
        raise DeckError(
            f"the chart's {len(chart.categories)} labels do not fit. Use fewer (top: 10) or shorter ones,"
            " or give it a slide with no text"
        )


def _write(frame: Any, text: str, size: int, *, bold: bool = False) -> None:
    run = frame.paragraphs[0].add_run()
    run.text, run.font.size, run.font.bold = text, Pt(size), bold


def _paint(colour: Any, at: int) -> None:
    colour.theme_color = MSO_THEME_COLOR[f"ACCENT_{at % 6 + 1}"]
    if at >= 6:
        colour.brightness = -0.5


def _axes(drawn: Any, chart: Chart, box: Box) -> None:
    across, values = drawn.category_axis, drawn.value_axis
    for axis, label in ((across, chart.x_label), (values, chart.y_label)):
        _write(axis.axis_title.text_frame, label, _SIZE)
        if axis is across or chart.kind == "scatter":
            axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW
        axis.has_major_gridlines = axis is values
    for line, shade in ((values.major_gridlines.format.line, -0.12), (across.format.line, -0.4)):
        line.color.theme_color, line.color.brightness = MSO_THEME_COLOR.BACKGROUND_1, shade
    values.format.line.fill.background()
    # They would run through the bars' own labels.
    values.has_major_gridlines = not _values_fit(chart, box)
    numbers = _numbers(chart)
    if max(map(abs, numbers)) >= 10_000:
        values.tick_labels.number_format = "#,##0"
    if chart.kind not in ("line", "scatter") and min(numbers) >= 0:
        values.minimum_scale = 0
    if chart.kind == "stacked":
        totals = [sum(filter(None, each)) for each in zip(*(series.values for series in chart.series), strict=True)]
        if all(abs(total - 100) < 0.5 for total in totals):
            values.maximum_scale = 100
    if xs := [x for series in chart.series for x in series.xs]:
        # Left alone, an axis of years may start at 0, or show half years.
        if min(xs) > max(xs) / 2 > 0:
            across.minimum_scale = math.floor(min(xs))
        if all(x == int(x) for x in xs) and max(xs) - min(xs) < 10:
            across.major_unit = 1
    if chart.kind == "horizontal":
        across.reverse_order = True
        # With the order reversed, the scale would otherwise be at the top.
        values._element.find(qn("c:crosses")).set("val", "max")
    elif chart.kind != "scatter" and not _labels_fit(chart, box):
        every = math.ceil(2 * _SIZE / _slot(chart, box))
        for tag in ("tickMarkSkip", "tickLblSkip"):
            across._element.find(qn("c:lblOffset")).addnext(parse_xml(f'<c:{tag} {nsdecls("c")} val="{every}"/>'))
        across.tick_labels.font.size = Pt(_SIZE)
        # LibreOffice ignores the skip, but thins out labels that are turned.
        across._element.find(qn("c:txPr")).find(qn("a:bodyPr")).set("rot", "-2700000")


def _marks(plot: Any, chart: Chart, joined: bool) -> None:
    for at, series in enumerate(plot.series):
        if chart.kind == "pie":
            for index in range(len(chart.categories)):
                series.points[index].format.fill.solid()
                _paint(series.points[index].format.fill.fore_color, index)
                series.points[index].format.line.color.theme_color = MSO_THEME_COLOR.BACKGROUND_1
        elif chart.kind in ("line", "scatter"):
            if joined:
                series.format.line.width = Pt(2.25)
                _paint(series.format.line.color, at)
            marker = series.marker
            marker.style, marker.size = (
                XL_MARKER_STYLE.NONE if joined and len(chart.series[at].values) > 24 else XL_MARKER_STYLE.CIRCLE,
                6,
            )
            marker.format.fill.solid()
            _paint(marker.format.fill.fore_color, at)
            _paint(marker.format.line.color, at)
        else:
            series.invert_if_negative = False
            series.format.fill.solid()
            _paint(series.format.fill.fore_color, at)
            plot.gap_width = 6 if chart.kind == "histogram" else 60
    if chart.kind != "scatter":
        plot.vary_by_categories = chart.kind == "pie"


def _numbers(chart: Chart) -> list[float]:
    return [value for series in chart.series for value in series.values if value is not None]


def _decimals(chart: Chart) -> int:
    """As many as the data has, up to four significant digits of its largest value."""
    numbers = _numbers(chart)
    most = max(0, 3 - math.floor(math.log10(max(map(abs, numbers)))))
    return next((places for places in range(most) if all(round(each, places) == each for each in numbers)), most)


def _values_fit(chart: Chart, box: Box) -> bool:
    numbers, places = _numbers(chart), _decimals(chart)
    widest = max(measure.text_width(f"{each:,.{places}f}", _SIZE) for each in numbers) + 2
    match chart.kind:
        case "pie":
            return True
        case "bar":
            return widest <= _slot(chart, box) / (len(chart.series) + 0.6 * (len(chart.series) > 1))
        case "horizontal":
            return (box.height - _AXIS_ROOM) / len(chart.categories) / (len(chart.series) + 0.6) >= 11
        case "stacked":
            tallest = max(sum(filter(None, each)) for each in zip(*(s.values for s in chart.series), strict=True))
            return widest <= _slot(chart, box) / 1.6 and min(numbers) >= tallest * 0.06
    return False


def _label_values(plot: Any, chart: Chart) -> None:
    places = _decimals(chart)
    for at, series in enumerate(plot.series):
        labels = series.data_labels
        labels.show_value = True
        labels.number_format = "#,##0" + ("." + "0" * places if places else "")
        labels.font.size = Pt(_SIZE)
        labels._element.find(qn("c:txPr")).find(qn("a:bodyPr")).set("wrap", "none")
        if chart.kind != "stacked":
            labels.position = XL_LABEL_POSITION.OUTSIDE_END
        elif at not in (1, 3, 4):
            labels.font.color.theme_color = MSO_THEME_COLOR.BACKGROUND_1


def _as_curve(plot: Any) -> None:
    """python-pptx makes no combined charts, so the second series moves to a line plot on the same axes."""
    bars, series = plot._element, plot.series[1]
    series.format.line.width = Pt(2.5)
    _paint(series.format.line.color, 5)
    moved, namespace = series._element, nsdecls("c")
    moved.replace(
        moved.find(qn("c:invertIfNegative")), parse_xml(f'<c:marker {namespace}><c:symbol val="none"/></c:marker>')
    )
    moved.append(parse_xml(f'<c:smooth {namespace} val="1"/>'))
    axes = "".join(f'<c:axId val="{axis.get("val")}"/>' for axis in bars.findall(qn("c:axId")))
    line = parse_xml(
        f'<c:lineChart {namespace}><c:grouping val="standard"/><c:varyColors val="0"/>{axes}</c:lineChart>'
    )
    line.insert(2, moved)
    bars.addnext(line)
