"""Makes the files that the tests inspect, in the folder that it is run in. It runs in a sandbox. All is made up."""

import io
import tarfile
import zipfile
from pathlib import Path

import docx
import matplotlib.pyplot as plt
import numpy as np
import openpyxl
import pptx
import pypdfium2 as pdfium
import typst
from matplotlib.backends.backend_pdf import PdfPages
from openpyxl.chart import BarChart, Reference
from PIL import Image, ImageDraw
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

REPORT = """
#set page(paper: "a6", numbering: "1", header: [Example Institute])
#set text(9pt)
#set par(justify: true)
= Findings
Output rose by 13.5 in 2020#footnote[A note.]. #lorem(170) The end.

== Data
#figure(image("line.svg"), caption: [Drawn])
#figure(image("bars.png"), caption: [Embedded])
#figure(image("legend-only.png"), caption: [Nothing])
#figure(image("bars.png", width: 80%), caption: [Again])
#image("pie.png", width: 1cm)
#table(columns: (2.4cm, 1cm, 1cm), [Study], [N], [Gain], [A trial with a name that wraps], [249], [13])
```
limit = 98765
```
= References
#set par(hanging-indent: 1.5em, spacing: 0.65em)
#for year in range(2010, 2019) [
  Example Institute. (#year). Internationalization of telecommuting characteristics in organizations.
  #link("https://example.org/papers/working-from-home/long-address-of-the-paper-" + str(year) + ".html")

]
"""


def legend_only(axes):
    axes.plot([], [], label="Remote")
    axes.plot([], [], "o--", label="Office")
    axes.legend()
    axes.grid(ls="--")


def timeline(axes):
    axes.axis("off")
    axes.axhline(0, color="grey")
    for year, height in ((2017, 1), (2019, -1), (2022, 2)):
        axes.plot([year, year], [0, height], color="grey")
        axes.plot(year, 0, "o")
        axes.text(year, height, f"Paper of {year}")


CHARTS = {
    "line.svg": ("default", lambda axes: axes.plot([1, 3, 2])),
    "bars.png": ("ggplot", lambda axes: axes.bar(["North", "South"], [3, 2])),
    "pale-bars.png": ("default", lambda axes: axes.bar(list("abc"), [3, 2.6, 2.8], color="gainsboro")),
    "points.jpg": ("seaborn-v0_8", lambda axes: axes.scatter([1, 2, 3], [3, 1, 2], s=14)),
    "pie.png": ("default", lambda axes: axes.pie([3, 2], labels=["North", "South"])),
    "heat.png": ("dark_background", lambda axes: axes.imshow(np.arange(12).reshape(3, 4))),
    "dashes.png": ("default", lambda axes: axes.plot([1, 2, 4], "k--")),
    "timeline.png": ("default", timeline),
    "legend-only.png": ("default", legend_only),
    "dark-axes.png": ("dark_background", lambda axes: axes.grid()),
    "zero-bars.png": ("seaborn-v0_8", lambda axes: axes.bar(["North", "South"], [0, 0])),
    "axes.svg": ("ggplot", lambda axes: None),
}


def chart(style, draw, target, **options):
    with plt.style.context(style):
        figure, axes = plt.subplots(figsize=(6, 4))
        axes.set(title="Output by year", xlabel="Year", ylabel="Index")
        draw(axes)
        figure.savefig(target, **options)
        plt.close(figure)


def pictures():
    for name, (style, draw) in CHARTS.items():
        chart(style, draw, name)
    Image.new("RGB", (600, 400), "white").save("blank.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8)).save("photo.png")
    emblem = Image.new("RGB", (400, 400), "white")
    ImageDraw.Draw(emblem).ellipse((40, 40, 360, 360), "teal")
    emblem.save("emblem.png")
    Path("cut.png").write_bytes(Path("bars.png").read_bytes()[:3000])


def pdfs():
    Path("report.typ").write_text(REPORT)
    tagged = typst.compile("report.typ")
    Path("tagged.pdf").write_bytes(tagged)
    Path("cut.pdf").write_bytes(tagged[: len(tagged) // 2])
    # Copied pages have neither tags nor an outline.
    bare = pdfium.PdfDocument.new()
    bare.import_pages(pdfium.PdfDocument(tagged))
    bare.save("bare.pdf")
    Path("blank.pdf").write_bytes(typst.compile(b'#set page(numbering: "1")\n#pagebreak()'))
    Path("long.pdf").write_bytes(typst.compile(b"#for n in range(1000) [#pagebreak(weak: true) Words]"))
    with PdfPages("plots.pdf") as pages:
        chart(*CHARTS["bars.png"], pages, format="pdf")
        chart("default", lambda axes: None, pages, format="pdf")


def word():
    document = docx.Document()
    document.add_heading("Findings", 1)
    document.add_paragraph("Café output rose.")
    document.add_heading("Data", 2)
    for name, width in (("bars.png", 12), ("bars.png", 9), ("zero-bars.png", 12), ("pie.png", 1)):
        document.add_picture(name, width=docx.shared.Cm(width))
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("249", "13"), strict=True):
        cell.text = text
    document.add_heading("References", 1)
    for text in ("First source.", "Second source."):
        document.add_paragraph(text, "List Number")
    document.part.relate_to("https://example.org/a", docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    document.save("styled.docx")
    document = docx.Document()
    document.add_paragraph().add_run("Summary").bold = True
    document.add_paragraph("All is well.")
    document.save("bold.docx")
    docx.Document().save("blank.docx")


def deck():
    slides = (presentation := pptx.Presentation()).slides
    for title, values in (("Share", [4, 6]), ("Outlook", [None, None])):
        slide = slides.add_slide(presentation.slide_layouts[5])
        slide.shapes.title.text = title
        slide.notes_slide.notes_text_frame.text = f"Say what {title} means."
        data = CategoryChartData()
        data.categories = ["North", "South"]
        data.add_series("2024", values)
        slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 2_000_000, 6_000_000, 4_000_000, data)
    presentation.save("deck.pptx")


def workbook():
    sheet = (book := openpyxl.Workbook()).active
    sheet.title = "Q1 sales"
    sheet.append(["North", 1.5, "=B1*2"])
    for column in (2, 9):
        bars = BarChart()
        bars.add_data(Reference(sheet, column, 1, column, 3))
        sheet.add_chart(bars)
    book.save("sales.xlsx")


def archives():
    with zipfile.ZipFile("app.zip", "w") as archive:
        archive.writestr("app/main.py", "def main():\n    pass\n")
        archive.write("blank.png")
    Path("cut.zip").write_bytes(Path("app.zip").read_bytes()[:-40])
    with tarfile.open("app.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("notes.txt")
        member.size = 5
        archive.addfile(member, io.BytesIO(b"hello"))
    with (
        zipfile.ZipFile("vast.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/zeros", "w") as zeros,
    ):
        for _ in range(201):
            zeros.write(bytes(2**20))


if __name__ == "__main__":
    for make in (pictures, pdfs, word, deck, workbook, archives):
        make()
