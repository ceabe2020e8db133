"""What a run has done with the team's systems. People are shown it, whatever the model says."""

import asyncio
from collections.abc import Sequence

from core.adapter import Adapter
from core.agent.journal import Journal
from core.gateway import parts
from core.markdown import fenced, literal
from core.policy import telling
from core.tools.effects import Commanded, Effect, Obeyed, Queried, Ran
from core.wording import counted, one_line
from storage.blobs import Blobs
from storage.database import Work

SHOWN_CHARACTERS = 1500
QUERIES_FILE = "queries.sql"


async def record(work: Work, journal: Journal, meaning: Sequence[Effect]) -> None:
    """In the transaction that finishes a call, so that people hear of it even if the run is then stopped."""
    run = journal.run
    for ran in (each for each in meaning if isinstance(each, Ran)):
        await work.audit.add(run.principal, "ended", f"{ran.noun} {ran.name}", run.address.place, run.id, how=ran.how)
        if _tells_at_once(journal):
            words = telling.plainly(one_line(ran.line, 900))
            await work.outbox.add(run.conversation_id, words, await work.runs.hold(run), run.id)


def _tells_at_once(journal: Journal) -> bool:
    """A scheduled run has no thread yet, and the answer to a command says it."""
    return not journal.run.is_scheduled and Commanded() not in journal.effects


async def of(adapter: Adapter, blobs: Blobs, journal: Journal) -> list[parts.Stored]:
    """What is still to be shown at the run's end. For most runs that is nothing, which needs no thread."""
    is_told = _tells_at_once(journal) or Obeyed() in journal.effects
    ran = [] if is_told else [each for each in journal.effects if isinstance(each, Ran)]
    sections, files = [literal(each.line) for each in ran], list[parts.Stored]()
    sql = "\n\n".join(
        f"-- {each.database}: {counted(each.rows, 'row')}{', CUT OFF' * each.is_cut}\n{each.sql.strip()}"
        for each in _queries(journal)
    )
    if len(sql) > SHOWN_CHARACTERS:
        files.append(await asyncio.to_thread(parts.document, blobs, QUERIES_FILE, f"{sql}\n".encode()))
    elif sql:
        sections.append(f"The SQL behind this:\n\n{fenced(sql, 'sql')}")
    texts = await asyncio.to_thread(parts.answer, adapter, blobs, "\n\n".join(sections)) if sections else []
    return [*texts, *files]


def doubts(journal: Journal) -> list[str]:
    """In Markdown."""
    cut = dict.fromkeys((each.database, each.rows) for each in _queries(journal) if each.is_cut)
    return [
        literal(f"⚠️ A result from {name} was cut off at {counted(rows, 'row')}. What rests on it may be incomplete.")
        for name, rows in cut
    ]


def _queries(journal: Journal) -> list[Queried]:
    return list(dict.fromkeys(each for each in journal.effects if isinstance(each, Queried)))
