# mypy: disable-error-code="import-not-found,import-untyped"
"""Opening pictures, whether they are files or lie within one."""

import io
import re
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image

from core.inspection.readers.contents import Contents, Unreadable
from core.inspection.readers.plots import LONGER_SIDE, problem_of

MAX_PIXELS = 80_000_000
_SMALLEST_PIXELS = (160, 100)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_SHOW_DRAWING = b'#set page(width: auto, height: auto, margin: 0pt, fill: none)\n#image("drawing.svg")'


def read(path: Path, contents: Contents) -> str:
    data, name = path.read_bytes(), PurePosixPath(contents.name)
    called, picture = _open(data)
    suffix = name.suffix.lower()
    if called != Image.registered_extensions().get(suffix, "SVG"):
        raise Unreadable(f"its name ends in {suffix}, but it is a picture of the type {called}")
    contents.picture("", data, name=name.name)
    return "SVG picture" if called == "SVG" else f"{called} picture, {picture.width} by {picture.height} pixels"


def judge(data: bytes) -> str | None:
    try:
        _, picture = _open(data)
    except Unreadable as problem:
        return str(problem)
    if picture.width < _SMALLEST_PIXELS[0] or picture.height < _SMALLEST_PIXELS[1]:
        return None
    return problem_of(picture)


def _open(data: bytes) -> tuple[str, Any]:
    if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and b"<svg" in data[:4000]:
        return "SVG", _draw(data)
    try:
        picture = Image.open(io.BytesIO(data), formats=_FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        picture.load()
    except Image.DecompressionBombError:
        raise Unreadable(f"it has over {MAX_PIXELS // 10**6} million pixels, which is too many to open") from None
    except (OSError, SyntaxError, ValueError):
        raise Unreadable("it is not a picture, or is damaged or cut short") from None
    return picture.format.replace("MPO", "JPEG"), picture


def _draw(svg: bytes) -> Any:
    import pypdfium2 as pdfium
    import typst

    # Within HTML, a drawing need not name its namespace.
    if not re.search(rb"\sxmlns\s*=", svg[:4000]):
        svg = svg.replace(b"<svg", b'<svg xmlns="http://www.w3.org/2000/svg"', 1)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "drawing.svg").write_bytes(svg)
        Path(folder, "page.typ").write_bytes(_SHOW_DRAWING)
        try:
            page = pdfium.PdfDocument(typst.compile(f"{folder}/page.typ"))[0]
        except (typst.TypstError, RuntimeError):
            raise Unreadable("it is not valid SVG") from None
    return page.render(scale=min(2.5, LONGER_SIDE / max(page.get_size())), fill_color=(0, 0, 0, 0)).to_pil()
