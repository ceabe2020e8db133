"""A report: a document with an author, charts and citations."""

from pathlib import Path

from skills.kit.documents.bibliography import read_sources
from skills.kit.documents.citations import STYLES, cite
from skills.kit.documents.reading import read
from skills.kit.documents.tree import Block, Document, Heading, Listing, Paragraph, Quote, Span, Table, plain


def report(path: Path) -> Document:
    document, style = uncited_report(path)
    cite(document, read_sources(), style)
    return document


def uncited_report(path: Path) -> tuple[Document, str]:
    """With the citation style that it asks for."""
    document, front = read(path, ("author", "date", "abstract", "style"))
    style = front.choice("style", STYLES)
    author, date = front.text("author"), front.text("date")
    document.author = plain(author)
    document.byline = [*author, Span("  ·  "), *date] if author and date else author or date
    if abstract := front.text("abstract", " "):
        document.blocks[:0] = [Heading([Span("Abstract")], 1), Paragraph(abstract)]
    draw_charts(document.blocks)
    return document, style


def draw_charts(blocks: list[Block]) -> None:
    for at, block in enumerate(blocks):
        if isinstance(block, Table) and block.chart:
            # Matplotlib takes seconds to load.
            from skills.kit.documents.plotting import chart

            blocks[at] = chart(block)
        elif isinstance(block, Listing | Quote):
            for inner in block.items if isinstance(block, Listing) else [block.blocks]:
                draw_charts(inner)
