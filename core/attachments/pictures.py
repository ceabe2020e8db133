"""An image as a model takes it."""

import asyncio
import os

from core.attachments.kinds import web_image_type
from core.attachments.sandboxed import read_in_sandbox
from core.attachments.scripts.report import IMAGE_BYTES, Refused, Report
from core.tools.tool import Workbench
from core.wording import size
from sandbox.folders import ThreadFolders


async def picture(bench: Workbench, path: str, page: int) -> Report:
    """Raises Refused or FolderError."""
    # Also with a sandbox, since this refuses what is not one of the thread's regular files, and says why.
    content, length = await asyncio.to_thread(_read, bench.folders, path)
    if not bench.sandboxes.backend:
        return Report(size(length), media_type=type_without_sandbox(content, length), payload=content)
    report = await read_in_sandbox(bench, "picture", path, str(page))
    if web_image_type(report.payload) != report.media_type or len(report.payload) > IMAGE_BYTES:
        raise Refused("the sandbox gave back no image")
    return report


def type_without_sandbox(start: bytes, length: int) -> str:
    """Nothing can convert the file, so it has to be fit for a model as it is. Raises Refused."""
    if not (media_type := web_image_type(start)) or length > IMAGE_BYTES:
        raise Refused(f"with no sandbox, I can take only a PNG, JPEG, GIF or WebP of up to {size(IMAGE_BYTES)}")
    return media_type


def _read(folders: ThreadFolders, path: str) -> tuple[bytes, int]:
    with folders.open(path) as file:
        return file.read(IMAGE_BYTES), os.fstat(file.fileno()).st_size
