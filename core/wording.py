"""Quantities and quotations as people read them."""

import re

# Terminal colours, controls, and what hides or reorders text, so that the model would read what a person cannot see.
_HIDDEN = re.compile(
    "\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff\ud800-\udfff"
    "\U000e0000-\U000e01ef]"
)
# A model server may take these for the end of the tool's turn.
_TEMPLATE = re.compile(
    r"<(?=[|｜]|/?(?:tool_\w{1,20}|think|s|(?:start|end)_of_turn)>)|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_[A-Z]{1,20})\])"
)


def size(count: float) -> str:
    if count == 1:
        return "1 byte"
    for unit in ("bytes", "KB", "MB"):
        if count < 1024:
            return f"{count:.4g} {unit}" if count >= 1000 or unit == "bytes" else f"{count:.3g} {unit}"
        count /= 1024
    return f"{count:.3g} GB"


def duration(seconds: float) -> str:
    count, unit = (seconds / 60, "minute") if seconds >= 60 else (seconds, "second")
    return f"{count:.4g} {unit}{'s' * (count != 1)}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}".removesuffix("00")


def one_line(text: str, limit: int = 100) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: limit * 4]).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def clip(text: str, limit: int) -> str:
    """Keep the start and the end, which is where a command says what it did and how it failed."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def cleaned(text: str) -> str:
    """With one kind of line break. Doing it again changes nothing, so offsets into the result hold."""
    return "\n".join(_TEMPLATE.sub("‹", _HIDDEN.sub("", text)).splitlines())
