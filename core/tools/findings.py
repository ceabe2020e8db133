"""Noting what was found, so that it outlasts the window."""

import asyncio

from pydantic import BaseModel, Field

from core.sources.addresses import identity
from core.sources.ledger import FINDINGS_FILE, Source
from core.tools.talk import Words
from core.tools.tool import Tool, ToolError, ToolResult, Workbench
from core.wording import one_line
from sandbox.folders import FolderError, absolute
from storage.records import Finding


class _Item(BaseModel):
    subject: Words
    predicate: Words
    object: Words | float
    source: Words = Field(description="Its id, such as S1, or a file.")


class NoteFindings(Tool):
    """In long research, keep facts that you will cite. They survive when your context is condensed."""

    name = "note_findings"
    repeatable = True

    findings: list[_Item] = Field(min_length=1, max_length=50)

    def describe(self) -> str:
        return "Noting findings"

    async def run(self, bench: Workbench) -> ToolResult:
        sources = await bench.ledger.sources()
        findings = [
            Finding(
                one_line(item.subject, 200),
                one_line(item.predicate, 200),
                one_line(item.object if isinstance(item.object, str) else f"{item.object:.15g}", 500),
                await asyncio.to_thread(_resolved, item.source, sources, bench),
            )
            for item in self.findings
        ]
        await bench.ledger.note(findings)
        return ToolResult(f"Noted. All of this thread's findings are in {FINDINGS_FILE}.")


def _resolved(named: str, sources: list[Source], bench: Workbench) -> str:
    for source in sources:
        if named.strip("[@]").upper() == source.id or identity(named) in source.reading.identities:
            return source.id
    try:
        bench.folders.open(named).close()
    except FolderError:
        raise ToolError(
            f"Nothing was noted: {one_line(named)!r} is neither a source that was read nor a file of this thread."
        ) from None
    return absolute(named)
