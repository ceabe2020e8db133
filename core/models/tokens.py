"""Counting tokens here, with the one tokenizer that LiteLLM ships. A server's own count may differ by a third."""

import json
from functools import lru_cache

from core.llm import litellm
from storage.records import Json

IMAGE_TOKENS = 1600
"""About what providers count for an image of the size that `view_image` makes."""
MESSAGE_TOKENS = 5
_SLICE = 400
"""The tokenizer's time grows with the square of an unbroken run of characters."""


def count(text: str) -> int:
    return sum(_of_slice(text[at : at + _SLICE]) for at in range(0, len(text), _SLICE))


@lru_cache(maxsize=16_384)
def _of_slice(text: str) -> int:
    """Remembered, since a history is counted again at every step."""
    return len(litellm.encoding.encode_ordinary(text))


def of_message(message: Json) -> int:
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else [{"text": content}]
    texts = sum(count(part["text"]) if "text" in part else IMAGE_TOKENS for part in parts)
    rest = {key: value for key, value in message.items() if key not in ("role", "content", "made_by")}
    return MESSAGE_TOKENS + texts + (of_json(rest) if rest else 0)


def roughly(*values: object) -> int:
    """A quarter of the bytes in messages or tools. It is quick, and dense text has up to twice as many tokens."""
    total = 0
    for value in values:
        if isinstance(value, dict):
            total += IMAGE_TOKENS if "image_url" in value else len(value) + roughly(*value.values())
        elif isinstance(value, list | tuple):
            total += roughly(*value)
        elif isinstance(value, str):
            total += len(value.encode(errors="replace")) // 4 + 1
    return total


def of_json(value: object) -> int:
    return count(json.dumps(value, ensure_ascii=False))


def head(text: str, most: int) -> str:
    """About the longest start of the text that has no more tokens than that."""
    for at in range(0, len(text), _SLICE):
        if (used := count(piece := text[at : at + _SLICE])) > most:
            return text[: at + len(piece) * max(most, 0) // used]
        most -= used
    return text


def tail(text: str, most: int) -> str:
    for end in range(len(text), 0, -_SLICE):
        if (used := count(piece := text[max(0, end - _SLICE) : end])) > most:
            return text[end - len(piece) * max(most, 0) // used :]
        most -= used
    return text
