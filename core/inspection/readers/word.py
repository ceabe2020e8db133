# mypy: disable-error-code="import-not-found,import-untyped"
"""Word documents."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docx
from docx.oxml import parse_xml

from core.inspection.readers.contents import Contents, counted, tidy
from core.inspection.readers.office import EMU_PER_POINT, add_drawings, add_links, require_package
from core.inspection.readers.prose import could_be_heading, starts_reference

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LEFT_OUT = re.compile(r"toc \d|.*\b(code|preformatted)\b.*|sourcecode")
_CHARACTERS = {f"{W}tab": " ", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}


def read(path: Path, contents: Contents) -> str:
    require_package(path, "word", "a Word document")
    with path.open("rb") as file:
        document = docx.Document(file)
    body = document.element.body
    # Drawings come twice: once more for older programs.
    for copy in list(body.iter("{*}Fallback")):
        copy.getparent().remove(copy)
    reader = _Reader(document, contents)
    reader.blocks(body)
    add_links(contents, document.part)
    for field in body.iter(f"{W}instrText", f"{W}fldSimple"):
        if link := re.search(r'HYPERLINK\s+"([^"]+)"', field.text or field.get(f"{W}instr") or ""):
            contents.link(link[1])
    for name in ("footnotes", "endnotes"):
        if notes := _related(document, name):
            add_links(contents, notes)
            if any(lines := [_text(note).strip() for note in parse_xml(notes.blob)]):
                contents.heading(name.capitalize(), 1)
                for line in lines:
                    contents.line(line)
    return f"Word document, {counted(len(_text(body).split()), 'word')}"


class _Reader:
    def __init__(self, document: Any, contents: Contents) -> None:
        self._contents, self._part = contents, document.part
        self._styles = {style.get(f"{W}styleId"): style for style in document.styles.element.iter(f"{W}style")}
        numbering = _related(document, "numbering")
        self._numbering = parse_xml(numbering.blob) if numbering else None
        self._counts: dict[str, Counter[int]] = {}
        self._pictures = 0
        levels = [self._level(paragraph) for paragraph in document.element.body.iter(f"{W}p")]
        self._styled = sum(map(bool, levels)) > 1

    def blocks(self, parent: Any) -> None:
        for block in parent:
            if block.tag == f"{W}sectPr" or self._contents.full():
                return
            if block.tag == f"{W}p":
                self._paragraph(block)
                self._drawings(block)
            elif block.tag == f"{W}tr" and len(cells := block.findall(f"{W}tc")) > 1:
                self._contents.row(map(_text, cells))
                self._drawings(block)
            else:
                self.blocks(block)

    def _paragraph(self, paragraph: Any) -> None:
        if _LEFT_OUT.fullmatch(self._style_name(paragraph)) or not (text := _text(paragraph).strip()):
            return
        text = self._number(paragraph) + text
        if level := self._level(paragraph):
            self._contents.heading(text, level)
        elif not self._styled and could_be_heading(tidy(text)) and self._is_bold(paragraph):
            self._contents.heading(text.rstrip(":"), 2)
        else:
            kept = ""
            for line in text.splitlines():
                if starts_reference(kept.strip(), line):
                    self._contents.line(kept)
                    kept = ""
                kept += f" {line}"
            self._contents.line(kept)

    def _drawings(self, block: Any) -> None:
        for drawing in block.iter(f"{W}drawing"):
            extent = drawing.find("*/{*}extent")
            size = None if extent is None else (_points(extent, "cx"), _points(extent, "cy"))
            self._pictures += 1
            add_drawings(self._contents, f"picture {self._pictures}", drawing, self._part, size)

    def _lineage(self, paragraph: Any) -> Iterator[Any]:
        """The paragraph, its style, and the styles behind that."""
        yield paragraph
        name = _value(paragraph, "pPr/pStyle")
        for _ in range(10):
            if (style := self._styles.get(name)) is None:
                return
            yield style
            name = _value(style, "basedOn")

    def _inherited(self, paragraph: Any, path: str) -> str:
        return next(filter(None, (_value(holder, path) for holder in self._lineage(paragraph))), "")

    def _style_name(self, paragraph: Any) -> str:
        return self._inherited(paragraph, "name").lower()

    def _level(self, paragraph: Any) -> int:
        name = self._style_name(paragraph)
        if named := re.fullmatch(r"heading (\d)|title", name):
            return int(named[1] or 1)
        outline = self._inherited(paragraph, "pPr/outlineLvl")
        return int(outline) + 1 if outline.isdecimal() and int(outline) < 9 else 0

    def _is_bold(self, paragraph: Any) -> bool:
        inherited = self._inherited(paragraph, "rPr/b")
        runs = [run for run in paragraph.iter(f"{W}r") if _text(run).strip(" :\n")]
        strong = (_value(run, "rPr/b") or _value(run, "rPr/rStyle") or inherited for run in runs)
        return all(value in ("true", "1", "on", "Strong") for value in strong)

    def _number(self, paragraph: Any) -> str:
        """The number that Word puts before an item of a list, if it is in digits."""
        name = self._inherited(paragraph, "pPr/numPr/numId")
        if self._numbering is None or not name.isdecimal():
            return ""
        depth = int(self._inherited(paragraph, "pPr/numPr/ilvl") or 0)
        shared = _value(self._numbering, f"num[@numId='{name}']/abstractNumId")
        level = f"abstractNum[@abstractNumId='{int(shared or -1)}']/lvl[@ilvl='{depth}']"
        counts = self._counts.setdefault(name, Counter())
        counts[depth] = counts[depth] + 1 if depth in counts else int(_value(self._numbering, f"{level}/start") or 1)
        for deeper in range(depth + 1, 9):
            del counts[deeper]
        if _value(self._numbering, f"{level}/numFmt") != "decimal":
            return ""
        pattern = _value(self._numbering, f"{level}/lvlText")
        return re.sub(r"%(\d)", lambda found: str(counts[int(found[1]) - 1] or 1), pattern) + " "


def _related(document: Any, name: str) -> Any:
    relations = document.part.rels.values()
    return next((relation.target_part for relation in relations if relation.reltype.endswith(f"/{name}")), None)


def _value(element: Any, path: str) -> str:
    found = element.find("/".join(W + step.replace("@", f"@{W}") for step in path.split("/")))
    return "" if found is None else str(found.get(f"{W}val", "true"))


def _text(element: Any) -> str:
    pieces = []
    for found in element.iter(f"{W}t", f"{W}p", *_CHARACTERS):
        if found.tag != f"{W}t":
            pieces.append(_CHARACTERS.get(found.tag, "\n"))
        else:
            raised = _value(found.getparent(), "rPr/vertAlign") == "superscript"
            pieces.append(" " * raised + (found.text or ""))
    return "".join(pieces)


def _points(extent: Any, side: str) -> float:
    return int(extent.get(side)) / EMU_PER_POINT
