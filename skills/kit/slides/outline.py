"""Splits a Markdown outline into slides, forgiving the usual slips."""

import re
from dataclasses import dataclass
from pathlib import Path

from skills.kit.documents.citations import STYLES
from skills.kit.documents.front import take_front
from skills.kit.documents.inline import printable
from skills.kit.documents.tree import plain
from skills.kit.slides import DeckError, naming_faults
from skills.kit.slides.blocks import PARSER, inline, slides_of
from skills.kit.slides.content import Paragraph, Slide

MOST_BYTES = 200_000
MOST_SLIDES = 100
MOST_LINES = 4000
_NUMBERED = re.compile(r"^slide \d+\s*[:.–—-]\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Outline:
    slides: list[Slide]
    style: str


def read_outline(path: Path) -> Outline:
    lines = _lines(path)
    front = take_front(lines)
    tokens = PARSER.parse("\n".join(lines))
    headings = [
        (token.map[0], int(token.tag[1]), _NUMBERED.sub("", plain(list(inline(tokens[at + 1].content)))))
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]
    deepest = 2 if any(level <= 2 for _, level, _ in headings[1:]) else 3
    starts = [heading for heading in headings if heading[1] <= deepest]
    title = plain(front.text("title", " "))
    if title and (not starts or starts[0][2].casefold() != title.casefold()):
        starts.insert(0, (-1, 1, title))
    elif not starts or (starts[0][1] != 1 and not title):
        raise DeckError("There is no title. Begin with `# The deck's title`, then `## A title` for each slide.")
    if len(starts) > MOST_SLIDES:
        raise DeckError(f"There are {len(starts)} slides, and {MOST_SLIDES} is the most.")
    if stray := next((at for at, line in enumerate(lines[: max(starts[0][0], 0)], 1) if line.strip()), 0):
        raise DeckError(f"Line {stray} comes before the title, and is on no slide. Move or remove it.")

    slides: list[Slide] = []
    faults: list[str] = []
    for at, (start, level, name) in enumerate(starts):
        end, next_level, _ = starts[at + 1] if at + 1 < len(starts) else (len(lines), 0, "")
        slide = Slide(name, line=start + 1)
        with naming_faults(slide, faults):
            if not name:
                raise DeckError("it has no title")
            # The empty lines keep the parser's line numbers those of the file.
            made = slides_of(slide, [""] * (start + 1) + lines[start + 1 : end], path.parent)
            slides += _with_kind(made, first=not at, divides=level == 1 and next_level > 1)
    if faults:
        raise DeckError("\n".join(faults))
    if len(slides) == 1:
        raise DeckError("There is only a title. Begin each slide with `## Its title`.")
    under = [front.text(key) for key in ("subtitle", "author", "date")]
    slides[0].blocks[:0] = [Paragraph(tuple(text)) for text in under if text]
    return Outline(slides, front.choice("style", dict(reversed(STYLES.items()))))


def _lines(path: Path) -> list[str]:
    if not path.is_file():
        raise DeckError(f"{path} does not exist. Write the outline first.")
    if path.stat().st_size > MOST_BYTES:
        raise DeckError(f"{path} is over the limit of {MOST_BYTES:,} bytes.")
    try:
        lines = printable(path.read_text(encoding="utf-8")).rstrip().expandtabs(4).split("\n")
    except UnicodeDecodeError as error:
        raise DeckError(f"{path} is not Markdown in UTF-8.") from error
    if max(len(lines), *map(len, lines)) > MOST_LINES:
        raise DeckError(f"{path} is over the limit of {MOST_LINES:,} lines, or of as many characters in a line.")
    wrapped = re.fullmatch(r"`{3,}(markdown|md)", lines[0].strip()) and lines[-1].startswith("```")
    return ["", *lines[1:-1]] if wrapped else lines


def _with_kind(made: list[Slide], *, first: bool, divides: bool) -> list[Slide]:
    """A title page holds a few lines at most. More than that goes on a slide after it."""
    slide = made[0]
    brief = len(made) == 1 and all(isinstance(each, Paragraph) and each.role != "code" for each in slide.blocks)
    brief = brief and len(slide.blocks) <= 4
    if brief and (first or divides or not slide.blocks):
        slide.kind = "cover" if first else "section"
    elif first:
        return [Slide(slide.title, kind="cover", line=slide.line), *made]
    return made
