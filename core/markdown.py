"""Putting plain text into Markdown so that it stays text."""

import re

# Each sign only where it could be markup, because a pipe shows Markdown as it is.
_SIGNS = re.compile(r"[\\`*\[\]<>&~|]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", re.MULTILINE)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])", re.MULTILINE)


def literal(text: str) -> str:
    """Escape text so that it reads as itself inside Markdown. Lines lose their indentation."""
    lines = "\n".join(line.strip() for line in text.splitlines())
    return _LIST_NUMBER.sub(r"\1\\\2", _SIGNS.sub(r"\\\g<0>", lines))


def fenced(text: str, language: str = "") -> str:
    """Text as a block of code in Markdown, which nothing inside can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
