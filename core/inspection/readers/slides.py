# mypy: disable-error-code="import-not-found,import-untyped"
"""PowerPoint decks. Each slide is a section."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from core.inspection.readers.contents import Contents, Unreadable, counted
from core.inspection.readers.office import EMU_PER_POINT, add_drawings, add_links, require_package

_RUNNING = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)


def read(path: Path, contents: Contents) -> str:
    require_package(path, "ppt", "a PowerPoint deck")
    with path.open("rb") as file:
        slides = Presentation(file).slides
    filled = False
    for number, slide in enumerate(slides, 1):
        if contents.full():
            break
        shapes = list(_shapes(slide.shapes))
        title = _title(slide, shapes)
        contents.heading(" ".join(_paragraphs(title.element)) if title else f"Slide {number}", 1)
        for shape in shapes:
            element = shape.element
            filled |= any(_paragraphs(element)) or element.tag.endswith(("}pic", "}graphicFrame"))
            if rows := element.findall(".//{*}tr"):
                for row in rows:
                    contents.row(" ".join(_paragraphs(cell)) for cell in row.iterfind("{*}tc"))
            elif shape is not title:
                for paragraph in _paragraphs(element):
                    contents.line(paragraph)
            size = (shape.width / EMU_PER_POINT, shape.height / EMU_PER_POINT) if shape.width and shape.height else None
            add_drawings(contents, f"slide {number}", element, slide.part, size)
        add_links(contents, slide.part)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            for paragraph in _paragraphs(notes.element):
                contents.line(paragraph)
    if not filled:
        raise Unreadable("its slides are blank" if len(slides) else "it has no slides")
    return f"PowerPoint deck, {counted(len(slides), 'slide')}"


def _shapes(shapes: Any) -> Iterator[Any]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        elif not (shape.is_placeholder and shape.placeholder_format.type in _RUNNING):
            yield shape


def _title(slide: Any, shapes: list[Any]) -> Any:
    """On a slide that is built of text boxes, it is the highest of those that hold one short paragraph."""
    worded = [shape for shape in shapes if shape.has_text_frame and any(_paragraphs(shape.element))]
    if named := [shape for shape in worded if shape == slide.shapes.title]:
        return named[0]
    short = [shape for shape in worded if len(_paragraphs(shape.element)) == 1 and len(shape.text_frame.text) <= 150]
    return min(short, key=lambda shape: shape.top or 0, default=None)


def _paragraphs(element: Any) -> list[str]:
    paragraphs = []
    for paragraph in element.iter("{*}p"):
        runs = [run for run in paragraph if run.get("type") != "slidenum"]
        text = "".join(" " if run.tag.endswith("}br") else run.findtext("{*}t") or "" for run in runs).strip()
        if text:
            numbered = paragraph.find("{*}pPr/{*}buAutoNum")
            start = None if numbered is None else int(numbered.get("startAt", 1))
            before = sum(
                other.find("{*}pPr/{*}buAutoNum") is not None for other in paragraph.itersiblings(preceding=True)
            )
            paragraphs.append(text if start is None else f"{start + before}. {text}")
    return paragraphs
