"""Lists, searches, reads and writes, as one JSON request on standard input says. It uses the standard library alone."""

import codecs
import io
import itertools
import json
import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

PASSED_OVER = frozenset([".git", ".hartline", ".venv", "node_modules", "__pycache__", ".pytest_cache"])
LINE_CHARACTERS = 300
RANGE_BYTES = 1 << 20
_LONGEST_LINE = 10 << 20


def walk(top: Path, hidden: list[str], depth: float) -> Iterator[Path]:
    """The shallowest first. Links are named, and not followed."""
    waiting = deque([(top, 1)])
    while waiting:
        folder, level = waiting.popleft()
        try:
            entries = sorted(folder.iterdir())
        except OSError:
            if folder == top:
                raise
            continue
        for path in entries:
            if is_hidden(path, hidden):
                continue
            yield path
            if level < depth and path.name not in PASSED_OVER and not path.is_symlink() and os.path.isdir(path):  # noqa: PTH112
                waiting.append((path, level + 1))


def is_hidden(path: Path, hidden: list[str]) -> bool:
    return bool(hidden) and any(map(Path(os.path.realpath(path)).is_relative_to, hidden))


def fits(names: tuple[str, ...], patterns: tuple[str, ...]) -> bool:
    if patterns[:1] == ("**",):
        return any(fits(names[skipped:], patterns[1:]) for skipped in range(len(names) + 1))
    if not (names and patterns):
        return not (names or patterns)
    return fnmatchcase(names[0], patterns[0]) and fits(names[1:], patterns[1:])


def spellings(pattern: str) -> list[str]:
    """With each choice of {a,b} written out."""
    if not (choice := re.search(r"\{([^{}]*,[^{}]*)\}", pattern)):
        return [pattern]
    start, end = pattern[: choice.start()], pattern[choice.end() :]
    return [each for part in choice[1].split(",") for each in spellings(start + part + end)]


def matching(top: Path, pattern: str, hidden: list[str]) -> Iterator[Path]:
    """A pattern without a slash is for names at any depth."""
    patterns = [Path(each if "/" in each else f"**/{each}").parts for each in spellings(pattern)]
    paths = walk(top, hidden, float("inf"))
    return (path for path in paths if any(fits(path.relative_to(top).parts, each) for each in patterns))


def shown(path: Path) -> str:
    try:
        if path.is_symlink():
            return f"{path} -> {path.readlink()}"
        return f"{path}/" if path.is_dir() else f"{path} ({path.stat().st_size:,} bytes)"
    except OSError:
        return str(path)


def found_in(path: Path, pattern: re.Pattern[str]) -> Iterator[str]:
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.peek(4096)
            is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            if b"\0" in start and not is_wide:
                return
            text = io.TextIOWrapper(file, "utf-16" if is_wide else "utf-8-sig", errors="replace")
            for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
                if match := pattern.search(line := line.removesuffix("\n")):
                    first = max(match.start() - LINE_CHARACTERS // 3, 0) if len(line) > LINE_CHARACTERS else 0
                    last = first + LINE_CHARACTERS
                    yield f"{path}:{number}: {'…' * bool(first)}{line[first:last]}{'…' * (last < len(line))}"
    except OSError:
        return


def lines_of(request: dict[str, Any], top: Path) -> Iterator[str]:
    hidden = request["hidden"]
    top.stat()
    if request["action"] == "ls":
        return map(shown, walk(top, hidden, request["depth"]) if top.is_dir() else [top])
    if request["action"] == "glob":
        return map(shown, matching(top, request["pattern"], hidden))
    text = re.escape(request["pattern"]) if request["literal"] else request["pattern"]
    pattern = re.compile(text, 0 if request["case_sensitive"] else re.IGNORECASE)
    files = matching(top, request["glob"] or "*", hidden) if top.is_dir() else [top]
    return (line for path in files for line in found_in(path, pattern))


def read(path: Path, first: int, last: int | None) -> dict[str, object]:
    """The start of that range, and how many lines the file has."""
    kept, count = bytearray(), 0
    with path.open("rb") as file:
        is_new_line = True
        for piece in iter(lambda: file.readline(RANGE_BYTES), b""):
            count, is_new_line = count + is_new_line, piece.endswith(b"\n")
            if first <= count <= (last or count) and len(kept) < RANGE_BYTES:
                kept += piece
    return {"text": codecs.getincrementaldecoder("utf-8")().decode(kept, len(kept) < RANGE_BYTES), "count": count}


def answer(request: dict[str, Any]) -> dict[str, object]:
    top = Path(request["path"])
    if is_hidden(top, request["hidden"]):
        raise PermissionError(0, "That skill is not for the role of those who asked")
    if request["action"] == "read":
        return read(top, request["first"], request["last"])
    if request["action"] == "load":
        with top.open("rb") as file:
            if len(data := file.read(request["most"] + 1)) > request["most"]:
                raise OSError(0, "It is too large to edit in this way. Use a command instead")
        return {"text": data.decode()}
    if request["action"] == "write":
        top.parent.mkdir(parents=True, exist_ok=True)
        top.write_bytes(request["text"].encode())
        return {}
    lines = list(itertools.islice(lines_of(request, top), request["most"] + 1))
    shown_lines = lines[: request["most"]]
    text = "\n".join(sorted(shown_lines) if request["action"] != "grep" else shown_lines)
    return {"text": os.fsencode(text).decode(errors="replace"), "count": len(lines)}


if __name__ == "__main__":
    given = json.load(sys.stdin)
    try:
        json.dump(answer(given), sys.stdout)
    except re.error as error:
        sys.exit(f"The pattern is not a valid regular expression: {error}. For plain text, set literal.")
    except UnicodeDecodeError:
        sys.exit(f"{given['path']} is not UTF-8 text: it is binary, or in another encoding.")
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot use {given['path']}: {(getattr(error, 'strerror', None) or str(error)).lower()}.")
