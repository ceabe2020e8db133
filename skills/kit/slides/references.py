"""Turns ids such as [@S3] into citations, and adds the References slide."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import assert_never

from skills.kit.documents import tree
from skills.kit.documents.bibliography import read_sources
from skills.kit.documents.citations import cite
from skills.kit.documents.tree import Span, plain
from skills.kit.slides.content import Block, Chart, Figures, Paragraph, Picture, Slide, Table, Text

_OWN_LIST = re.compile(r"references|sources|bibliography|works cited", re.IGNORECASE)


def with_references(slides: list[Slide], style: str) -> list[Slide]:
    """A list that the writer typed gives way to ours, if anything is cited by id."""
    own = [slide for slide in slides[1:] if _OWN_LIST.fullmatch(slide.title)]
    texts: list[tree.Text] = []

    def collect(text: tree.Text) -> tree.Text:
        texts.append(text)
        return text

    kept = [_reworded(slide, collect) for slide in slides if slide not in own]
    for slide in own:
        ids = (
            key for each in slide.blocks if isinstance(each, Paragraph) for key in re.findall(r"\[@?S\d+\]", each.text)
        )
        texts += [[Span(key, slide.line)] for key in ids]
    document = tree.Document([], [tree.Paragraph(text) for text in texts])
    sources = read_sources()
    cite(document, sources, style)
    listed = next((block for block in document.blocks if isinstance(block, tree.References)), None)
    if not listed:
        if sources:
            print(f"Nothing is cited, so there is no References slide. Cite a source as [@{next(iter(sources))}].")
        return slides
    if own:
        print("Your own list of sources was left out. The References slide is made from the ids that you cite.")
    cited = iter(texts)
    entries: list[Block] = [
        Paragraph(tuple(entry), "number" if listed.numbered else "plain", number=at)
        for at, entry in enumerate(listed.entries, 1)
    ]
    return [
        *(_reworded(slide, lambda _: next(cited)) for slide in kept),
        Slide("References", entries, kind="references"),
    ]


def _reworded(slide: Slide, change: Callable[[tree.Text], tree.Text]) -> Slide:
    """Passes every text of the slide through `change`, always in the same order."""

    def string(text: str) -> str:
        return plain(change([Span(text, slide.line)]))

    def paragraphs(text: Text) -> Text:
        return tuple(replace(each, runs=tuple(change(list(each.runs)))) for each in text)

    def block(each: Block) -> Block:
        match each:
            case Paragraph():
                return paragraphs((each,))[0]
            case Table():
                return Table(tuple(map(paragraphs, each.rows)))
            case Figures():
                return Figures(tuple(map(paragraphs, each.cards)))
            case Chart():
                return replace(each, title=string(each.title), categories=tuple(map(string, each.categories)))
            case Picture():
                return replace(each, description=string(each.description))
            case _:
                assert_never(each)

    return replace(slide, title=string(slide.title), blocks=list(map(block, slide.blocks)), notes=string(slide.notes))
