"""What a run has done with the team's systems. People are shown it with the answer, whatever the model says."""

import io
from dataclasses import asdict

from core.adapter import Adapter
from core.agent.journal import Journal
from core.gateway import parts
from core.messages import fenced, literal
from core.tools.effects import Obeyed, Queried, Ran
from core.wording import counted
from storage.blobs import Blobs

SHOWN_CHARACTERS = 1500
QUERIES_FILE = "queries.sql"


def of(adapter: Adapter, blobs: Blobs, journal: Journal) -> list[parts.Stored]:
    """This blocks."""
    # The answer to a command has said it already.
    ran = [] if Obeyed() in journal.effects else [each for each in journal.effects if isinstance(each, Ran)]
    sections, files = [literal(each.line) for each in ran], list[parts.Stored]()
    sql = "\n\n".join(
        f"-- {each.database}: {counted(each.rows, 'row')}{', CUT OFF' * each.is_cut}\n{each.sql.strip()}"
        for each in _queries(journal)
    )
    if len(sql) > SHOWN_CHARACTERS:
        blob = blobs.put(io.BytesIO(content := f"{sql}\n".encode()), len(content))
        files.append(("file", {"name": QUERIES_FILE, **asdict(blob)}))
    elif sql:
        sections.append(f"The SQL behind this:\n\n{fenced(sql, 'sql')}")
    return [*(parts.answer(adapter, blobs, "\n\n".join(sections)) if sections else ()), *files]


def doubts(journal: Journal) -> list[str]:
    """In Markdown."""
    cut = dict.fromkeys((each.database, each.rows) for each in _queries(journal) if each.is_cut)
    return [
        literal(f"⚠️ A result from {name} was cut off at {counted(rows, 'row')}. What rests on it may be incomplete.")
        for name, rows in cut
    ]


def _queries(journal: Journal) -> list[Queried]:
    return list(dict.fromkeys(each for each in journal.effects if isinstance(each, Queried)))
