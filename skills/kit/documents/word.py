# mypy: disable-error-code="import-not-found,import-untyped"
"""The document as a Word file that can be edited: real styles, lists, captions and cross-references."""

from dataclasses import replace
from io import BytesIO
from typing import assert_never

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX, WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from skills.kit.documents import layout
from skills.kit.documents.tree import (
    Block,
    Code,
    Document,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Quote,
    References,
    Signatures,
    Table,
    Text,
    plain,
)
from skills.kit.documents.word_parts import (
    RULE,
    Docx,
    add_numbering,
    borders,
    decorate,
    define_styles,
    element,
    make_field,
    number,
    undated,
)

_MARKERS = {
    "-": ("bullet", "•"),
    "1.": ("decimal", "%1."),
    "(1)": ("decimal", "(%1)"),
    "(a)": ("lowerLetter", "(%1)"),
    "(i)": ("lowerRoman", "(%1)"),
}
_STEP = 24.0


def as_word(document: Document) -> bytes:
    return _Writer(document).write()


class _Writer:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._file = file = docx.Document()
        self._accent = "1F3A5F" if document.look == "report" else "1A1A1A"
        define_styles(file, document.look != "report", self._accent, layout.cjk_region(document))
        levels = [("decimal", ".".join(f"%{at + 1}" for at in range(depth))) for depth in range(1, 8)]
        self._clauses = add_numbering(file, levels, layout.INDENT)
        self._bookmarks = 0

    def write(self) -> bytes:
        document, file = self._document, self._file
        properties = file.core_properties
        properties.title, properties.author, properties.comments = (
            plain(document.title)[:255],
            document.author[:255],
            "",
        )
        self._page(file.sections[0], landscape=False)
        if document.look != "letter":
            self._title()
        for at, (landscape, blocks) in enumerate(layout.runs(document)):
            if at or landscape:
                self._page(file.add_section(), landscape)
            self._blocks(blocks)
        return undated(file)

    def _page(self, section: Docx, landscape: bool) -> None:
        width, height = sorted(layout.PAPERS[self._document.paper], reverse=landscape)
        section.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        section.page_width, section.page_height = Pt(width), Pt(height)
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Pt(layout.MARGIN)
        if self._document.banner:
            banner = section.header.paragraphs[0]
            banner.text, banner.alignment = self._document.banner, WD_ALIGN_PARAGRAPH.CENTER
        section.footer.is_linked_to_previous = False
        footer = section.footer.paragraphs[0]
        footer.paragraph_format.tab_stops.add_tab_stop(Pt(width - 2 * layout.MARGIN), WD_TAB_ALIGNMENT.RIGHT)
        footer.add_run(f"{layout.running_title(self._document)}\tPage ")
        make_field(footer.add_run("1"), "PAGE")
        footer.add_run(" of ")
        make_field(footer.add_run("1"), "NUMPAGES")

    def _title(self) -> None:
        document = self._document
        lines = {"Title": document.title, "Subtitle": document.subtitle, "Byline": document.byline}
        written = [self._paragraph(text, style) for style, text in lines.items() if text]
        for paragraph in written if document.look == "formal" else ():
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        written[-1].paragraph_format.space_after = Pt(16)
        decorate(written[-1]._p, borders("pBdr", "bottom", color=self._accent, eighths=8, space=8))

    def _blocks(self, blocks: list[Block], style: str = "Normal", left: float = 0) -> None:
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            match block:
                case Heading():
                    paragraph = self._paragraph(block.text, f"Heading {block.level}", clause=block.number)
                    paragraph.paragraph_format.page_break_before = block.new_page or None
                case Paragraph():
                    paragraph = self._paragraph(block.text, style, clause=block.number)
                    paragraph.paragraph_format.keep_with_next = isinstance(following, Listing) or None
                    if left or block.indented:
                        paragraph.paragraph_format.left_indent = Pt(left or layout.INDENT)
                case Listing():
                    self._listing(block, left + _STEP + block.indented * layout.INDENT)
                case Quote():
                    self._blocks(block.blocks, "Quote", left)
                case Code():
                    self._file.add_paragraph(block.source, "Code")
                case Table():
                    self._table(block)
                case Figure():
                    self._figure(block)
                case References():
                    self._references(block)
                case Signatures():
                    self._signatures(block)
                case _:
                    assert_never(block)

    def _paragraph(self, text: Text, style: str, clause: str = "") -> Docx:
        paragraph = self._file.add_paragraph(style=style)
        if clause:
            number(paragraph, self._clauses, clause.count("."))
            self._bookmarks += 1
            paragraph._p.append(element("bookmarkStart", id=self._bookmarks, name=_bookmark(clause)))
        self._fill(paragraph, text)
        if clause:
            paragraph._p.append(element("bookmarkEnd", id=self._bookmarks))
        return paragraph

    def _fill(self, paragraph: Docx, text: Text) -> None:
        for span in text:
            run = paragraph.add_run(span.text)
            run.bold, run.italic, run.font.strike = span.bold or None, span.italic or None, span.strike or None
            if span.code:
                run.font.name, run.font.size = "Courier New", Pt(9.5)
            if span.blank:
                run.font.highlight_color = WD_COLOR_INDEX.YELLOW
            if span.clause:
                make_field(run, f"REF {_bookmark(span.clause)} \\r \\h")
            if span.link and not span.link.startswith("#"):
                run.font.color.rgb = RGBColor.from_string("1A5A96")
                link = element("hyperlink", run._r)
                link.set(qn("r:id"), paragraph.part.relate_to(span.link, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
                paragraph._p.append(link)

    def _listing(self, listing: Listing, left: float) -> None:
        numbering = add_numbering(self._file, [_MARKERS[listing.marker]], left, _STEP - 4, listing.start)
        for item in listing.items:
            first = item[0].text if item and isinstance(item[0], Paragraph) else []
            paragraph = self._paragraph(first, "List Paragraph")
            number(paragraph, numbering)
            self._blocks(item[bool(first) :], "List Paragraph", left)
        paragraph.paragraph_format.space_after = Pt(8)

    def _caption(self, block: Table | Figure) -> Docx:
        name, count = block.label.split()
        paragraph = self._file.add_paragraph(style="Caption")
        runs = [paragraph.add_run(part) for part in (f"{name} ", count, ". ")]
        for run in runs:
            run.bold, run.font.color.rgb = True, RGBColor.from_string(self._accent)
        make_field(runs[1], f"SEQ {name} \\* ARABIC")
        self._fill(paragraph, block.caption)
        return paragraph

    def _figure(self, figure: Figure) -> None:
        paragraph = self._file.add_paragraph()
        paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
        paragraph.paragraph_format.space_after, paragraph.paragraph_format.line_spacing = Pt(0), 1
        width = Pt(layout.picture_width(figure.picture, self._document.paper))
        shape = paragraph.add_run().add_picture(BytesIO(figure.picture.data), width)
        shape._inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        shape._inline.docPr.set("descr", plain(figure.caption))
        caption = self._caption(figure).paragraph_format
        caption.keep_with_next, caption.space_after = bool(figure.note), Pt(2 if figure.note else 12)
        if figure.note:
            self._paragraph(figure.note, "Figure Note")

    def _frame(self, widths: list[float], count: int) -> Docx:
        """An empty table whose rows are not split between pages."""
        made = self._file.add_table(0, len(widths))
        made.autofit = False
        for column, width in zip(made.columns, widths, strict=True):
            column.width = Pt(width)
        for _ in range(count):
            made.add_row()._tr.get_or_add_trPr().append(element("cantSplit"))
        return made

    def _table(self, table: Table) -> None:
        if table.label:
            self._caption(table).paragraph_format.keep_with_next = True
        grid = layout.grid(table, self._document.paper)
        made = self._frame(grid.widths, len(table.rows))
        fixed = made._tbl.tblPr.find(qn("w:tblLayout"))
        fixed.addprevious(borders("tblBorders", "top", "bottom", "insideH", color=RULE))
        sides = (element(side, w=round(layout.CELL_PADDING * 20), type="dxa") for side in ("left", "right"))
        fixed.addnext(element("tblCellMar", *sides))
        made.rows[0]._tr.trPr.append(element("tblHeader"))
        style = self._file.styles["Table Text"].style_id
        for at, (row, cells) in enumerate(zip(made.rows, table.rows, strict=True)):
            if any(len(plain(text)) > 3 * width for text, width in zip(cells, grid.widths, strict=True)):
                row._tr.trPr.remove(row._tr.trPr[0])
            for cell, text, align in zip(row.cells, cells, table.aligns, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style, paragraph.alignment = style, WD_ALIGN_PARAGRAPH[align.upper()]
                paragraph.paragraph_format.keep_with_next = at == 0 or at + 1 < len(table.rows) <= 6 or None
                self._fill(paragraph, [replace(span, bold=True) for span in text] if at == 0 else text)
                for run in paragraph._p.iter(qn("w:r")):
                    run.get_or_add_rPr().sz_val = Pt(grid.size)
                if at == 0:
                    cell._tc.get_or_add_tcPr().append(element("shd", val="clear", color="auto", fill="EEF1F5"))
        self._gap()

    def _references(self, references: References) -> None:
        numbering = add_numbering(self._file, [("decimal", "[%1]")], 26, 26)
        for entry in references.entries:
            paragraph = self._paragraph(entry, "Bibliography")
            if references.numbered:
                number(paragraph, numbering)
            else:
                look = paragraph.paragraph_format
                look.left_indent, look.first_line_indent = Pt(layout.INDENT), Pt(-layout.INDENT)

    def _signatures(self, block: Signatures) -> None:
        if block.lead:
            self._paragraph(block.lead, "Normal").paragraph_format.keep_with_next = True
        half = layout.text_width(self._document.paper) / 2
        made = self._frame([half, half], (len(block.signers) + 1) // 2 * 2)
        for at, signer in enumerate(block.signers):
            names, lines = (made.cell(at // 2 * 2 + row, at % 2) for row in (0, 1))
            self._fill(names.paragraphs[0], signer)
            for count, name in enumerate(block.fields):
                paragraph = lines.add_paragraph() if count else lines.paragraphs[0]
                paragraph.text = f"{name}: \t"
                paragraph.paragraph_format.tab_stops.add_tab_stop(Pt(half - 24), leader=WD_TAB_LEADER.LINES)
        for at, row in enumerate(made.rows, 1):
            for look in (paragraph.paragraph_format for cell in row.cells for paragraph in cell.paragraphs):
                look.space_before, look.space_after, look.keep_with_next = Pt(14), Pt(2), at < len(made.rows)
        self._gap()

    def _gap(self) -> None:
        look = self._file.add_paragraph().paragraph_format
        look.space_after, look.line_spacing = Pt(0), Pt(10)


def _bookmark(clause: str) -> str:
    return f"_Ref_clause_{clause.replace('.', '_')}"
