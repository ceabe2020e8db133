# mypy: disable-error-code="import-not-found,import-untyped"
"""Finding a picture, and making it one that every format can hold."""

from io import BytesIO
from pathlib import Path
from urllib.parse import unquote

import typst
from PIL import Image, ImageOps

from skills.kit.documents.tree import DocumentError, Picture

_AREAS = [Path("/mnt/user-data", name) for name in ("workspace", "outputs", "uploads", "")]
_MOST_PIXELS = 2600
_SVG_PAGE = b"#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg), width: 450pt)"


def find_picture(address: str, folder: Path, line: int) -> Picture:
    name = unquote(address).removeprefix("sandbox:").removeprefix("file://")
    if "://" in name or name.startswith("data:"):
        raise DocumentError(f"the picture {name[:80]} is not a file. Save it in the workspace and give its name.", line)
    path = next((each / name for each in (folder, *_AREAS) if (each / name).is_file()), None)
    if not path:
        there = sorted(each.name for area in _AREAS for each in area.glob("*.[pjs][npv]*g"))[:20]
        hint = f"There are: {', '.join(there)}." if there else "Make it first, or remove this line."
        raise DocumentError(f"the picture {name} does not exist. {hint}", line)
    try:
        return picture_of(_drawn(path) if path.suffix.lower() == ".svg" else path.read_bytes())
    except (OSError, ValueError, typst.TypstError, Image.DecompressionBombError) as error:
        raise DocumentError(f"{name} cannot be read as a picture. Use a PNG, JPEG or SVG file.", line) from error


def picture_of(data: bytes) -> Picture:
    with Image.open(BytesIO(data)) as original:
        photo = original.format == "JPEG"
        points = 72 / max(float(original.info.get("dpi", (0,))[0]), 96)
        image = ImageOps.exif_transpose(original).convert("RGBA")
    width, height = image.width * points, image.height * points
    image.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
    flat, saved = Image.new("RGB", image.size, "white"), BytesIO()
    flat.paste(image, mask=image)
    flat.save(saved, "JPEG" if photo else "PNG", quality=90)
    return Picture(saved.getvalue(), "jpeg" if photo else "png", width, height)


def _drawn(path: Path) -> bytes:
    inputs = {"svg": path.read_text(encoding="utf-8")}
    return bytes(typst.compile(_SVG_PAGE, format="png", ppi=250, sys_inputs=inputs, ignore_system_fonts=True))
