# mypy: disable-error-code="import-not-found,import-untyped"
"""The document as a PDF. It reaches Typst as JSON for a fixed template, so none of its text is ever evaluated."""

import json
import unicodedata
from dataclasses import asdict, fields, is_dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import typst
from fontTools.ttLib import TTFont

from skills.kit.documents import layout
from skills.kit.documents.tree import Code, Document, DocumentError, Picture, Span, Table, plain, texts, walk
from skills.kit.fonts import cjk_font

_TEMPLATE = Path(__file__).with_name("document.typ")
_LOOKALIKES = {"✅": "✓", "❌": "✗", "⭐": "★", "\ufe0f": ""}


def as_pdf(document: Document) -> bytes:
    folders = [cjk_font().parent, _dejavu()]
    changes = str.maketrans(dict.fromkeys(_unprintable(document), "") | _LOOKALIKES)
    with TemporaryDirectory() as root:

        def encoded(value: object) -> object:
            if isinstance(value, Span):
                return asdict(value) | {"text": value.text.translate(changes)}
            if isinstance(value, Picture):
                path = Path(root, f"{len(list(Path(root).iterdir()))}.{value.format}")
                path.write_bytes(value.data)
                return {"path": path.name, "width": layout.picture_width(value, document.paper)}
            assert is_dataclass(value)
            extra = asdict(layout.grid(value, document.paper)) if isinstance(value, Table) else {}
            return (
                {each.name: getattr(value, each.name) for each in fields(value)} | extra | {"is": type(value).__name__}
            )

        page = {
            "running": layout.running_title(document).translate(changes),
            "cjk": f"Noto Sans CJK {layout.cjk_region(document)}",
            "margin": layout.MARGIN,
            "padding": layout.CELL_PADDING,
            "indent": layout.INDENT,
            "runs": layout.runs(document),
        }
        parts = {"document": replace(document, blocks=[]), "page": page}
        inputs = {name: json.dumps(part, default=encoded) for name, part in parts.items()}
        main = Path(root, _TEMPLATE.name)
        main.write_bytes(_TEMPLATE.read_bytes())
        try:
            return bytes(typst.compile(main, font_paths=folders, ignore_system_fonts=True, sys_inputs=inputs))
        except typst.TypstError as error:
            raise DocumentError(f"the PDF could not be laid out: {error.message}") from error


def _dejavu() -> Path:
    """Matplotlib's fonts, found without the second that importing it takes."""
    package = find_spec("matplotlib")
    assert package
    return Path(str(package.origin)).parent / "mpl-data" / "fonts" / "ttf"


def _unprintable(document: Document) -> list[str]:
    """Symbols that no font has, which are left out. Letters cannot be left out."""
    code = "".join(block.source for block in walk(document.blocks) if isinstance(block, Code))
    rare = {each for each in code + "".join(map(plain, texts(document))) if each > "ſ" and each not in _LOOKALIKES}
    for font in (_dejavu() / "DejaVuSans.ttf", cjk_font()):
        if rare:
            rare -= set(map(chr, TTFont(font, fontNumber=0, lazy=True)["cmap"].getBestCmap()))
    if letters := sorted(each for each in rare if unicodedata.category(each) == "Lo"):
        line = next((span.line for text in texts(document) for span in text if letters[0] in span.text), 0)
        raise DocumentError(f"the PDF's fonts lack {' '.join(letters[:8])}. Build a .docx file instead.", line)
    if rare:
        document.notes.append(f"Left out of the PDF, whose fonts lack them: {' '.join(sorted(rare))}")
    return sorted(rare)
