"""Showing the model the images that it asked to see. The transcript holds only their digests."""

import asyncio
import base64
from collections.abc import Mapping, Sequence
from itertools import groupby

import structlog

from core.agent import history
from core.agent.context import RunContext, RunFailed
from core.agent.middleware import ModelRequest, Next
from core.models.errors import Empty, Overflow
from core.tools import effects
from core.tools.effects import Seen
from storage.blobs import Blobs
from storage.records import Json

log = structlog.get_logger()

IMAGE_TOKENS = 1600
"""About what providers count for an image of the size that `view_image` makes."""
KEPT = 4
NOT_SHOWN = " The image is not shown now, since there is room for only the newest. View it again if you need it."
REFUSED = " The model's server did not accept the image, so you cannot see it. Say so, and name the file."


class Sight:
    def __init__(self, *, sees: bool) -> None:
        # A thread may hold images from the time of another model.
        self._most = KEPT if sees else 0
        self._refused: dict[str, frozenset[str]] = {}
        """By thread, the calls whose images a server would not take. A restart only costs another failed call."""

    async def messages(self, context: RunContext, budget: int) -> list[Json]:
        """The history, with the newest images in at most half of the budget. One is shown if it fits at all."""
        images, refused = _viewed(context), self._refused.get(context.bench.thread_id, frozenset())
        room = min(self._most, max(budget // 2 // IMAGE_TOKENS, int(budget > IMAGE_TOKENS)))
        shown = {call: images[call] for call in [call for call in reversed(images) if call not in refused][:room]}
        notes = {call: REFUSED if call in refused else NOT_SHOWN for call in images}
        messages = history.fit(context.journal.entries, budget - len(shown) * IMAGE_TOKENS)
        if not images:
            return messages
        return await asyncio.to_thread(_with_images, messages, shown, notes, context.bench.blobs)

    async def do_without_refused(self, request: ModelRequest, proceed: Next[ModelRequest, Json]) -> Json:
        """Servers refuse an image with any status at all, and it would be in every later request of the thread."""
        try:
            return await proceed(request)
        except (Empty, Overflow):
            raise
        except RunFailed:
            thread, calls = request.context.bench.thread_id, frozenset(_viewed(request.context))
            if calls <= (before := self._refused.get(thread, frozenset())) or not self._most:
                raise
        self._refused[thread] = calls
        try:
            reply = await proceed(request)
        except BaseException:
            # So the images are not known to be the cause.
            self._refused[thread] = before
            raise
        log.warning("The model's server refused an image. If it takes none, set HARTLINE_MODEL_VISION=false")
        return reply


def _viewed(context: RunContext) -> dict[str, Seen]:
    """Each image by the id of the call that opened it, oldest first."""
    return {
        entry.message["tool_call_id"]: effect
        for entry in context.journal.entries
        if entry.effects
        for effect in effects.load(entry.effects)
        if isinstance(effect, Seen)
    }


def _with_images(
    messages: Sequence[Json], shown: Mapping[str, Seen], notes: Mapping[str, str], blobs: Blobs
) -> list[Json]:
    """Most servers take images only from the user, and nothing between one step's results."""
    result: list[Json] = []
    for _, group in groupby(messages, lambda message: message["role"] == "tool"):
        parts: list[Json] = []
        for message in group:
            call = message.get("tool_call_id", "")
            if call in shown and (picture := _parts(shown[call], blobs)):
                parts += picture
            elif call in notes:
                message = {**message, "content": message["content"] + notes[call]}
            result.append(message)
        if parts:
            result.append({"role": "user", "content": parts})
    return result


def _parts(image: Seen, blobs: Blobs) -> list[Json]:
    try:
        data = base64.b64encode(blobs.path(image.digest).read_bytes()).decode()
    except FileNotFoundError:
        return []
    return [
        {"type": "text", "text": f"From view_image, not from a person: {image.path}"},
        {"type": "image_url", "image_url": {"url": f"data:{image.media_type};base64,{data}"}},
    ]
