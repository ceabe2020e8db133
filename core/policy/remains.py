"""What a thread keeps beside its transcript, and loses along with its oldest runs: notes, sources and findings."""

import asyncio
import posixpath
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from core.provenance.records import Found
from core.sources.ledger import FINDINGS_FILE, SOURCES_FILE, Ledger, Reading
from core.tools import effects
from sandbox import clearing
from sandbox.folders import NOTES, USER_DATA, WORKSPACE, ThreadFolders
from storage.database import Database
from storage.leftovers import Chore
from storage.records import Entry, Json

_NOTES = (f"{NOTES}/", f"{WORKSPACE}/thread-messages-")
_FETCHED = f"{USER_DATA}/fetched/"
_COPIES = (SOURCES_FILE, FINDINGS_FILE)
_WORD = re.compile(r"[A-Za-z0-9-]+")
_REMOVED = asdict(Reading("", ""))
"""A source's id is its place in the list, so the place stays."""


async def tidy(database: Database, root: Path, chore: Chore) -> int:
    """Remove what no remaining message names. Returns how many files that was. A thread that is held has to wait."""
    thread_id, before = chore.name, chore.moment
    async with database.read(snapshot=True) as work:
        if await work.retention.is_held(thread_id):
            return 0
        entries, looked_at = await work.transcript.everything(thread_id), work.now
        sources, findings = await work.sources.of_thread(thread_id), await work.sources.findings(thread_id)
    words = await asyncio.to_thread(_words, entries)

    def is_stale(path: str) -> bool:
        return path in _COPIES or (path.startswith(_NOTES) and posixpath.basename(path).partition(".")[0] not in words)

    def doomed(path: str, changed_at: float) -> bool:
        return changed_at < before if path.startswith(_FETCHED) else changed_at < looked_at and is_stale(path)

    async with database.write() as work:
        newer = await work.transcript.everything(thread_id, after=entries[-1].id if entries else 0)
        if not await work.retention.claim(thread_id) or newer:
            return 0
        await work.retention.drop_findings(thread_id, before)
        if not entries:
            await work.retention.drop_sources(thread_id)
        for source in sources if entries else ():
            if source.read_at < before and source.details["address"] and f"S{source.number}" not in words:
                await work.sources.keep(thread_id, source.number, _REMOVED)
        # A command's inputs were copied to the blob store, and the notes were among them.
        for entry in entries:
            if stale := {
                each.path for found in _founds(entry) for each in found.inputs if each.digest and is_stale(each.path)
            }:
                await work.retention.set_effects(entry.id, _without_copies(entry, stale))
        await work.leftovers.owe("blobs")
    count = await asyncio.to_thread(clearing.clear, root, doomed)
    if entries and root.is_dir():
        # Given nothing new, these write the workspace's copies again.
        ledger = Ledger(database.read, thread_id, ThreadFolders(root))
        if sources:
            await ledger.record()
        if findings:
            await ledger.note(())
    async with database.write() as work:
        await work.leftovers.strike_off(chore)
    return count


def _words(entries: Sequence[Entry]) -> set[str]:
    words = set[str]()
    for message in (entry.message for entry in entries):
        calls = [call["function"].get("arguments", "") for call in message.get("tool_calls", ())]
        words.update(_WORD.findall(" ".join([str(message.get("content")), *calls])))
    return words


def _founds(entry: Entry) -> list[Found]:
    stored = [effect for effect in entry.effects if effect["kind"] == Found.kind]
    return [each for each in effects.load(stored) if isinstance(each, Found)] if stored else []


def _without_copies(entry: Entry, paths: set[str]) -> list[Json]:
    meaning = effects.load(entry.effects)
    for index, effect in enumerate(meaning):
        if isinstance(effect, Found):
            inputs = tuple(replace(each, digest="") if each.path in paths else each for each in effect.inputs)
            meaning[index] = replace(effect, inputs=inputs)
    return effects.dump(meaning)
