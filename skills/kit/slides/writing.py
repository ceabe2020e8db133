# mypy: disable-error-code="import-not-found,import-untyped"
"""Fills the layouts' placeholders, and saves the deck."""

import copy
import io
import re
import zipfile
from typing import Any, assert_never

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.shapes.placeholder import PicturePlaceholder, TablePlaceholder
from pptx.util import Pt

from skills.kit.slides import measure, theme
from skills.kit.slides.charts import add_chart
from skills.kit.slides.content import Chart, Paragraph, Picture, Text
from skills.kit.slides.grid import SIDE_MARGIN, TOP_MARGIN, Grid
from skills.kit.slides.layout import Frame, Page
from skills.kit.slides.theme import Box, Place

_NUMBERING = {"number": "arabicPeriod", "letter": "alphaUcParenR"}
_LANGUAGES = {"ja-JP": r"[\u3040-\u30ff]", "ko-KR": r"[\uac00-\ud7af]", "zh-CN": r"[\u4e00-\u9fff]"}


class Deck:
    def __init__(self, title: str, sample: str) -> None:
        """The sample of its text tells which language's forms of Chinese characters to show."""
        fits = measure.lines_of(title, theme.FOOTER.size, theme.FOOTER.box.width) == 1
        self._deck = theme.blank_deck(title if fits else "")
        self._language = next((name for name, script in _LANGUAGES.items() if re.search(script, sample)), "")
        properties = self._deck.core_properties
        properties._element.clear()
        properties.title = title[:255]

    def add(self, page: Page) -> None:
        layout = self._deck.slide_layouts[theme.LAYOUTS.index(page.layout)]
        slide = self._deck.slides.add_slide(layout)
        places = (page.layout.title, *page.layout.places)
        for shape, place, frame in zip(list(slide.placeholders), places, (page.title, *page.frames), strict=True):
            if frame:
                self._fill(shape, place, frame)
            else:
                shape.element.getparent().remove(shape.element)
        for footer in list(layout.placeholders)[len(places) :]:
            self._add_footer(slide, footer)
        if page.notes:
            slide.notes_slide.notes_text_frame.text = page.notes

    def as_bytes(self) -> bytes:
        """Without the time in them, so that the same outline gives the same bytes."""
        dated, undated = io.BytesIO(), io.BytesIO()
        self._deck.save(dated)
        with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
            for name in source.namelist():
                target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
        return undated.getvalue()

    def _add_footer(self, slide: Any, footer: Any) -> None:
        slide.shapes.clone_placeholder(footer)
        body = slide.placeholders[footer.placeholder_format.idx].element.get_or_add_txBody()
        body.replace(body.p_lst[0], copy.deepcopy(footer.element.txBody.p_lst[0]))
        for number in body.xpath(".//a:fld/a:t"):
            number.text = str(len(self._deck.slides))

    def _fill(self, shape: Any, place: Place, frame: Frame) -> None:
        match content := frame.content:
            case tuple():
                if frame.box != place.box:
                    _move(shape, frame.box)
                self._write(shape.text_frame, content, frame.size, place)
            case Chart():
                _move(shape, frame.box)
                _describe(add_chart(shape, content, frame.box), f"Chart: {content.title}")
            case Picture():
                _add_picture(shape, content, frame.box)
            case Grid():
                self._add_table(shape, content)
            case _:
                assert_never(content)

    def _write(self, frame: Any, text: Text, base: int, place: Place) -> None:
        if base != place.size or place.kind == "card":
            frame.auto_size = MSO_AUTO_SIZE.NONE
        starts: dict[int, tuple[int, int]] = {}
        for at, each in enumerate(text):
            target = frame.add_paragraph() if at else frame.paragraphs[0]
            # A list goes on by itself from its first number, until other text at its level interrupts it.
            start, last = starts.get(each.level, (each.number, -1))
            start = start if each.number == last + 1 else each.number
            starts = {level: run for level, run in starts.items() if level < each.level}
            if each.role in _NUMBERING:
                starts[each.level] = (start, each.number)
            if place.kind == "content":
                _mark(target, each, base, start)
            if at == 0 and place.kind == "card":
                target.space_before = Pt(0)
            inherited = base == place.size and each.role not in ("code", "figure", "source")
            for run in self._add_runs(target, each, None if inherited else measure.size_of(each, base)):
                if each.role == "figure" or (each.role == "heading" and place.kind == "content"):
                    run.font.bold, run.font.color.theme_color = True, MSO_THEME_COLOR.ACCENT_1

    def _add_runs(self, target: Any, each: Paragraph, size: int | None) -> list[Any]:
        for run in each.runs:
            added = target.add_run()
            added.text, added.font.size = run.text, size and Pt(size)
            added.font.bold, added.font.italic = run.bold or None, run.italic or None
            if run.code or each.role == "code":
                added.font.name = "Courier New"
            if run.strike:
                added.font._element.set("strike", "sngStrike")
            if run.link and not run.link.startswith("#"):
                added.hyperlink.address = run.link
            if self._language and any(map(measure.is_wide, run.text)):
                added.font._element.set("lang", self._language)
        if size and not each.text:
            target._p.get_or_add_endParaRPr().set("sz", str(size * 100))
        return list(target.runs)

    def _add_table(self, shape: Any, grid: Grid) -> None:
        holder = TablePlaceholder(shape.element, shape.part.slide.shapes)
        table = holder.insert_table(len(grid.rows), len(grid.widths)).table
        for column, width in zip(table.columns, grid.widths, strict=True):
            column.width = Pt(width)
        for row, cells, height in zip(table.rows, grid.rows, grid.heights, strict=True):
            row.height = Pt(height)
            for cell, each, numeric in zip(row.cells, cells, grid.numeric, strict=True):
                cell.margin_left = cell.margin_right = Pt(SIDE_MARGIN)
                cell.margin_top = cell.margin_bottom = Pt(TOP_MARGIN)
                cell.vertical_anchor = MSO_ANCHOR.MIDDLE
                target = cell.text_frame.paragraphs[0]
                target.alignment = PP_ALIGN.RIGHT if numeric else None
                self._add_runs(target, each, grid.size)


def _mark(target: Any, each: Paragraph, base: int, start: int) -> None:
    """The master's own style is the bullet."""
    target.level = each.level
    if each.role == "bullet":
        return
    if each.role == "code":
        target.space_before = Pt(0)
    properties = target._p.get_or_add_pPr()
    properties.set("marL", str(int(Pt(measure.margin_of(each, base)))))
    properties.set("indent", str(-int(Pt(measure.hang_of(each, base)))))
    marker = f'buAutoNum type="{_NUMBERING[each.role]}" startAt="{start}"' if each.role in _NUMBERING else "buNone"
    properties.append(parse_xml(f"<a:{marker} {nsdecls('a')}/>"))


def _move(shape: Any, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def _describe(shape: Any, text: str) -> None:
    next(shape.element.iter(qn("p:cNvPr"))).set("descr", text)


def _add_picture(shape: Any, picture: Picture, box: Box) -> None:
    """Whole and centred, where a placeholder would crop it."""
    added = PicturePlaceholder(shape.element, shape.part.slide.shapes).insert_picture(io.BytesIO(picture.data))
    added.crop_left = added.crop_right = added.crop_top = added.crop_bottom = 0
    width = min(box.width, box.height * picture.aspect)
    height = width / picture.aspect
    _move(added, Box(box.left + (box.width - width) / 2, box.top + (box.height - height) / 2, width, height))
    _describe(added, picture.description)
