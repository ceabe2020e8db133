"""Making one uploaded file useful to the model, or saying why it cannot be."""

import asyncio
import posixpath
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import assert_never

from core.attachments import kinds, pictures
from core.attachments.kinds import Kind
from core.attachments.listing import VOICE_NOTE, Prepared
from core.attachments.sandboxed import Script, read_in_sandbox
from core.attachments.scripts.report import Excerpt, Refused, opening
from core.attachments.speech import Transcriber, transcribe
from core.tools.tool import Workbench
from core.wording import one_line, size
from sandbox.folders import FolderError, ThreadFolders

WHOLE_TEXT_BYTES = 24_000
"""A long paste arrives as a file on some platforms, and should read as if it had not."""
DOCUMENT_BYTES = 50 * 2**20
CANNOT_SEE = "my model cannot see images"
_SCRIPTS: dict[Kind, Script] = {"pdf": "pdf", "office": "office", "table": "overview", "encoded text": "text"}
_CONTENTS: dict[Kind, str] = {"pdf": "a PDF", "office": "an Office file", "image": "an image", "audio": "a recording"}


@dataclass(frozen=True)
class Preparer:
    sees: bool
    transcriber: Transcriber | None

    async def prepare(self, file: Prepared, bench: Workbench, *, voice: bool) -> Prepared:
        kind: Kind = "other"
        try:
            if not file.size:
                raise Refused("it is empty")
            start = await asyncio.to_thread(_start, bench.folders, file.path)
            kind = "audio" if voice else kinds.kind_of(file.path, start)
            ready = await self._by_kind(kind, file, start, bench, voice)
        except (Refused, FolderError) as error:
            verb = {"image": "look at", "audio": "listen to"}.get(kind, "read")
            return replace(file, problem=f"I cannot {verb} “{_name(file)}”: {str(error).rstrip('.')}.")
        named = kinds.named_kind(file.path)
        if named not in (kind, "other") and (named in _CONTENTS or kind in _CONTENTS):
            about = f"Despite its name, it holds {_CONTENTS.get(kind, 'text')}. {ready.about}"
            return replace(ready, about=about.strip())
        return ready

    async def _by_kind(self, kind: Kind, file: Prepared, start: bytes, bench: Workbench, voice: bool) -> Prepared:
        match kind:
            case "text":
                return _text(file, start)
            case "table" if not bench.sandboxes.backend and kinds.as_text(start):
                return _text(file, start)
            case "pdf" | "office" | "table" | "encoded text":
                return await self._document(kind, file, bench)
            case "image":
                if not self.sees:
                    raise Refused(f"{CANNOT_SEE}. If it can, whoever runs Hartline can set HARTLINE_MODEL_VISION=true")
                if not bench.sandboxes.backend:
                    pictures.type_without_sandbox(start, file.size)
                return replace(file, about="An image. Use view_image to see it.")
            case "audio":
                words = await transcribe(self.transcriber, bench, file.path)
                if voice:
                    return replace(file, about=VOICE_NOTE, spoken=words)
                copy = await asyncio.to_thread(_keep, bench.folders, f"{_name(file, 255)}.txt", words.encode())
                return replace(file, about=f"A recording. Its transcript is {copy}", excerpts=[opening(words)])
            case "other":
                return file
            case _:
                assert_never(kind)

    async def _document(self, kind: Kind, file: Prepared, bench: Workbench) -> Prepared:
        if kind in ("pdf", "office") and file.size > DOCUMENT_BYTES:
            raise Refused(f"it is larger than the {size(DOCUMENT_BYTES)} that I can convert")
        report = await read_in_sandbox(bench, _SCRIPTS[kind], file.path)
        about = report.about
        if report.scanned:
            if not self.sees:
                raise Refused(f"it has no text, only pictures, as a scan does, and {CANNOT_SEE}")
            about += " Use view_image, with a page number, to read it."
        if report.payload:
            copy = await asyncio.to_thread(_keep, bench.folders, f"{_name(file, 255)}.md", report.payload)
            about += f" Its Markdown copy ({size(len(report.payload))}) is {copy}"
        return replace(file, about=about, excerpts=report.excerpts)


def _text(file: Prepared, start: bytes) -> Prepared:
    text = kinds.as_text(start) or ""
    excerpt = Excerpt("Its text", text) if file.size <= WHOLE_TEXT_BYTES else opening(text)
    return replace(file, excerpts=[excerpt])


def _name(file: Prepared, limit: int = 100) -> str:
    return one_line(posixpath.basename(file.path), limit)


def _start(folders: ThreadFolders, path: str) -> bytes:
    with folders.open(path) as file:
        return file.read(WHOLE_TEXT_BYTES)


def _keep(folders: ThreadFolders, name: str, content: bytes) -> str:
    """Store it as an upload is, so that it replaces none."""
    with tempfile.NamedTemporaryFile(prefix="hartline-") as file:
        file.write(content)
        file.flush()
        return folders.add_upload(name, Path(file.name))
