"""What the scripts tell the host, and the limits that both sides state."""

from dataclasses import dataclass, field

PAYLOAD_BYTES = 24 * 2**20
TEXT_BYTES = 5 * 2**20
"""Of a Markdown copy."""
UNPACKED_BYTES = 200 * 2**20
AUDIO_SECONDS = 600
SAMPLE_RATE = 16_000
"""Audio comes back as one channel of 16-bit samples, with no header."""
IMAGE_BYTES = 3 * 2**20
"""In base64, this stays under the 5 MB that the strictest provider takes."""
EXCERPT_CHARACTERS = 3000


class Refused(Exception):
    """The file cannot be read. The message is the reason, as a clause such as "it is damaged"."""


@dataclass(frozen=True)
class Excerpt:
    title: str
    text: str
    """Whatever comes from the file belongs here, where it is marked as data."""


@dataclass
class Report:
    about: str = ""
    excerpts: list[Excerpt] = field(default_factory=list)
    problem: str = ""
    scanned: bool = False
    media_type: str = ""
    payload: bytes = b""
    """A Markdown copy, an image or audio samples. It follows the rest, which is one line of JSON."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def opening(text: str, limit: int = EXCERPT_CHARACTERS) -> Excerpt:
    return Excerpt("Its text", text) if len(text) <= limit else Excerpt("Its start", text[:limit])
