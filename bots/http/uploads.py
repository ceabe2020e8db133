"""Reading a multipart body onto the disk, within the limits."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from aiohttp import BodyPartReader
from aiohttp.http import HttpProcessingError
from pydantic import WithJsonSchema

from bots.http.calls import Call
from bots.http.errors import Refused
from core.attachments.receiving import MOST_FILES
from core.wording import cleaned, size

MOST_PARTS = 2 * MOST_FILES
MOST_FIELD_BYTES = 4096

FileField = Annotated[bytes, WithJsonSchema({"type": "string", "format": "binary"})]
"""For a route's `form`."""


@dataclass(frozen=True)
class Upload:
    name: str
    """As the client gave it, so it is no safe path."""
    path: Path


@dataclass
class Form:
    files: list[Upload] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)


@asynccontextmanager
async def received(call: Call) -> AsyncIterator[Form]:
    """It has at least one file, from the field `files`. The copies last for the block."""
    if call.request.content_type != "multipart/form-data":
        raise Refused(415, "Send multipart/form-data, with the files in the field `files`.")
    with tempfile.TemporaryDirectory(prefix="hartline-") as folder:
        try:
            form = await _read(call, Path(folder))
        # These are aiohttp's ways of saying that a part or a boundary is malformed.
        except (ValueError, AssertionError, RuntimeError, HttpProcessingError) as error:
            raise Refused(400, f"The multipart body cannot be read: {error}") from None
        if not form.files:
            raise Refused(422, "The field `files` holds no file.")
        yield form


async def _read(call: Call, folder: Path) -> Form:
    form, parts = Form(), 0
    room = limit = round(call.settings.max_upload_mb * 2**20)
    too_large = Refused(413, f"The upload is larger than the limit of {size(limit)}, which is HARTLINE_MAX_UPLOAD_MB.")
    if (call.request.content_length or 0) > limit + MOST_PARTS * MOST_FIELD_BYTES:
        raise too_large
    async for part in await call.request.multipart():
        if (parts := parts + 1) > MOST_PARTS or not isinstance(part, BodyPartReader):
            raise Refused(413, f"The body has more than {MOST_PARTS} parts, or parts inside parts.")
        with (copy := folder / str(parts)).open("wb") as file:
            while chunk := await part.read_chunk(2**20):
                if (room := room - len(chunk)) < 0:
                    raise too_large
                await asyncio.to_thread(file.write, chunk)
        if part.name == "files" and part.filename:
            form.files.append(Upload(part.filename, copy))
        elif copy.stat().st_size <= MOST_FIELD_BYTES:
            form.fields[part.name or ""] = cleaned(copy.read_text(encoding="utf-8"))
        else:
            raise Refused(413, f"A field is longer than {size(MOST_FIELD_BYTES)}. Files go in the field `files`.")
        if len(form.files) > MOST_FILES:
            raise Refused(413, f"One request takes at most {MOST_FILES} files.")
    return form
