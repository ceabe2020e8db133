# mypy: disable-error-code="import-not-found,import-untyped"
"""Word, PowerPoint and Excel files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any
from zipfile import ZipFile

import lxml.etree

from core.attachments.scripts.office import true_suffix
from core.attachments.scripts.report import Refused

from . import html, table
from .chunk import Chunk
from .job import Job
from .packing import Block, pack, plain

_DEFAULTS = re.compile(r"(word document|powerpoint presentation|presentation\d*|python-\w+|openpyxl|unknown)?", re.I)
"""What programs write when nobody has given a title or an author."""


def read(job: Job) -> Iterator[Chunk]:
    suffix = true_suffix(job.path)
    stated = {} if suffix == ".xls" else _properties(job)
    blocks: Iterable[Block]
    title = stated.get("title", "")
    if suffix in (".docx", ".pptx"):
        blocks = list(_document(job) if suffix == ".docx" else _slides(job))
        title = title or (blocks[0].heading if blocks else "")
    else:
        blocks = _sheets(job)
    shared = replace(
        job.document(suffix[1:], title),
        authors=tuple(stated.get("creator", "").split(";")),
        date=(stated.get("modified") or stated.get("created", ""))[:10],
        tags=tuple(re.split("[,;]", stated.get("keywords", ""))),
    )
    return pack(blocks, shared)


def _properties(job: Job) -> dict[str, str]:
    with ZipFile(job.path) as archive:
        if "docProps/core.xml" not in archive.namelist():
            return {}
        parser = lxml.etree.XMLParser(resolve_entities=False, recover=True)
        root = lxml.etree.fromstring(archive.read("docProps/core.xml") or b"<none/>", parser)
    fields = {} if root is None else {str(each.tag).rpartition("}")[2]: (each.text or "").strip() for each in root}
    return {name: value for name, value in fields.items() if not _DEFAULTS.fullmatch(value)}


def _document(job: Job) -> Iterator[Block]:
    import mammoth

    with job.path.open("rb") as file:
        result = mammoth.convert_to_html(
            file,
            style_map="p[style-name='Title'] => h1:fresh",
            convert_image=mammoth.images.img_element(lambda _: {}),
        )
    if any("oMath" in message.message for message in result.messages):
        job.remarks.append("Its equations were left out.")
    root = html.parse(result.value)
    # mammoth counts from 1 again after any paragraph, which would misnumber all lists but those of notes.
    for numbered in root.xpath('//ol[not(li[starts-with(@id, "footnote-") or starts-with(@id, "endnote-")])]'):
        numbered.tag = "ul"
    return html.blocks(root)


def _slides(job: Job) -> Iterator[Block]:
    import pptx

    with job.path.open("rb") as file:
        slides = pptx.Presentation(file).slides
    for number, slide in enumerate(slides, 1):
        title = slide.shapes.title
        name = title.text_frame.text.strip() if title is not None and title.has_text_frame else ""
        body = list(_shapes((shape for shape in slide.shapes if not name or shape != title), number))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            body.append(plain(f"Notes: {notes.text}\n", number))
        if not name and not body:
            job.leave_out("slide", "having no text", str(number))
        yield Block(f"{name}\n\n", 1, name, number)
        yield from body


def _shapes(shapes: Iterable[Any], page: int) -> Iterator[Block]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes, page)
        elif getattr(shape, "has_table", False):
            yield from table.blocks(([cell.text for cell in row.cells] for row in shape.table.rows), page)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart, page)
        elif shape.has_text_frame and shape.text_frame.text.strip():
            block = plain(f"{shape.text_frame.text}\n\n", page)
            runs = (run for paragraph in shape.text_frame.paragraphs for run in paragraph.runs)
            links = [(run.text, run.hyperlink.address) for run in runs if run.hyperlink.address]
            yield replace(block, links=[*block.links, *links])


def _chart(chart: Any, page: int) -> Iterator[Block]:
    if chart.has_title and chart.chart_title.has_text_frame:
        yield plain(f"{chart.chart_title.text_frame.text}\n", page)
    try:
        plots = [(list(plot.categories), list(plot.series)) for plot in chart.plots]
    except (ValueError, NotImplementedError):
        # python-pptx does not know every kind of chart.
        return
    for categories, series in plots:
        rows = ([each.name, *("" if value is None else f"{value:.15g}" for value in each.values)] for each in series)
        yield from table.blocks([["Series", *categories], *rows], page)


def _sheets(job: Job) -> Iterator[Block]:
    from skills.kit.tables.records import UNCALCULATED, Percent, Unreadable
    from skills.kit.tables.workbooks import read_sheets

    def shown(cell: object) -> str:
        if cell is UNCALCULATED:
            job.remarks.append("Some formulas have no stored result. Open the file and save it again.")
            return ""
        if isinstance(cell, datetime):
            return cell.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        if isinstance(cell, Percent):
            return f"{cell:.15g}%"
        return f"{cell:.15g}" if isinstance(cell, float) else str(cell)

    try:
        for name, rows in read_sheets(job.path):
            yield Block("", 1, name)
            yield from table.blocks(list(map(shown, row)) for row in rows)
    except Unreadable as error:
        raise Refused(str(error)) from None
