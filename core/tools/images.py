"""Looking at an image."""

import asyncio
import io
import posixpath

from pydantic import Field

from core.attachments.pictures import picture
from core.attachments.scripts.report import IMAGE_BYTES, Refused
from core.tools.effects import Seen
from core.tools.tool import Tool, ToolError, ToolResult, Workbench
from core.wording import one_line
from sandbox.folders import absolute


class ViewImage(Tool):
    """Look at an image, or a page of a PDF."""

    name = "view_image"
    repeatable = True

    image_path: str
    page: int | None = Field(None, ge=1)

    def describe(self) -> str:
        return f"Looking at {one_line(posixpath.basename(self.image_path), 60)}"

    async def run(self, bench: Workbench) -> ToolResult:
        path = absolute(self.image_path)
        try:
            report = await picture(bench, path, self.page or 1)
        except Refused as refusal:
            raise ToolError(f"{path} cannot be shown: {refusal}.") from None
        blob = await asyncio.to_thread(bench.blobs.put, io.BytesIO(report.payload), IMAGE_BYTES)
        return ToolResult(f"Opened {path} ({report.about}).", effects=(Seen(path, blob.digest, report.media_type),))
