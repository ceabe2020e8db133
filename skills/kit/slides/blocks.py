"""Reads what is on one slide: text, tables, pictures, notes, and the fenced blocks."""

import re
from dataclasses import replace
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from skills.kit.documents.inline import spans
from skills.kit.documents.pictures import find_picture
from skills.kit.documents.tree import Span, plain
from skills.kit.slides import DeckError
from skills.kit.slides.content import Block, Chart, Figures, Paragraph, Picture, Role, Slide, Table, paragraph
from skills.kit.slides.data import CHART_KEYS, MOST_ROWS, TABLE_KEYS, chart_of, table_of
from skills.kit.slides.quiz import ANSWER, quiz
from skills.kit.slides.settings import Settings, cells_of, read_settings
from skills.kit.slides.simulations import SIMULATION_KEYS, simulate

PARSER = MarkdownIt("js-default").disable(["code", "lheading"])

_NOTES = re.compile(r"[>*_\s]*(?:(?:speaker|presenter)(?:'s)? notes?|notes)[*_]*:[*_]*\s*(.*)", re.IGNORECASE)
_CHART_CAPTION = re.compile(r"(?:(\w+(?: \w+)?) )?chart(?: \d+)?:\s*(.*)", re.IGNORECASE)
_MOST_CARDS = 4
_MOST_NOTED_VALUES = 60


def inline(source: str, line: int = 0) -> tuple[Span, ...]:
    # 2*3*4 is a product, and no emphasis.
    guarded = re.sub(r"(`[^`]*`)|(?<=[0-9A-Za-z)])\*(?=[0-9A-Za-z(])", lambda found: found[1] or "\\*", source)
    tokens = PARSER.parseInline(guarded)[0].children or []
    if any(token.type == "image" for token in tokens):
        raise DeckError("a picture cannot be in a heading or a table. Give it a line of its own")
    return tuple(replace(span, text=span.text.replace("\n", " ")) for span in spans(tokens, line))


def slides_of(slide: Slide, lines: list[str], folder: Path) -> list[Slide]:
    """The slide with its content, and after it those that a quiz or a simulation adds."""
    reader = _Reader(slide, lines, folder)
    reader.read()
    added = [replace(each, line=slide.line) for each in reader.added]
    if len(added) == 1 and all(isinstance(each, Paragraph) for each in slide.blocks):
        slide.blocks += added.pop().blocks
    if added and not slide.blocks:
        added[0].notes = slide.notes
        return added
    return [slide, *added]


class _Reader:
    def __init__(self, slide: Slide, lines: list[str], folder: Path) -> None:
        self._slide = slide
        self._lines = lines
        self._folder = folder
        self._blocks = slide.blocks
        self.added: list[Slide] = []

    def read(self) -> None:
        self._take_notes()
        source = "\n".join(self._lines)
        unfenced = "```" not in source and "quiz" in self._slide.title.lower()
        if unfenced and any(map(ANSWER.fullmatch, self._lines)):
            self.added += quiz(source, self._slide.title, inline)
        else:
            self._walk(SyntaxTreeNode(PARSER.parse(source)), 0)

    def _take_notes(self) -> None:
        """Before parsing, which would join them to the bullet above."""
        fenced = noting = False
        for at, line in enumerate(self._lines):
            fenced ^= line.lstrip().startswith("```")
            start = None if fenced else _NOTES.fullmatch(line)
            ends = line.lstrip().startswith(("```", "#", "|", "![", "---")) or (not line.strip() and self._slide.notes)
            noting = bool(start or (noting and not ends))
            if noting:
                self._note(plain(list(inline(start[1] if start else line.strip()))))
                self._lines[at] = ""

    def _note(self, text: str) -> None:
        self._slide.notes = f"{self._slide.notes}\n{text}".strip()

    def _walk(self, parent: SyntaxTreeNode, depth: int, role: Role = "plain", number: int = 1) -> None:
        for node in parent.children:
            line = node.map[0] + 1 if node.map else 0
            match node.type:
                case "heading":
                    self._blocks.append(Paragraph(inline(node.children[0].content, line), "heading"))
                case "paragraph":
                    level = min(depth - (role != "plain"), 4)
                    self._paragraph(node.children[0].content, line, Paragraph((), role, level, number))
                case "bullet_list" | "ordered_list":
                    for at, item in enumerate(node.children, max(1, int(node.attrs.get("start", 1)))):
                        self._walk(item, depth + 1, "bullet" if node.type == "bullet_list" else "number", min(at, 999))
                case "blockquote":
                    self._walk(node, depth)
                case "table":
                    self._table(node)
                case "fence":
                    self._fence(node, line)
            role = "plain"

    def _paragraph(self, source: str, line: int, style: Paragraph) -> None:
        if re.search(r"^\|?( *:?-{3,}:? *\|)+", source, re.MULTILINE):
            raise DeckError("the table's header and its row of dashes need the same number of cells")
        pictures = r"!\[([^\]]{0,500})\]\(<?([^\n]{1,500}?\.\w+)>?(?: \"[^\"]*\")?\)"
        for description, address in re.findall(pictures, source):
            found = find_picture(address, self._folder, 0)
            self._blocks.append(Picture(found.data, description or self._slide.title, found.width / found.height))
        words = re.sub(pictures, "", source).strip()
        # Outside a list, each line stands alone, unless it was plainly wrapped.
        for part in re.split(r"\n(?![a-z])", words) if style.role == "plain" else [words]:
            if typed := re.match(r"[•▪·] +", part):
                self._blocks.append(replace(style, runs=inline(part[typed.end() :], line), role="bullet"))
            elif part.strip():
                self._blocks.append(replace(style, runs=inline(part.strip(), line)))

    def _table(self, node: SyntaxTreeNode) -> None:
        rows = []
        for row in (row for part in node.children for row in part.children):
            at = row.map[0] if row.map else 0
            # The parser would drop them without a word.
            if any(cells_of(self._lines[at].lstrip(" >"))[len(row.children) :]):
                raise DeckError(f"the row on line {at + 1} has more cells than the header. In a cell, write | as \\|")
            rows.append(tuple(Paragraph(inline(cell.children[0].content, at + 1)) for cell in row.children))
        if len(rows) > MOST_ROWS + 1:
            raise DeckError(f"the table has more than {MOST_ROWS} rows. Summarise it first")
        above = self._blocks[-1] if self._blocks else None
        if isinstance(above, Paragraph) and (caption := _CHART_CAPTION.fullmatch(above.text)):
            self._blocks.pop()
            cells = [[cell.text for cell in row] for row in rows]
            self._chart(Settings({"type": caption[1] or "", "title": caption[2]}, cells))
        else:
            self._blocks.append(Table(tuple(rows)))

    def _fence(self, node: SyntaxTreeNode, line: int) -> None:
        name, _, rest = node.info.strip().lower().partition(" ")
        if name in ("chart", "table", "figures", "simulation", "quiz") and re.search(r"^(## |```)", node.content, re.M):
            raise DeckError(f"the {name} block on line {line} is never closed. End it with ```")
        source = f"type: {rest}\n{node.content}" if rest else node.content
        match name:
            case "chart":
                self._chart(read_settings(source, CHART_KEYS))
            case "table":
                given = read_settings(node.content, TABLE_KEYS)
                self._blocks.append(table_of(given, self._folder))
                self._source(given)
            case "figures" | "kpi" | "kpis" | "metrics":
                self._blocks += _figures(node.content)
            case "simulation":
                self.added += simulate(read_settings(source, SIMULATION_KEYS), self._slide.title)
            case "quiz":
                self.added += quiz(node.content, self._slide.title, inline)
            case "mermaid" | "plantuml" | "dot":
                raise DeckError(f"{name} cannot be drawn. Use a chart block, a table or a picture")
            case "" | "yaml" | "json" if re.search(r"(?i)\btype\W{1,4}(bar|line|pie|stacked|scatter)\b", source):
                self._chart(read_settings(source, CHART_KEYS))
            case _:
                self._blocks += [paragraph(each, "code") for each in node.content.splitlines()]

    def _chart(self, given: Settings) -> None:
        chart = chart_of(given, self._slide.title, self._folder)
        self._blocks.append(chart)
        self._source(given)
        if chart.kind != "histogram" and 0 < len(chart.categories) * len(chart.series) <= _MOST_NOTED_VALUES:
            self._note(_in_words(chart))

    def _source(self, given: Settings) -> None:
        if source := given.get("source"):
            self._blocks.append(Paragraph(inline("Source: " + re.sub(r"^@?(S\d+)$", r"[@\1]", source)), "source"))


def _in_words(chart: Chart) -> str:
    """For the speaker, and so that a chart's values are checked like any other figure."""
    lines = [f"Chart data, {chart.y_label}:"]
    for series in chart.series:
        pairs = zip(chart.categories, series.values, strict=True)
        values = (f"{label}: {_rounded(value)}" for label, value in pairs if value is not None)
        lines.append(f"{series.name} – {'; '.join(values)}")
    return "\n".join(lines)


def _rounded(value: float) -> str:
    return f"{round(value, 2):,.15g}" if abs(value) >= 1 else f"{value:.3g}"


def _figures(source: str) -> list[Block]:
    cards = []
    for line in source.splitlines():
        if re.fullmatch(r"[-|: ]*", line):
            continue
        line = re.sub(r"^\s*[-*] ", "", line)
        parts = cells_of(line) if "|" in line else [part.strip() for part in line.rsplit(": ", 1)]
        if len(parts) < 2 or not all(parts[:2]):
            raise DeckError(f"write a key figure as `Label: value`, not {line.strip()[:40]!r}")
        label, value, *more = parts
        if re.match(r"\W?\d", label) and not re.search(r"\d", value):
            label, value = value, label
        if cited := re.search(r" ?\[@?S\d[^\]]*\]$", value):
            label, value = label + cited[0], value[: cited.start()]
        cards.append((Paragraph(inline(value), "figure"), *(Paragraph(inline(each)) for each in (label, *more))))
    if not cards:
        raise DeckError("the figures block is empty. Write lines such as `Revenue: $1.2M`")
    rows = -(-len(cards) // _MOST_CARDS)
    each = -(-len(cards) // rows)
    return [Figures(tuple(cards[at : at + each])) for at in range(0, len(cards), each)]
