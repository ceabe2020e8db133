# mypy: disable-error-code="import-not-found,import-untyped"
"""What python-docx has no calls for: styles without the theme, numbering, fields, and a file without dates."""

from copy import deepcopy
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from skills.kit.documents.layout import INDENT

Docx = Any
"""One of python-docx's objects."""

MUTED, RULE, RED = "595959", "C8CCD2", "A61C1C"
_EAST_ASIAN = {"SC": ("Microsoft YaHei", "zh-CN"), "JP": ("Yu Gothic", "ja-JP"), "KR": ("Malgun Gothic", "ko-KR")}
_AFTER_BORDERS = ("w:shd", "w:tabs", "w:spacing", "w:ind", "w:contextualSpacing", "w:jc", "w:outlineLvl", "w:rPr")


def element(tag: str, *children: Docx, **attributes: object) -> Docx:
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def borders(tag: str, *sides: str, color: str, eighths: int = 4, space: int = 0) -> Docx:
    return element(tag, *(element(side, val="single", sz=eighths, space=space, color=color) for side in sides))


def decorate(owner: Docx, decoration: Docx) -> None:
    """Give a paragraph or a style borders or shading. Word insists on the order of properties."""
    owner.get_or_add_pPr().insert_element_before(decoration, *_AFTER_BORDERS)


def define_styles(file: Docx, formal: bool, accent: str, region: str) -> None:
    def style(name: str, size: float, before: float = 0, after: float = 8, color: str = "", bold: bool = False) -> Docx:
        styles = file.styles
        made = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for old in made.element.xpath("w:rPr | w:pPr/*[not(self::w:outlineLvl)]"):
            old.getparent().remove(old)
        made.base_style = None if name == "Normal" else styles["Normal"]
        made.font.size, made.font.bold = Pt(size), bold
        made.font.color.rgb = RGBColor.from_string(color or "1A1A1A")
        made.paragraph_format.space_before, made.paragraph_format.space_after = Pt(before), Pt(after)
        return made

    normal = style("Normal", 11)
    normal.font.name = "Times New Roman" if formal else "Calibri"
    normal.element.rPr.rFonts.set(qn("w:eastAsia"), _EAST_ASIAN[region][0])
    normal.element.rPr.append(element("lang", eastAsia=_EAST_ASIAN[region][1]))
    normal.paragraph_format.line_spacing, normal.paragraph_format.widow_control = 1.1, True
    style("Title", 19 if formal else 24, 0, 6, accent, bold=True).paragraph_format.line_spacing = 1
    style("Subtitle", 13.5, 0, 6, MUTED)
    style("Byline", 10.5, 0, 6, MUTED)
    for level, size in enumerate((12, 11, 11, 11, 11, 11) if formal else (15, 12.5, 11, 11, 11, 11), 1):
        style(
            f"Heading {level}", size, 16 if level == 1 else 12, 5, accent, True
        ).paragraph_format.keep_with_next = True
    style("Caption", 9.5, 6, 6).paragraph_format.keep_together = True
    style("Figure Note", 8.5, 0, 12, MUTED)
    style("Table Text", 9.5, 3, 3).paragraph_format.line_spacing = 1
    style("List Paragraph", 11, 0, 4)
    style("Bibliography", 10, 0, 6).paragraph_format.keep_together = True
    style("Footer", 9, 0, 0, MUTED)
    banner = style("Header", 9, 0, 0, RED, bold=True)
    decorate(banner.element, borders("pBdr", "top", "left", "bottom", "right", color=RED, space=3))
    quote = style("Quote", 11, color="404040")
    quote.paragraph_format.left_indent = Pt(14)
    decorate(quote.element, borders("pBdr", "left", color=RULE, eighths=16, space=10))
    code = style("Code", 9, 4, 10)
    code.font.name = "Courier New"
    decorate(code.element, element("shd", val="clear", color="auto", fill="F4F5F7"))
    for old in file.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        old.set(qn("w:val"), "15")


def add_numbering(file: Docx, levels: list[tuple[str, str]], left: float, hang: float = INDENT, start: int = 1) -> int:
    """Each level is a format and a pattern, such as lowerLetter and (%1). Returns the id for `number`."""
    numbering = file.part.numbering_part.element
    key = 100 + len(numbering)
    made = element("abstractNum", element("multiLevelType", val="multilevel"), abstractNumId=key)
    for at, (form, pattern) in enumerate(levels):
        indent = element("pPr", element("ind", left=round(left * 20), hanging=round(hang * 20)))
        parts = element("start", val=start), element("numFmt", val=form), element("lvlText", val=pattern)
        made.append(element("lvl", *parts, element("lvlJc", val="left"), indent, ilvl=at))
    numbering.find(qn("w:num")).addprevious(made)
    return int(numbering.add_num(key).numId)


def number(paragraph: Docx, numbering: int, level: int = 0) -> None:
    properties = paragraph._p.get_or_add_pPr().get_or_add_numPr()
    properties.get_or_add_ilvl().val, properties.get_or_add_numId().val = level, numbering


def make_field(run: Docx, instruction: str) -> None:
    """The run's text is what shows until Word updates the field."""
    code = element("instrText")
    code.text = instruction
    begin, separate, end = (element("fldChar", fldCharType=kind) for kind in ("begin", "separate", "end"))
    *before, last = (element("r", *map(deepcopy, run._r.xpath("w:rPr")), part) for part in (begin, code, separate, end))
    for each in before:
        run._r.addprevious(each)
    run._r.addnext(last)


def undated(file: Docx) -> bytes:
    for stamp in file.core_properties._element.xpath("dcterms:*"):
        stamp.getparent().remove(stamp)
    for key, relation in list(file.part.package.rels.items()):
        if relation.reltype.endswith("/thumbnail"):
            del file.part.package.rels[key]
    dated, result = BytesIO(), BytesIO()
    file.save(dated)
    with ZipFile(dated) as old, ZipFile(result, "w") as new:
        for name in old.namelist():
            new.writestr(ZipInfo(name), old.read(name), ZIP_DEFLATED)
    return result.getvalue()
