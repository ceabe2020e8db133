"""A literature review: a report whose table of papers is completed from the ledger and drawn as a timeline."""

import re
from pathlib import Path

from skills.kit.documents.bibliography import Cited, Item, issued, read_sources
from skills.kit.documents.citations import cite, require
from skills.kit.documents.reports import uncited_report
from skills.kit.documents.tree import Document, DocumentError, Figure, Heading, Picture, Span, Table, plain, section

MOST_PAPERS = 40
_ID = re.compile(r"\[?@?(?<![A-Za-z0-9])(S\d+)\b\]?")


def review(path: Path) -> Document:
    document, style = uncited_report(path)
    sources = read_sources()
    tables = (block for block in document.blocks if isinstance(block, Table))
    table = next((each for each in tables if any(_ID.search(plain(row[0])) for row in each.rows[1:])), None)
    if not table:
        raise DocumentError("there is no table of papers. Add one whose rows start with an id: | S1 | Name | ... |")
    names = _complete(table, sources, style)
    cited = cite(document, sources, style)
    undated = [key for key in names if not issued(sources[key])]
    if len(undated) < len(names):
        caption = "The papers in order of publication" + ", without those that have no date" * bool(undated)
        _place(Figure(_timeline(names, sources, cited, style), [Span(caption)]), document, table)
    if undated:
        document.notes.append(f"Not on the timeline, for lack of a date: {', '.join(undated)}.")
    return document


def _complete(table: Table, sources: dict[str, Item], style: str) -> dict[str, str]:
    """Sorts the rows by date and makes their ids citations. Returns each paper's short name, by id."""
    header, *written = table.rows
    if len(written) > MOST_PAPERS:
        raise DocumentError(f"the table can hold {MOST_PAPERS} papers. Keep the most important.", table.line)
    titles = [plain(cell).lower() for cell in header]
    named = next((at for at, title in enumerate(titles) if at and re.fullmatch("(short )?name|model|label", title)), 0)
    rows, names = {}, {}
    for at, row in enumerate(written):
        line, keys = table.line + 2 + at, _ID.findall(plain(row[0]))
        if len(keys) != 1 or keys[0] in rows:
            raise DocumentError("each row must start with the id of one paper, and each paper has one row.", line)
        key = require(keys[0], sources, line)
        rows[key], names[key] = row, _ID.sub("", plain(row[named])).strip(" :,-") if named else ""
        row[0] = [Span(f"@{key}", line)]
    # A year alone counts as its middle, as on the timeline.
    order = sorted(rows, key=lambda key: [*(issued(sources[key]) or [9999]), 6.5])
    table.rows[1:] = [rows[key] for key in order]
    table.caption = table.caption or [Span("The papers compared")]
    # A year that the writer typed gives way to the ledger's.
    if "year" not in titles and style == "numbered":
        titles.insert(1, "year")
        table.aligns.insert(1, "left")
        for row in table.rows:
            row.insert(1, [Span("Year")])
    for key in order if "year" in titles[1:] else ():
        rows[key][titles.index("year", 1)] = [Span(str(date[0]) if (date := issued(sources[key])) else "n.d.")]
    return {key: names[key] for key in order}


def _timeline(names: dict[str, str], sources: dict[str, Item], cited: dict[str, Cited], style: str) -> Picture:
    # Matplotlib takes seconds to load, which a mistake in the text need not wait for.
    from skills.kit.documents.timeline import Event, timeline

    events = []
    for key, name in names.items():
        if date := issued(sources[key]):
            mark = f"({cited[key].mark})" if style == "apa" else f"[{cited[key].mark}]"
            events.append(Event(date[0], date[1] if date[1:] else None, name, plain(cited[key].in_prose), mark))
    return timeline(events)


def _place(figure: Figure, document: Document, table: Table) -> None:
    blocks = document.blocks
    if own := section(blocks, r".*\b(timeline|chronology)\b.*"):
        inner = (at for at in range(own.start + 1, own.stop) if isinstance(blocks[at], Heading))
        blocks.insert(next(inner, own.stop), figure)
    else:
        start = next(at for at, block in enumerate(blocks) if block is table)
        ends = (at for at, block in enumerate(blocks) if at > start and isinstance(block, Heading) and block.level == 1)
        end = next(ends, len(blocks))
        blocks[end:end] = [Heading([Span("Timeline")], 1), figure]
