# mypy: disable-error-code="import-not-found,import-untyped"
"""An image, or a page of a PDF, made anew: upright, of a size that models take, and without its metadata."""

import io
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from .report import IMAGE_BYTES, Refused, Report

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "HEIF", "AVIF", "BMP", "TIFF")
MOST_PIXELS = 120_000_000
# Providers scale anything larger down themselves.
SHOWN_PIXELS = 1_200_000
SHOWN_SIDE = 2000


def read(path: Path, page: str = "1") -> Report:
    with path.open("rb") as file:
        is_pdf = file.read(5) == b"%PDF-"
    image, about = _page(path, int(page)) if is_pdf else _picture(path)
    # Sharp text stays sharp in PNG, but a photo is ten times the size.
    content, media_type = _saved(image, "PNG"), "image/png"
    if len(content) > IMAGE_BYTES // 6:
        content, media_type = _saved(image, "JPEG"), "image/jpeg"
    return Report(about, media_type=media_type, payload=content)


def _picture(path: Path) -> tuple[Image.Image, str]:
    register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None
    try:
        image = Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        raise Refused(f"it is damaged, or is none of {', '.join(FORMATS)} and PDF") from None
    width, height = image.size
    if width * height > MOST_PIXELS:
        raise Refused(f"it has {width} by {height} pixels, and my limit is {MOST_PIXELS // 10**6} million")
    frames = getattr(image, "n_frames", 1)
    scale = min(1.0, _scale(width, height))
    image.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256)
    image = ImageOps.exif_transpose(image).convert("RGBA")
    side = max(1, round(max(width, height) * scale))
    image.thumbnail((side, side))
    # Most providers would put black behind it, and hide a chart's labels.
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    about = f"{flat.width} by {flat.height} pixels" + (f", {scale:.0%} of its size" if scale < 1 else "")
    return flat, about + (f", the first of {frames} frames" if frames > 1 else "")


def _page(path: Path, number: int) -> tuple[Image.Image, str]:
    from .pdf import open_pdf

    document = open_pdf(path)
    if number > len(document):
        raise Refused(f"its last page is {len(document)}")
    page = document[number - 1]
    return page.render(scale=_scale(*page.get_size())).to_pil().convert("RGB"), f"page {number} of {len(document)}"


def _scale(width: float, height: float) -> float:
    return float(min((SHOWN_PIXELS / (width * height)) ** 0.5, SHOWN_SIDE / max(width, height)))


def _saved(image: Image.Image, kind: str) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=85)
    return buffer.getvalue()
