"""Showing the model the images that it asked to see. The transcript holds only their digests."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from core.agent.journal import Journal
from core.models.tokens import IMAGE_TOKENS
from core.tools import effects
from core.tools.effects import Seen
from storage.blobs import Blobs
from storage.records import Json

KEPT = 4
NOT_SHOWN = " The image is not shown now, since there is room for only the newest. View it again if you need it."
REFUSED = " The model's server did not accept the image, so you cannot see it. Say so, and name the file."
UNSEEN = " You cannot see images."
_HISTORY_TOKENS = 500

Image = tuple[str, Seen]
"""With the id of the call that gave it."""


@dataclass(frozen=True)
class Sight:
    shown: Sequence[Image]
    notes: Mapping[str, str]
    """By call, why its image is not shown."""

    def added_to(self, messages: Sequence[Json], blobs: Blobs) -> list[Json]:
        """Most servers take images only from the user, and nothing between one step's results. This blocks."""
        result: list[Json] = []
        for _, group in groupby(messages, lambda message: message["role"] == "tool"):
            parts: list[Json] = []
            for message in group:
                call = message.get("tool_call_id", "")
                pictures = [part for each, image in self.shown if each == call for part in _parts(image, blobs)]
                if call in self.notes and not pictures:
                    message = {**message, "content": message["content"] + self.notes[call]}
                parts += pictures
                result.append(message)
            if parts:
                result.append({"role": "user", "content": parts})
        return result


def viewed(journal: Journal) -> list[Image]:
    return [
        (entry.message["tool_call_id"], effect)
        for entry in journal.entries
        if any(stored["kind"] == Seen.kind for stored in entry.effects)
        for effect in effects.load(entry.effects)
        if isinstance(effect, Seen)
    ]


def choose(images: Sequence[Image], refused: frozenset[str], room: int, *, sees: bool) -> Sight:
    """The newest images, in at most half of the room. One is shown if it fits at all."""
    most = min(KEPT, max(room // 2 // IMAGE_TOKENS, int(room > IMAGE_TOKENS + _HISTORY_TOKENS))) if sees else 0
    allowed = [image for image in images if image[0] not in refused]
    notes = {call: UNSEEN if not sees else REFUSED if call in refused else NOT_SHOWN for call, _ in images}
    return Sight(allowed[-most:] if most else [], notes)


def _parts(image: Seen, blobs: Blobs) -> list[Json]:
    try:
        data = base64.b64encode(blobs.path(image.digest).read_bytes()).decode()
    except FileNotFoundError:
        return []
    return [
        {"type": "text", "text": f"From a tool, not from a person: {image.path}"},
        {"type": "image_url", "image_url": {"url": f"data:{image.media_type};base64,{data}"}},
    ]
