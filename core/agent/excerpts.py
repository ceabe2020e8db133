"""Text too long for the window goes to a file in the workspace. The model gets its start, its end and the path."""

import hashlib
from contextlib import suppress

from core.models import tokens
from core.tools.tool import Workbench
from sandbox.folders import NOTES, FolderError

_NOTE_TOKENS = 80


def fits(text: str, most: int) -> bool:
    """No token is shorter than a byte, which spares counting most texts."""
    return len(text.encode(errors="replace")) <= most or len(tokens.head(text, most)) == len(text)


def excerpt(text: str, most: int, bench: Workbench, saved: str = "") -> str:
    """At most that many tokens. `saved` is a file that already holds more than the text does. This blocks."""
    if not saved and fits(text, most):
        return text
    path = saved or save(bench, "text", text)
    where = f"All of it is in {path}: read or search that for what you need." if path else "It could not be saved."
    if fits(text, most - _NOTE_TOKENS):
        return f"{text}\n[{where}]"
    return f"{clipped(text, most - _NOTE_TOKENS)}\n[That is an excerpt. {where}]"


def clipped(text: str, most: int) -> str:
    """Keep the start and the end, which is where a command says what it did and how it failed."""
    if fits(text, most):
        return text
    start, end = tokens.head(text, most // 2), tokens.tail(text, most // 2)
    # Half a line may be half a number.
    start = start.rpartition("\n")[0] if "\n" in start[len(start) // 2 :] else start
    end = end.partition("\n")[2] if "\n" in end[: len(end) // 2] else end
    return f"{start}\n[… left out …]\n{end}"


def save(bench: Workbench, kind: str, text: str) -> str:
    """Returns the path, which depends only on the text, or nothing if the folder cannot be written to. This blocks."""
    data = text.encode(errors="replace")
    path = f"{NOTES}/{kind}-{hashlib.sha256(data).hexdigest()[:10]}.txt"
    with suppress(FolderError):
        bench.folders.write(path, data)
        return path
    return ""
