"""Chooses each slide's layout and sizes. What does not fit shrinks a little, then goes on to another slide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import assert_never

from skills.kit.slides import DeckError, grid, measure, theme
from skills.kit.slides.content import Block, Chart, Figures, Paragraph, Picture, Slide, Table, Text, Visual, paragraph
from skills.kit.slides.grid import Grid
from skills.kit.slides.theme import BODY, GUTTER, Box, Layout, Place

SMALLEST = 16
_SMALLEST_TITLE = 20
_CONTINUED_SIZE = 18
_REFERENCES_SIZE = 14
_OVER_SOURCE = BODY._replace(height=BODY.height - GUTTER - 18)


@dataclass(frozen=True)
class Frame:
    """What fills one placeholder."""

    box: Box
    content: Text | Chart | Picture | Grid
    size: int = 0


@dataclass(frozen=True)
class Page:
    layout: Layout
    title: Frame
    frames: Sequence[Frame | None]
    """One for each of the layout's places."""
    notes: str


_Body = tuple[Layout, Sequence[Frame | None]]


def pages(slide: Slide) -> list[Page]:
    made = []
    for at, (layout, frames) in enumerate(_bodies(slide)):
        words = f"{slide.title} (continued)" if at else slide.title
        title = _fitted((paragraph(words, "heading"),), layout.title, _SMALLEST_TITLE)
        if not title:
            raise DeckError("the title is too long. Keep it under 100 characters")
        made.append(Page(layout, title, frames, "" if at else slide.notes))
    return made


def _bodies(slide: Slide) -> Iterator[_Body]:
    text = tuple(block for block in slide.blocks if isinstance(block, Paragraph))
    visuals = [block for block in slide.blocks if not isinstance(block, Paragraph)]
    if slide.kind == "references":
        yield from _flowed(text, _REFERENCES_SIZE)
    elif slide.kind != "content":
        layout = theme.COVER if slide.kind == "cover" else theme.SECTION
        frame = _fitted(text, layout.places[0])
        if not frame:
            raise DeckError("there is too much text under the title. Move some to a ## slide")
        yield layout, [frame if text else None]
    elif columns := _columns(slide.blocks):
        yield theme.COMPARISON, columns
    elif not text and len(visuals) == 2 and all(isinstance(each, Chart | Picture) for each in visuals):
        yield theme.TWO, [_alone([each], place) for each, place in zip(visuals, theme.TWO.places, strict=True)]
    else:
        for visual in visuals:
            bodies, text = _with_text(visual, text)
            yield from bodies
        if text:
            frame = _fitted(text, theme.ONE.places[0], _CONTINUED_SIZE)
            yield from [(theme.ONE, [frame])] if frame else _flowed(text, _CONTINUED_SIZE)


def _fitted(text: Text, place: Place, smallest: int = SMALLEST) -> Frame | None:
    box = place.box
    for size in range(place.size, smallest - 1, -2):
        if measure.height(text, size, box.width) <= box.height:
            return Frame(box, text, size)
    return None


def _groups(text: Text) -> list[Text]:
    """A heading stays with what follows it, and a point with those under it."""
    groups: list[Text] = []
    for each in text:
        if groups and (each.level or groups[-1][-1].role == "heading"):
            groups[-1] += (each,)
        else:
            groups.append((each,))
    return groups


def _flowed(text: Text, size: int) -> list[_Body]:
    def fits(part: Text, height: float = BODY.height) -> bool:
        return measure.height(part, size, BODY.width) <= height

    def parts_within(height: float) -> list[Text]:
        parts: list[Text] = []
        for piece in pieces:
            if parts and fits(parts[-1] + piece, height):
                parts[-1] += piece
            else:
                parts.append(piece)
        return parts

    pieces = [piece for group in _groups(text) for piece in ([group] if fits(group) else [(each,) for each in group])]
    if long := next((piece for piece in pieces if not fits(piece)), None):
        raise DeckError(f'"{long[0].text[:40]}..." is too long for a slide. Split it, or move it to Notes:')
    parts = parts_within(BODY.height)
    # The lowest height that needs no more slides spreads the text evenly.
    for height in range(int(BODY.height), 0, -30):
        if len(evener := parts_within(height)) > len(parts):
            break
        parts = evener
    return [(theme.ONE, [Frame(BODY, part, size)]) for part in parts]


def _columns(blocks: list[Block]) -> list[Frame | None]:
    """Exactly two headings make two columns, if each one's content fits."""
    starts = [at for at, each in enumerate(blocks) if isinstance(each, Paragraph) and each.role == "heading"]
    if len(starts) != 2 or starts[0]:
        return []
    parts = (blocks[:1], blocks[1 : starts[1]], blocks[starts[1] : starts[1] + 1], blocks[starts[1] + 1 :])
    frames = [_alone(part, place) for part, place in zip(parts, theme.COMPARISON.places, strict=True)]
    fitted = [frame for frame in frames if frame]
    if len(fitted) < len(frames):
        return []
    return [
        replace(frame, size=min(each.size or frame.size for each in fitted[at % 2 :: 2]))
        for at, frame in enumerate(fitted)
    ]


def _alone(blocks: Sequence[Block], place: Place) -> Frame | None:
    match blocks:
        case [Chart() | Picture() as visual]:
            return Frame(place.box, visual)
        case [Table() as table]:
            fitted = grid.whole(table, place.box.width, place.box.height)
            return Frame(place.box, fitted) if fitted else None
    text = tuple(each for each in blocks if isinstance(each, Paragraph))
    return _fitted(text, place) if text and len(text) == len(blocks) else None


def _with_text(visual: Visual, text: Text) -> tuple[list[_Body], Text]:
    """Also returns the text, if there was no room for it."""
    bodies: list[_Body]
    match visual:
        case Chart() | Picture():
            if [each.role for each in text] == ["source"] and (below := _below(text, BODY.top + _OVER_SOURCE.height)):
                return [(theme.ABOVE, [Frame(_OVER_SOURCE, visual), below])], ()
            for layout in (theme.BESIDE, theme.TWO) if text else ():
                if frame := _fitted(text, layout.places[1]):
                    return [(layout, [Frame(layout.places[0].box, visual), frame])], ()
            return [(theme.ONE, [Frame(BODY, visual)])], text
        case Table():
            room = BODY.height - GUTTER - measure.height(text, _CONTINUED_SIZE, BODY.width)
            shared = grid.whole(visual, BODY.width, room, 14) if text else None
            *first, last = [shared] if shared else grid.split(visual, BODY.width, BODY.height)
            bodies = [(theme.ONE, [Frame(BODY, part)]) for part in first]
            below = _below(text, BODY.top + last.height)
            bodies.append((theme.ABOVE, [Frame(BODY, last), below]) if below else (theme.ONE, [Frame(BODY, last)]))
            return bodies, () if below else text
        case Figures():
            cards = _cards(visual.cards, alone=not text)
            below = _below(text, cards[0].box.top + cards[0].box.height)
            unused = [None] * (len(theme.FIGURES.places) - 1 - len(cards))
            return [(theme.FIGURES, [*cards, *unused, below])], () if below else text
        case _:
            assert_never(visual)


def _below(text: Text, top: float) -> Frame | None:
    box = BODY._replace(top=top + GUTTER, height=BODY.top + BODY.height - top - GUTTER)
    return _fitted(text, replace(theme.ABOVE.places[1], box=box)) if text else None


def _cards(cards: Sequence[Text], *, alone: bool) -> list[Frame]:
    place = theme.FIGURES.places[0]
    width = (BODY.width - GUTTER * (len(cards) - 1)) / len(cards)
    inner = width - 2 * theme.CARD_INSET
    for size in range(place.size + 2, 11, -1):
        height = max(measure.height(card, size, inner) for card in cards) + 3 * theme.CARD_INSET
        unbroken = all(measure.widest_word(each, size) < inner * 0.98 for card in cards for each in card)
        one_line = size <= 14 or all(measure.line_count(card[0], size, inner) == 1 for card in cards)
        if unbroken and one_line and height <= 240:
            top = BODY.top + (BODY.height - height) * 0.4 if alone else place.box.top
            boxes = (Box(BODY.left + at * (width + GUTTER), top, width, height) for at in range(len(cards)))
            return [Frame(box, card, size) for box, card in zip(boxes, cards, strict=True)]
    raise DeckError("the key figures do not fit their cards. Write short values, such as $1.2M, and short labels")
