"""Each source that a thread has read, under an id such as S3, and the findings that were noted from them."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime
from typing import Literal

from pydantic import TypeAdapter

from core.sources.addresses import identity
from core.wording import one_line
from sandbox.folders import NOTES, FolderError, ThreadFolders
from storage.database import Work
from storage.records import Finding, Json, SourceRow

SOURCES_FILE = f"{NOTES}/sources.json"
FINDINGS_FILE = f"{NOTES}/findings.txt"

Kind = Literal["webpage", "article-journal", "paper-conference", "article", "report", "book", "dataset", "document"]


@dataclass(frozen=True)
class Reading:
    """What is known of a source. Its words come from outside."""

    address: str
    """A URL, or the path of a file that someone attached."""
    title: str
    kind: Kind = "webpage"
    """As CSL names it. A preprint is an `article`."""
    authors: tuple[str, ...] = ()
    """A person as "Family, Given", and an organisation without a comma."""
    published: str = ""
    """As 2024, 2024-03 or 2024-03-09."""
    container: str = ""
    """The journal, the proceedings or the site."""
    volume: str = ""
    issue: str = ""
    pages: str = ""
    doi: str = ""
    aliases: tuple[str, ...] = ()
    """Other addresses of it, such as the one that redirected to it."""

    @property
    def identities(self) -> set[str]:
        return {identity(each) for each in (self.address, self.doi, *self.aliases) if each}


@dataclass(frozen=True)
class Source:
    id: str
    reading: Reading
    read_at: float

    @property
    def line(self) -> str:
        return f"{self.id}: {one_line(self.reading.title, 100)} {one_line(self.reading.address, 200)}"


_READING = TypeAdapter(Reading)


def source_of(row: SourceRow) -> Source:
    return Source(f"S{row.number}", _READING.validate_python(row.details), row.read_at)


class Ledger:
    """One run's hold on its thread's ledger, shared with its sub-agents.

    The database has the truth. The workspace gets copies, for scripts and the model to read.
    """

    def __init__(
        self, transaction: Callable[[], AbstractAsyncContextManager[Work]], thread_id: str, folders: ThreadFolders
    ) -> None:
        self._transaction = transaction
        self._thread_id = thread_id
        self._folders = folders
        self._turn = asyncio.Lock()

    async def record(self, *readings: Reading) -> list[str]:
        """Returns their ids. What was read before keeps its id, and gains the details that it lacked."""
        async with self._turn:
            async with self._transaction() as work:
                sources = [source_of(row) for row in await work.sources.of_thread(self._thread_id)]
                ids = [await self._enter(work, sources, reading) for reading in readings]
            await self._copy(SOURCES_FILE, json.dumps(list(map(_as_csl, sources)), ensure_ascii=False, indent=1))
        return ids

    async def _enter(self, work: Work, sources: list[Source], reading: Reading) -> str:
        identities = reading.identities
        at = next((at for at, each in enumerate(sources) if each.reading.identities & identities), len(sources))
        if at == len(sources):
            sources.append(Source(f"S{at + 1}", reading, work.now))
        else:
            sources[at] = replace(sources[at], reading=_merged(sources[at].reading, reading))
        await work.sources.keep(self._thread_id, at + 1, _storable(asdict(sources[at].reading)))
        return sources[at].id

    async def sources(self) -> list[Source]:
        async with self._transaction() as work:
            return [source_of(row) for row in await work.sources.of_thread(self._thread_id)]

    async def note(self, findings: Sequence[Finding]) -> None:
        async with self._turn:
            async with self._transaction() as work:
                known = await work.sources.findings(self._thread_id)
                new = [finding for finding in dict.fromkeys(findings) if finding not in known]
                await work.sources.note(self._thread_id, new)
            await self._copy(FINDINGS_FILE, "".join(f"{finding_line(each)}\n" for each in (*known, *new)))

    async def findings(self) -> list[Finding]:
        async with self._transaction() as work:
            return await work.sources.findings(self._thread_id)

    async def _copy(self, path: str, text: str) -> None:
        with suppress(FolderError):
            await asyncio.to_thread(self._folders.write, path, text.encode(errors="replace"))


def finding_line(finding: Finding) -> str:
    return f"{finding.subject} | {finding.predicate} | {finding.object} [{finding.source}]"


def _merged(first: Reading, later: Reading) -> Reading:
    """A catalogue's record of a paper is better than what its page says about itself."""
    best, other = (later, first) if first.kind == "webpage" != later.kind else (first, later)
    filled: Json = {each.name: getattr(other, each.name) for each in fields(Reading) if not getattr(best, each.name)}
    aliases = dict.fromkeys([*best.aliases, other.address, *other.aliases])
    filled["aliases"] = tuple(each for each in aliases if each != best.address)
    return replace(best, **filled)


def _storable(details: Json) -> Json:
    return dict(json.loads(json.dumps(details, ensure_ascii=False).encode(errors="replace")))


def _as_csl(source: Source) -> Json:
    reading, read = source.reading, datetime.fromtimestamp(source.read_at, UTC)
    names = [name.partition(",") for name in reading.authors]
    issued = [int(part) for part in reading.published.split("-")[:3] if part.isdecimal()]
    item = {
        "id": source.id,
        "type": reading.kind,
        "title": reading.title,
        "author": [
            {"family": family.strip(), "given": given.strip()} if comma else {"literal": family}
            for family, comma, given in names
        ],
        "issued": issued and {"date-parts": [issued]},
        "accessed": {"date-parts": [[read.year, read.month, read.day]]},
        "container-title": reading.container,
        "volume": reading.volume,
        "issue": reading.issue,
        "page": reading.pages,
        "DOI": reading.doi,
        "URL": "" if reading.address.startswith("/") else reading.address,
    }
    return {key: value for key, value in item.items() if value}
