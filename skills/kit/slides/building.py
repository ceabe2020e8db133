"""Builds a deck from its outline."""

from pathlib import Path

from skills.kit.documents.tree import DocumentError
from skills.kit.slides import DeckError, naming_faults
from skills.kit.slides.content import Chart
from skills.kit.slides.layout import Page, pages
from skills.kit.slides.outline import MOST_SLIDES, read_outline
from skills.kit.slides.references import with_references
from skills.kit.slides.writing import Deck


def build(source: Path, target: Path) -> str:
    """Returns a summary. On a DeckError, nothing is written."""
    if target.suffix.lower() != ".pptx":
        raise DeckError(f"{target.name} must end in .pptx.")
    try:
        outline = read_outline(source)
        slides = with_references(outline.slides, outline.style)
    except DocumentError as error:
        raise DeckError(f"{source.name}, {error}") from error
    deck = Deck(slides[0].title, source.read_text(encoding="utf-8"))
    made: list[Page] = []
    faults: list[str] = []
    remarks = []
    for slide in slides:
        with naming_faults(slide, faults):
            made += (laid_out := pages(slide))
            if len(made) > MOST_SLIDES:
                faults.append(f"The deck runs to more than {MOST_SLIDES} slides, which is the most.")
                break
            for page in laid_out:
                deck.add(page)
            if laid_out[1:] and slide.kind != "references":
                remarks.append(f"{slide.label} did not fit on one slide, and is continued.")
    if faults:
        raise DeckError("\n".join(faults))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(deck.as_bytes())
    charts = sum(isinstance(frame.content, Chart) for page in made for frame in page.frames if frame)
    return "\n".join([*remarks, f"Wrote {target}. Slides: {len(made)}. Charts: {charts}."])
