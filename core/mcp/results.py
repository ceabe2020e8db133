"""A server's result as the model gets it: text, with files in the workspace and pictures beside it."""

import asyncio
import base64
import json
import mimetypes
import posixpath
import re
import secrets
from collections.abc import Sequence
from typing import assert_never
from urllib.parse import unquote

from mcp import types

from core.mcp.redaction import Redaction
from core.tools.effects import Effect
from core.tools.images import ViewImage
from core.tools.tool import ToolError, ToolResult, Workbench
from core.wording import one_line, size
from sandbox.folders import WORKSPACE, FolderError

RESULT_BYTES = 32 * 2**20
MOST_FILES = 50
MOST_PICTURES = 4


def weight(content: Sequence[types.ContentBlock]) -> int:
    """About how many bytes it holds, without decoding any."""
    total = 0
    for block in content:
        match block.resource if isinstance(block, types.EmbeddedResource) else block:
            case types.TextContent(text=text) | types.TextResourceContents(text=text):
                total += len(text)
            case types.ImageContent(data=data) | types.AudioContent(data=data) | types.BlobResourceContents(blob=data):
                total += len(data) * 3 // 4
    return total


async def present(result: types.CallToolResult, tool: str, bench: Workbench, redaction: Redaction) -> ToolResult:
    """Raises ToolError for a result that is an error, or too large."""
    structured = await asyncio.to_thread(_structured, result)
    if (total := weight(result.content) + len(structured)) > RESULT_BYTES:
        raise ToolError(
            f"{tool} ran, but its result of {size(total)} is over the limit of {size(RESULT_BYTES)}, and was dropped. "
            "Ask for less at a time."
        )
    files = _Files(tool, bench, redaction)
    parts = [await _told(block, files) for block in result.content]
    if files.left_out:
        parts.append(f"[{files.left_out} more files were dropped: the limit is {MOST_FILES} in one result.]")
    text = redaction.credentials("\n".join(filter(None, [*parts, structured])))
    if result.is_error:
        raise ToolError(text or f"{tool} failed, and gave no reason.")
    return ToolResult(text or f"{tool} finished, with no output.", effects=tuple(files.pictures))


def _structured(result: types.CallToolResult) -> str:
    """The structured content, unless the text says the same, as the standard advises."""
    data = result.structured_content
    if data is None or data == {}:
        return ""
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    values = [_parsed(text) for text in texts]
    blocks = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
    # SDKs wrap what is no object, as in {"result": 3}, and give a list as one text for each item.
    inner = next(iter(data.values())) if isinstance(data, dict) and len(data) == 1 else data
    if data in values or (blocks and inner in (*texts, *values, texts, values, blocks)):
        return ""
    return json.dumps(data, ensure_ascii=False)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


class _Files:
    """One result's files, in a new folder so that they replace nothing."""

    def __init__(self, tool: str, bench: Workbench, redaction: Redaction) -> None:
        self.pictures: list[Effect] = []
        self.left_out = 0
        self._bench, self._redaction = bench, redaction
        self._folder = f"{WORKSPACE}/mcp/{tool}-{secrets.token_hex(4)}"
        self._names: set[str] = set()
        self._images = 0

    async def keep(self, source: str, media_type: str | None, content: str, *, encoded: bool = True) -> str:
        """Save a file, and say where it is or why it is not."""
        if len(self._names) >= MOST_FILES:
            self.left_out += 1
            return ""
        media_type = one_line(media_type or "").partition(";")[0].lower()
        path = f"{self._folder}/{self._name(source, media_type)}"
        try:
            length = await asyncio.to_thread(self._write, path, content, encoded)
        except ValueError:
            return f"[{one_line(source)} was not saved: the server sent damaged data.]"
        except FolderError as error:
            return f"[{one_line(source)} was not saved. {error}]"
        note = await self._show(path) if encoded and media_type.startswith("image/") else ""
        return f"[Saved {path} ({', '.join(filter(None, [media_type, size(length)]))}).{note}]"

    def _write(self, path: str, content: str, encoded: bool) -> int:
        if encoded:
            data = base64.b64decode("".join(content.split()), validate=True)
        else:
            data = self._redaction.credentials(content).encode()
        self._bench.folders.write(path, data)
        return len(data)

    def _name(self, source: str, media_type: str) -> str:
        last = unquote(re.split("[?#]", source)[0]).rstrip("/").rpartition("/")[2]
        stem, suffix = posixpath.splitext(re.sub(r"[^\w.-]+", "_", self._redaction.credentials(last)).strip("._-"))
        if not re.fullmatch(r"\.[A-Za-z0-9]{1,8}", suffix):
            stem, suffix = stem + suffix, _SUFFIXES.get(media_type) or mimetypes.guess_extension(media_type) or ""
        name = (stem := stem[:50] or "file") + suffix
        copy = 1
        # Some disks do not tell capitals apart.
        while name.casefold() in self._names:
            copy += 1
            name = f"{stem}-{copy}{suffix}"
        self._names.add(name.casefold())
        return name

    async def _show(self, path: str) -> str:
        self._images += 1
        if self._images > MOST_PICTURES:
            return f" Only the first {MOST_PICTURES} images are shown."
        try:
            self.pictures += (await ViewImage(image_path=path, page=None).run(self._bench)).effects
        except (ToolError, FolderError) as error:
            return f" {str(error).replace(path, 'It')}"
        return ""


_SUFFIXES = {"audio/wav": ".wav", "audio/mp3": ".mp3", "image/webp": ".webp", "image/jpg": ".jpg"}
"""What servers send and Python's table may lack."""


async def _told(block: types.ContentBlock, files: _Files) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return await files.keep(block.type, block.mime_type, block.data)
        case types.EmbeddedResource(resource=file):
            if isinstance(file, types.BlobResourceContents):
                return await files.keep(file.uri, file.mime_type, file.blob)
            saved = await files.keep(file.uri, file.mime_type, file.text, encoded=False)
            return f"{saved} The text of {one_line(file.uri, 300)}:\n{file.text}".lstrip()
        case types.ResourceLink():
            about = ", ".join(filter(None, [block.title or block.name, block.description, block.mime_type]))
            return f"[A link to {block.uri} ({one_line(about, 500)})]"
        case _:
            assert_never(block)
