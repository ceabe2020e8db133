# mypy: disable-error-code="import-not-found,import-untyped"
"""What Word, PowerPoint and Excel files share: the zip around them, and charts that the program itself draws."""

import math
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from defusedxml.ElementTree import fromstring

from core.inspection.readers.contents import NO_DATA, UNPACKED_BYTES, Contents, Unreadable

RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
EMU_PER_POINT = 12700


def require_package(path: Path, folder: str, called: str) -> None:
    try:
        with zipfile.ZipFile(path) as package:
            members = package.infolist()
    except zipfile.BadZipFile:
        raise Unreadable(f"it is not {called}, or is cut short or protected by a password") from None
    if not any(member.filename.startswith(f"{folder}/") for member in members):
        raise Unreadable(f"it is not {called}, but another kind of file with that name")
    if sum(member.file_size for member in members) > UNPACKED_BYTES:
        raise Unreadable(f"it unpacks to over {UNPACKED_BYTES >> 20} MB, which is too much to open")


def add_chart(
    contents: Contents, where: str, xml: bytes, cells: Callable[[str], Iterable[object]] | None = None
) -> None:
    """`cells` gives the values in a range of the workbook that the chart is in."""
    chart = fromstring(xml)
    values: list[object] = []
    for series in (found for tag in ("val", "yVal", "numDim") for found in chart.iterfind(f".//{{*}}{tag}")):
        if cells and (reference := series.findtext(".//{*}f")):
            values += cells(reference)
        else:
            values += [_number("".join(point.itertext())) for point in series.iterfind(".//{*}pt")]
    plotted = any(isinstance(value, int | float) and math.isfinite(value) and value for value in values)
    shapes = [element.tag for element in chart.iter() if element.tag.endswith("Chart")]
    identity = repr((shapes, values, [text.strip() for text in chart.itertext() if text.strip()]))
    contents.chart(where, identity.encode(), lambda: "" if plotted else NO_DATA)


def add_drawings(contents: Contents, where: str, element: Any, part: Any, size: tuple[float, float] | None) -> None:
    """The pictures and charts within an element of a Word or PowerPoint part."""
    for found in element.iter("{*}blip", "{*}chart"):
        relation = part.rels.get(found.get(f"{RELATION}embed") or found.get(f"{RELATION}id"))
        if relation is None or relation.is_external:
            continue
        if found.tag.endswith("chart"):
            add_chart(contents, where, relation.target_part.blob)
        elif not relation.target_part.partname.endswith((".emf", ".wmf")):
            contents.picture(where, relation.target_part.blob, size=size)


def add_links(contents: Contents, part: Any) -> None:
    for relation in part.rels.values():
        if relation.is_external and relation.reltype.endswith("/hyperlink"):
            contents.link(relation.target_ref)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
