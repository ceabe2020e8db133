"""What a reader has found so far, kept within the limits."""

import hashlib
import re
import time
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from core.inspection.report import Chart, Inspected, Kind, Section

TEXT_CHARACTERS = 1_000_000
MAX_SECTIONS = 5000
MAX_LINKS = 2000
MAX_PICTURES = 100
UNPACKED_BYTES = 200 * 2**20
PICTURE_BYTES = 30 * 2**20
READING_SECONDS = 30
"""Of processor time, so that a busy machine finds the same. After this long, a reader stops and reports what it has."""
SMALLEST_CHART = (100, 50)
"""Width and height as it is shown, in points. Anything smaller is a logo, an icon or a rule."""
NO_DATA = "it shows no data"

Judge = Callable[[bytes], str | None]
"""A picture's problem as a chart: empty if it has none, and None if it is no chart at all."""

# By its last word only: "New logos by quarter" is a chart.
_DECORATION = re.compile(r"(?<![a-z])(logo|icon|favicon|badge|avatar)(\.\w+)?$|shields\.io/", re.IGNORECASE)
_INVISIBLE = dict.fromkeys([*range(9), *range(14, 28), 0xAD, 0x200B, 0x2060, 0xFEFF])


class Unreadable(Exception):
    """The file is not what its name says. The message is a clause, such as "it is not a PDF"."""


class Postponed(Exception):
    """A Judge raises this to have the file read elsewhere."""


@dataclass
class _Draft:
    heading: str
    level: int
    lines: list[str] = field(default_factory=list)
    pictures: int = 0


class Contents:
    def __init__(self, name: str, delivered: Mapping[str, Path], judge: Judge) -> None:
        self.name = name
        self.delivered = delivered
        """Where to read each of the files that are delivered together."""
        self.judge = judge
        self.cut = False
        self._drafts = [_Draft("", 0)]
        self._links: dict[str, None] = {}
        self._charts: dict[str, Chart | None] = {}
        self._room = TEXT_CHARACTERS
        self._deadline = time.thread_time() + READING_SECONDS

    @property
    def blank(self) -> bool:
        return not any(draft.heading or draft.lines or draft.pictures for draft in self._drafts)

    def full(self) -> bool:
        """Ask only with more to add: a yes marks the result as cut."""
        full = self._room <= 0 or len(self._drafts) > MAX_SECTIONS or time.thread_time() > self._deadline
        self.cut |= full
        return full

    def heading(self, text: str, level: int) -> None:
        if text := self._fitted(tidy(text)):
            self._drafts.append(_Draft(text, level))

    def line(self, text: str) -> None:
        self.verbatim(tidy(text))

    def row(self, cells: Iterable[str]) -> None:
        if any(texts := [tidy(cell) for cell in cells]):
            self.line(" | ".join(texts).strip(" |"))

    def verbatim(self, text: str) -> None:
        if text := self._fitted(text):
            self._drafts[-1].lines.append(text)

    def link(self, address: str) -> None:
        if address and not address.startswith(("#", "data:")):
            if len(self._links) < MAX_LINKS:
                self._links[address.strip()[:2000]] = None
            else:
                self.cut = True

    def picture(self, where: str, data: bytes, *, name: str = "", size: tuple[float, float] | None = None) -> None:
        if not is_decoration(name, size):
            self.chart(where, data, lambda: self.judge(data))

    def chart(self, where: str, identity: bytes, problem: Callable[[], str | None]) -> None:
        """`problem` answers as a Judge does. It is asked once for each identity."""
        self._drafts[-1].pictures += 1
        if (digest := hashlib.sha256(identity).hexdigest()[:16]) in self._charts:
            return
        if len(self._charts) >= MAX_PICTURES or time.thread_time() > self._deadline:
            self.cut = True
        else:
            found = problem()
            self._charts[digest] = None if found is None else Chart(tidy(where)[:200], found, digest)

    def result(self, kind: Kind, about: str) -> Inspected:
        drafts = (draft for draft in self._drafts if draft.heading or draft.lines or draft.pictures)
        sections = tuple(
            Section(draft.heading, draft.level, "\n".join(draft.lines), draft.pictures) for draft in drafts
        )
        charts = tuple(filter(None, self._charts.values()))
        return Inspected(kind, "", about, sections, tuple(self._links), charts, self.cut)

    def _fitted(self, text: str) -> str:
        if not text or self._room <= 0 or len(self._drafts) > MAX_SECTIONS:
            self.cut |= bool(text)
            return ""
        kept = text[: self._room]
        self.cut |= len(kept) < len(text)
        self._room -= len(kept) + 1
        return kept


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def is_decoration(name: str, size: tuple[float, float] | None) -> bool:
    small = size is not None and (size[0] < SMALLEST_CHART[0] or size[1] < SMALLEST_CHART[1])
    return small or bool(_DECORATION.search(name))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
