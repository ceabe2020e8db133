"""Each platform's side of its markup: what a person sees, who is notified, and what may be fetched.

The length of a message's text is the emulators' business.
"""

from dataclasses import dataclass

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))


class BadMarkup(Exception):
    """The platform refuses the message. The text is the platform's own."""


@dataclass(frozen=True)
class Entity:
    """A styled stretch, named as Telegram names it. It counts UTF-16 units, zero-width characters included."""

    type: str
    offset: int
    length: int
    text: str
    url: str = ""
    language: str = ""


@dataclass(frozen=True)
class Shown:
    text: str
    pings: tuple[str, ...] = ()
    entities: tuple[Entity, ...] = ()
    """What the markup asked for. Whatever the platform finds in the text by itself is left out."""
    length: int = 0
    """Code points after parsing, zero-width characters included."""
    tables: tuple[list[list[str]], ...] = ()
    """The rows of each native table. Their cells are in `text` as well."""
    fetchable: tuple[str, ...] = ()
    """The addresses that the platform may fetch, for a preview or as media, unless the call turns that off."""
    actions: tuple[str, ...] = ()
    """The commands and app links in the text, which act in the name of whoever taps them."""


class Page:
    """Collects what a parser reads."""

    def __init__(self):
        self.text = ""
        self.pings = []
        self.styles = []
        self.tables = []
        self.fetchable = []
        self.actions = []

    def style(self, kind, start, **details):
        """Style all that was written since `start`."""
        if start < len(self.text):
            self.styles.append((kind, start, len(self.text), details))

    def new_line(self):
        if self.text and not self.text.endswith("\n"):
            self.text += "\n"

    def table(self, rows):
        """Record a table, from the (start, end) in the text of each of its cells."""
        self.tables.append([[self.text[slice(*cell)].translate(_INVISIBLE).strip() for cell in row] for row in rows])

    def shown(self):
        entities = [
            Entity(kind, _units(self.text[:start]), _units(text), text.translate(_INVISIBLE), **details)
            for kind, start, end, details in self.styles
            for text in [self.text[start:end]]
        ]
        entities.sort(key=lambda entity: (entity.offset, -entity.length))
        return Shown(
            self.text.translate(_INVISIBLE),
            tuple(self.pings),
            tuple(entities),
            len(self.text),
            tuple(self.tables),
            tuple(dict.fromkeys(self.fetchable)),
            tuple(self.actions),
        )


def _units(text):
    return len(text.encode("utf-16-le")) // 2
