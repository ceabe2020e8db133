"""Putting a PDF's runs together again as paragraphs and table rows: by its tags if it has them, else by its layout."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from core.inspection.readers.pdf_runs import Run
from core.inspection.readers.prose import MARKER, starts_reference

_SLACK = 3
"""Points by which two edges may differ and still be one."""
_ADDRESS = re.compile(r"(https?:|www\.|doi:|\b10\.\d{4,9}/)\S*$")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_SECTION_NUMBER = re.compile(r"\d{1,2}(\.\d{1,2})*\.?|[A-Z]\.|[IVX]+\.")


@dataclass
class Paragraph:
    cells: list[list[Run]]
    """Just one, unless it is a table's row."""
    marker: str = ""
    """Its bullet or number."""

    @property
    def first(self) -> Run:
        return self.cells[0][0]

    @property
    def runs(self) -> list[Run]:
        return [run for cell in self.cells for run in cell]


class Layout:
    def __init__(self, runs: Sequence[Run], links: Collection[str], page_widths: Sequence[float]) -> None:
        self._runs, self._links, self._page_widths = runs, links, page_widths
        self._words = set(re.findall(r"\w+", " ".join(run.text for run in runs).lower()))
        self._margins: dict[tuple[float, int], float] = {}
        for run in runs:
            column = (page_widths[run.page], round(run.box.left / 40))
            self._margins[column] = max(self._margins.get(column, 0), run.box.right)
        pitches: dict[float, Counter[float]] = {}
        for above, below in itertools.pairwise(runs):
            if above.size < (pitch := above.baseline - below.baseline) < 2.7 * above.size and self._fills(above, below):
                pitches.setdefault(above.size, Counter())[round(pitch)] += 1
        self._pitches = {size: min(pitch for pitch, _ in seen.most_common(2)) for size, seen in pitches.items()}
        self._pitches |= {size: seen.most_common(1)[0][0] for size, seen in pitches.items() if seen.total() > 10}

    def paragraphs(self) -> list[Paragraph]:
        found: list[Paragraph] = []
        rows: dict[int, Paragraph] = {}
        for run in self._runs:
            if run.tag and run.tag.role == "cell":
                if not (row := rows.get(run.tag.block)):
                    found.append(rows.setdefault(run.tag.block, Paragraph([[run]])))
                elif cell := next(
                    (cell for cell in row.cells if cell[0].tag and cell[0].tag.cell == run.tag.cell), None
                ):
                    cell.append(run)
                else:
                    row.cells.append([run])
            elif not found or not self._added(found, run):
                found.append(Paragraph([[run]]))
        return found

    def text(self, paragraph: Paragraph) -> str:
        cells = []
        for cell in paragraph.cells:
            text = cell[0].text
            for run in cell[1:]:
                text = self._joined(text, run)
            cells.append(text.strip())
        bullet = not any(map(str.isalnum, paragraph.marker))
        return re.sub(
            r"^([•◦▪‣●\uf0a7\uf0b7]|– (?!\|))\s*", "", ("" if bullet else f"{paragraph.marker} ") + " | ".join(cells)
        )

    def _added(self, found: list[Paragraph], run: Run) -> bool:
        paragraph = found[-1]
        cell = paragraph.cells[-1]
        last = cell[-1]
        beside = last.page == run.page and abs(last.baseline - run.baseline) < run.size / 2
        if beside and len(paragraph.runs) == 1 and not paragraph.marker and _is_marker(last, run):
            paragraph.marker, paragraph.cells = last.text.strip(), [[run]]
            return True
        blocks = [each.tag.block if each.tag else 0 for each in (last, run)]
        if any(blocks) and not beside:
            if joins := blocks[0] == blocks[1] and not starts_reference(last.text.strip(), run.text):
                cell.append(run)
            return joins
        if any(blocks) and blocks[0] != blocks[1] and not all(blocks):
            return False
        if self._opens_cell(found, run):
            return True
        if joins := self._continues(paragraph, run):
            cell.append(run)
        return joins

    def _opens_cell(self, found: list[Paragraph], run: Run) -> bool:
        """A cell lies to the right of the one before, whose lines may so far have passed for paragraphs."""
        for count in range(1, min(len(found), 6) + 1):
            first, *rest = found[-count:]
            before = first.cells[-1] + [each for other in rest for each in other.runs]
            if any(each.page != run.page or each.box.right > run.box.left + 1 for each in before):
                return False
            top, bottom = max(each.baseline for each in first.runs), min(each.baseline for each in before)
            if top - bottom > 12 * run.size or any(len(other.cells) > 1 for other in rest):
                return False
            if bottom - run.size < run.baseline < top + 0.8 * run.size:
                first.cells[-1:] = [before, [run]]
                found[-count:] = [first]
                return True
        return False

    def _continues(self, paragraph: Paragraph, run: Run) -> bool:
        cell = paragraph.cells[-1]
        last = cell[-1]
        pitch, turned = last.baseline - run.baseline, last.page != run.page
        usual = self._pitches.get(last.size, 1.5 * last.size)
        if len(paragraph.cells) > 1:
            under = run.box.left > paragraph.cells[-2][0].box.right and run.box.right > last.box.left
            return not turned and 0 < pitch < 1.6 * run.size and under
        if abs(last.size - run.size) > 0.6 or (last.bold != run.bold and (turned or len(last.text) < 60)):
            return False
        next_column = pitch < 0 and run.box.left > last.box.right
        if not turned and not next_column and not 0 < pitch < usual * 1.1 + 0.5:
            return False
        shift = 0 if next_column else run.box.left - last.box.left
        if shift < -_SLACK and (len(cell) > 1 or paragraph.marker or MARKER.match(last.text)):
            return False
        if len(cell) > 1 and shift > _SLACK:
            return False
        if len(cell) == 1 and _SLACK < shift < 45 and self._fills(last, run, 0.7):
            return True
        if starts_reference(last.text.strip(), run.text) or (MARKER.match(run.text) and not run.text.startswith("[")):
            return False
        hanging = cell[0].box.left < last.box.left - _SLACK
        if (turned or next_column) and not hanging and re.search(r"[.!?:]\s*$", last.text):
            return False
        return hanging or self._fills(last, run)

    def _fills(self, line: Run, following: Run, share: float = 0.93) -> bool:
        """Whether the next line's first word would not have fitted on this one."""
        column = round(line.box.left / 40)
        margin = max(self._margins.get((self._page_widths[line.page], near), 0) for near in (column - 1, column))
        word = following.box.width * (len(following.text.split()[0]) + 1) / len(following.text)
        return line.box.width > 100 and line.box.width + word > (margin - line.box.left) * share

    def _joined(self, text: str, run: Run) -> str:
        following, ending = run.text, text[-400:]
        if ending[-1].isspace() or ending[-1] == "\xad":
            return text + following
        if address := _ADDRESS.search(ending):
            return text + " " * (not self._wraps(address[0], following.split()[0])) + following
        if broken := re.search(r"([^\W\d_]+)-$", ending):
            rest = re.split(r"\W", following)[0]
            known = (broken[1] + rest).lower() in self._words
            # In a file with tags, a hyphen that was added has been found already.
            return text[: -1 if rest.islower() and (known or not run.tag) else None] + following
        closed = ending[-1] in "–—/" or re.search(r"\w-$", ending) or _UNSPACED.match(ending[-1])
        return text + " " * (not closed) + following

    def _wraps(self, address: str, word: str) -> bool:
        """Whether the word is more of the address."""
        if any((address + word).rstrip(".,;)") in link for link in self._links):
            return True
        if any(link.endswith(address.rstrip(".,;)")) for link in self._links) or word.startswith("http"):
            return False
        if address[-1] == ".":
            return not word[0].isupper() and word[0] not in "(["
        return address[-1] in "/-_=&?#%:~" or bool(re.search(r"[/_=%]|\w[.-]\w|^\w*\d", word))


def _is_marker(first: Run, second: Run) -> bool:
    text = first.text.strip()
    numbered = _SECTION_NUMBER.fullmatch(text) and second.box.left - first.box.right < 3 * second.size
    return bool(MARKER.fullmatch(text) or (numbered and second.text[0].isalpha()))
