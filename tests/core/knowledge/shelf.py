"""Putting passages into a knowledge bank without any file."""

import hashlib

from core.knowledge.loading import Label, load
from core.knowledge.readers.chunk import Chunk


async def shelve(database, origin, *chunks, scope="team", title=""):
    """A chunk may be just its text."""
    chunks = [each if isinstance(each, Chunk) else Chunk(each, title=title) for each in chunks]
    digest = hashlib.sha256(repr(chunks).encode()).hexdigest()
    return await load(database, Label(scope, origin, digest, title or origin, "text", "terminal:local"), chunks)
