"""The configured secrets, which are taken out of all that goes to a model, a chat or the database.

They belong to the process, as its log does. One that is replaced stays hidden, since it may still work.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, TypeVar
from urllib.parse import quote, quote_plus

from core.markdown import literal

MARK = "***"
SHORTEST = 8
PIECE_BYTES = 2**18
_WORD = re.compile(r"[A-Za-z_]{,15}")
"""A password such as "postgres" would garble every answer about databases, and so give itself away."""

Value = TypeVar("Value")
_forms: list[str] = []
"""Longest first, so that one inside another leaves nothing behind."""


def hide(secrets: Iterable[str]) -> None:
    real = [secret for secret in secrets if len(secret) >= SHORTEST and not _WORD.fullmatch(secret)]
    _forms[:] = sorted({*_forms, *(form for secret in real for form in _written(secret))}, key=len, reverse=True)


def _written(secret: str) -> set[str]:
    in_addresses = quote(secret, errors="replace"), quote(secret, "", errors="replace")
    return {secret, *in_addresses, quote_plus(secret, errors="replace"), json.dumps(secret)[1:-1], literal(secret)}


def scrubbed(value: Value) -> Value:
    """Text, or anything that JSON can hold."""
    result: object = value
    if isinstance(value, str):
        text: str = value
        for form in _forms:
            text = text.replace(form, MARK)
        result = text
    elif isinstance(value, dict):
        result = {scrubbed(key): scrubbed(each) for key, each in value.items()}
    elif isinstance(value, list | tuple):
        result = list(map(scrubbed, value))
    return result  # type: ignore[return-value]


def scrubbed_so_far(text: str) -> str:
    """Of a text that is still being written. An end that may be the start of a secret is held back."""
    text = scrubbed(text)
    starts = (length for form in _forms for length in range(1, len(form)) if text.endswith(form[:length]))
    return text[: len(text) - max(starts, default=0)]


def are_in(path: Path) -> bool:
    """Whether a file holds one as plain bytes. This blocks."""
    with path.open("rb") as file:
        return are_in_open(file)


def are_in_open(file: BinaryIO) -> bool:
    """It is left at its start, if it holds none."""
    forms, read = [form.encode(errors="replace") for form in _forms], b""
    while forms and (piece := file.read(PIECE_BYTES)):
        # A secret may lie across two pieces.
        read = read[-max(map(len, forms)) :] + piece
        if any(form in read for form in forms):
            return True
    file.seek(0)
    return False
