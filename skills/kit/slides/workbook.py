# mypy: disable-error-code="import-not-found,import-untyped"
"""A chart's data, with the workbook that PowerPoint opens to edit it."""

import io
from datetime import datetime
from typing import Any

from pptx.chart.data import CategoryChartData, XyChartData
from xlsxwriter import Workbook

from skills.kit.slides.content import Chart


def chart_data(chart: Chart) -> Any:
    if chart.kind == "scatter":
        data = XyChartData()
        for series in chart.series:
            points = data.add_series(series.name)
            for x, y in zip(series.xs, series.values, strict=True):
                points.add_data_point(x, y)
    else:
        data = CategoryChartData()
        data.categories = chart.categories
        for series in chart.series:
            data.add_series(series.name, series.values)
    return _WithPlainWorkbook(data)


class _WithPlainWorkbook:
    """python-pptx's own workbook turns labels such as =A1 into formulas, and carries the time."""

    def __init__(self, data: Any) -> None:
        self.xml_bytes = data.xml_bytes
        file = io.BytesIO()
        with Workbook(file, {"in_memory": True}) as workbook:
            workbook.set_properties({"created": datetime(2000, 1, 1)})
            sheet = workbook.add_worksheet()
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            data._workbook_writer._populate_worksheet(workbook, sheet)
        self.xlsx_blob = file.getvalue()
