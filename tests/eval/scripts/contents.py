"""Write what each delivered file holds, as JSON: `contents.py RESULT FILE...`."""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

CHART_POINTS = (120, 60)
"""The least width and height of a chart on a page. Logos and rules are smaller."""


def is_drawn(picture):
    """Whether there are marks in the middle, where a chart has its data and empty axes have at most a pale grid."""
    from PIL import Image, ImageChops

    if picture.width < 200 or picture.height < 100:
        return False
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")
    middle = flat.crop((flat.width * 0.2, flat.height * 0.2, flat.width * 0.85, flat.height * 0.8))
    area = middle.width * middle.height
    _, ground = max(middle.getcolors(area))
    contrasts = ImageChops.difference(middle, Image.new("RGB", middle.size, ground)).getcolors(area)
    return sum(count for count, contrast in contrasts if max(contrast) > 90) > area / 1000


def drawn(data):
    from PIL import Image, UnidentifiedImageError

    try:
        return is_drawn(Image.open(io.BytesIO(data)))
    except UnidentifiedImageError:
        return False


def image(path):
    return {"charts": int(drawn(path.read_bytes()))}


def pdf(path):
    import pdfplumber

    pages, charts, tables = [], 0, 0
    with pdfplumber.open(path) as document:
        for page in document.pages:
            # A slanted watermark's letters would land in the middle of words.
            level = page.filter(lambda each: each["object_type"] != "char" or abs(each["matrix"][1]) < 0.01)
            slanted = "".join(char["text"] for char in page.chars if abs(char["matrix"][1]) >= 0.01)
            text = level.extract_text(x_tolerance=1.5)
            pages.append(f"{text}\n{slanted}")
            charts += _charts_on(page, len(re.findall(r"^Fig(?:ure|\.)\s*\d+(?![\d,]| [a-z])", text, re.M)))
            tables += len(re.findall(r"^Table\s*\d+(?![\d,]| [a-z])", text, re.M)) or len(page.find_tables())
    return {"pages": pages, "charts": charts, "tables": tables}


def _charts_on(page, captions):
    """Every large picture counts. A drawing made of shapes needs a caption too, since a table is also made of them."""

    def filled(boxes):
        large = [box for box in boxes if box[2] - box[0] >= CHART_POINTS[0] and box[3] - box[1] >= CHART_POINTS[1]]
        whole = page.to_image(resolution=144).original if large else None
        return [is_drawn(whole.crop([2 * side for side in box])) for box in large]

    def boxes(objects):
        return [(each["x0"], each["top"], each["x1"], each["bottom"]) for each in objects]

    pictures = filled(boxes(page.images))
    if captions <= len(pictures):
        return sum(pictures)
    shapes = [box for box in boxes(page.rects + page.lines + page.curves) if box[3] - box[1] < 0.8 * page.height]
    return sum(pictures) + min(captions - len(pictures), sum(filled(_bands(shapes))))


def _bands(boxes):
    """The boxes, merged wherever no clear strip of the page lies between them."""
    bands = []
    for left, top, right, bottom in sorted(boxes, key=lambda box: box[1]):
        if bands and top <= bands[-1][3] + 12:
            last = bands.pop()
            left, top, right, bottom = min(left, last[0]), last[1], max(right, last[2]), max(bottom, last[3])
        bands.append((left, top, right, bottom))
    return bands


def word(path):
    import docx

    document = docx.Document(path)
    parts = [each.target_part for each in document.part.rels.values() if not each.is_external]
    margins = [part.element for part in parts if re.search(r"/(header|footer)\d*\.xml", part.partname)]
    lines = [paragraph.text for root in (*margins, document.element) for paragraph in root.xpath(".//w:p")]
    pictures = [document.part.related_parts[name].blob for name in document.element.xpath(".//a:blip/@r:embed")]
    native = sum("/charts/" in part.partname and b"<c:v>" in part.blob for part in parts)
    return {"pages": ["\n".join(lines)], "charts": sum(map(drawn, pictures)) + native, "tables": len(document.tables)}


def deck(path):
    import pptx

    pages, notes, charts = [], [], 0
    for slide in pptx.Presentation(path).slides:
        paragraphs = slide.element.xpath(".//a:p")
        pages.append("\n".join(paragraph.text.replace("\v", " ") for paragraph in paragraphs if paragraph.text))
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame is not None:
            notes.append(slide.notes_slide.notes_text_frame.text)
        related = slide.part.related_part
        charts += sum(drawn(related(name).blob) for name in slide.element.xpath(".//p:pic//a:blip/@r:embed"))
        for name in slide.element.xpath(".//c:chart/@r:id"):
            charts += any(any(series.values) for plot in related(name).chart.plots for series in plot.series)
    return {"pages": pages, "notes": "\n".join(notes), "charts": charts}


def workbook(path):
    import openpyxl

    sheets = openpyxl.load_workbook(path, data_only=True).worksheets
    rows = [[" | ".join(str(cell) for cell in row if cell is not None) for row in sheet.values] for sheet in sheets]
    return {"pages": ["\n".join(each) for each in rows]}


def archive(path):
    with zipfile.ZipFile(path) as opened:
        return {"pages": ["\n".join(opened.namelist())]}


READERS = {".pdf": pdf, ".docx": word, ".pptx": deck, ".xlsx": workbook, ".zip": archive}
READERS |= dict.fromkeys((".png", ".jpg", ".jpeg"), image)


def read(path):
    try:
        return READERS.get(path.suffix.lower(), lambda _: {})(path)
    except Exception as error:  # noqa: BLE001 - each library has its own ways to refuse a broken file
        return {"error": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps([read(Path(name)) for name in sys.argv[2:]]))
