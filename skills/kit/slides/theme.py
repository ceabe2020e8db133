# mypy: disable-error-code="import-not-found,import-untyped"
"""The slide master and its layouts. Lengths are in points."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pptx import Presentation
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.util import Pt

from skills.kit.slides import measure


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Place:
    """A placeholder, and the size of its text."""

    box: Box
    size: int
    kind: Literal["title", "cover", "subtitle", "content", "text", "heading", "card"] = "content"


@dataclass(frozen=True)
class Layout:
    name: str
    title: Place
    places: tuple[Place, ...]
    background: str = ""


WIDTH, HEIGHT = 960, 540
GUTTER = 24
CARD_INSET = 12
BODY = Box(48, 120, 864, 372)
FOOTER, NUMBER = Place(Box(48, 506, 760, 18), 11), Place(Box(832, 506, 80, 18), 11)

_TITLE = Place(Box(48, 22, 864, 74), 28, "title")
_LEFT, _RIGHT = BODY._replace(width=420), BODY._replace(left=492, width=420)

COVER = Layout(
    "Title Slide",
    Place(Box(72, 90, 816, 200), 44, "cover"),
    (Place(Box(72, 330, 816, 160), 22, "subtitle"),),
    "tx2",
)
SECTION = Layout(
    "Section Header", Place(Box(72, 130, 816, 160), 36, "title"), (Place(Box(72, 330, 816, 150), 20, "text"),), "bg2"
)
ONE = Layout("Title and Content", _TITLE, (Place(BODY, 24),))
TWO = Layout("Two Content", _TITLE, (Place(_LEFT, 20), Place(_RIGHT, 20)))
COMPARISON = Layout(
    "Comparison",
    _TITLE,
    tuple(
        place
        for side in (_LEFT, _RIGHT)
        for place in (Place(side._replace(height=40), 22, "heading"), Place(side._replace(top=172, height=320), 20))
    ),
)
BESIDE = Layout(
    "Content with Caption", _TITLE, (Place(BODY._replace(width=570), 20), Place(Box(642, 132, 270, 360), 18))
)
ABOVE = Layout("Content over Text", _TITLE, (Place(BODY._replace(height=250), 20), Place(Box(48, 394, 864, 98), 20)))
FIGURES = Layout(
    "Key Figures",
    _TITLE,
    (*(Place(Box(48 + 222 * at, 132, 198, 170), 20, "card") for at in range(4)), Place(Box(48, 326, 864, 166), 20)),
)
LAYOUTS = (COVER, ONE, SECTION, TWO, COMPARISON, BESIDE, ABOVE, FIGURES, Layout("Title Only", _TITLE, ()))


def blank_deck(footer: str) -> Any:
    """python-pptx's own template, with our theme, master and layouts in place of its 4:3 ones."""
    templates = FileSystemLoader(Path(__file__).with_name("templates"))
    jinja = Environment(loader=templates, undefined=StrictUndefined, autoescape=True, trim_blocks=True)
    jinja.filters["emu"] = lambda points: int(Pt(points))
    jinja.globals |= {"footer": footer, "FOOTER": FOOTER, "NUMBER": NUMBER, "INSET": CARD_INSET, "measure": measure}
    deck = Presentation()
    deck.slide_width, deck.slide_height = Pt(WIDTH), Pt(HEIGHT)
    del deck.element.sldSz.attrib["type"]
    for owner, unwanted in (
        (deck.part, RELATIONSHIP_TYPE.PRINTER_SETTINGS),
        (deck.part.package, RELATIONSHIP_TYPE.THUMBNAIL),
        (deck.part.package, RELATIONSHIP_TYPE.EXTENDED_PROPERTIES),
    ):
        owner.drop_rel(owner.relate_to(owner.part_related_by(unwanted), unwanted))
    for spare in list(deck.slide_layouts)[len(LAYOUTS) :]:
        deck.slide_layouts.remove(spare)
    master = deck.slide_master
    master.part.part_related_by(RELATIONSHIP_TYPE.THEME).blob = jinja.get_template("theme.xml.j2").render().encode()
    for part in list(parse_xml(jinja.get_template("master.xml.j2").render(layout=ONE))):
        master.element.replace(master.element.find(part.tag), part)
    for target, layout in zip(deck.slide_layouts, LAYOUTS, strict=True):
        ours = parse_xml(jinja.get_template("layout.xml.j2").render(layout=layout))
        target.element.attrib.clear()
        target.element.attrib.update(ours.attrib)
        target.element[:] = list(ours)
    return deck
