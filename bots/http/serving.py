"""Sending bytes that the model or a stranger wrote, so that a browser runs none of them as ours."""

import asyncio
import mimetypes
import os
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from aiohttp import web

from bots.http.errors import Refused

GONE = "This file is no longer kept."
HOLDS_A_SECRET = "This file holds one of the keys or passwords that Hartline is set up with."
_INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
# A browser's own viewer does not start in a sandbox. It keeps a document's scripts from the origin by itself.
_FOR_PDF = "script-src 'none'; frame-ancestors 'self'"
_PLAIN = "text/plain; charset=utf-8"
_TEXTS = {"", ".log", ".md", ".yaml", ".yml", ".toml", ".ini", ".sql", ".sh", ".ts", ".jsonl", ".ipynb"}
_TYPES = mimetypes.MimeTypes()
"""Python's own table, without the machine's."""
_TYPES.add_type("image/webp", ".webp")


def media_type(name: str) -> str:
    """Scripts and style sheets are plain text here, or our content policy would let a page load them."""
    kind, packing = _TYPES.guess_type(f"file{(suffix := Path(name).suffix.lower())}")
    if suffix in _TEXTS or (kind and ("script" in kind or kind.startswith("text/")) and kind != "text/html"):
        return _PLAIN
    return kind if kind and not packing else "application/octet-stream"


def headers_for(name: str, *, download: bool) -> dict[str, str]:
    kind = media_type(name)
    is_passive = kind.startswith(("image/", "audio/", "video/", _PLAIN, "application/json", "application/pdf"))
    how = "inline" if is_passive and "xml" not in kind and not download else "attachment"
    return {
        "Content-Type": kind,
        "Content-Disposition": f"{how}; filename*=UTF-8''{quote(name, safe='', errors='replace')}",
        "Content-Security-Policy": _FOR_PDF if kind == "application/pdf" else _INERT,
    }


def stored(path: Path, name: str, *, download: bool) -> web.FileResponse:
    """A blob. A download of one can be resumed."""
    if not path.is_file():
        raise Refused(410, GONE)
    return web.FileResponse(path, headers=headers_for(name, download=download))


async def opened(request: web.Request, file: BinaryIO, name: str, *, download: bool) -> web.StreamResponse:
    """A file that a sandbox may be writing, up to the size that it has now."""
    response = web.StreamResponse(headers=headers_for(name, download=download))
    left = response.content_length = os.fstat(file.fileno()).st_size
    await response.prepare(request)
    while left and (chunk := await asyncio.to_thread(file.read, min(left, 2**20))):
        await response.write(chunk)
        left -= len(chunk)
    if left:
        response.force_close()
    return response
