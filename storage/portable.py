"""Values as a backup holds them, which is the same for both databases. docs/backup.md has the format."""

import json
import struct
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from typing import Any

from storage.layout import Kind, Shape

Row = list[Any]
Conversion = Callable[[Any], Any]

_TYPES: dict[Kind, tuple[type, ...]] = {"integer": (int,), "number": (int, float), "boolean": (bool,)}


def is_row_of(shape: Shape, row: object) -> bool:
    return (
        isinstance(row, list)
        and len(row) == len(shape.columns)
        and all(
            value is None or isinstance(value, _TYPES.get(kind, str))
            for value, kind in zip(row, shape.columns.values(), strict=True)
        )
    )


def converted(row: Sequence[Any], shape: Shape, conversions: dict[Kind, Conversion]) -> Row:
    return [
        value if value is None or kind not in conversions else conversions[kind](value)
        for value, kind in zip(row, shape.columns.values(), strict=True)
    ]


def _base64(content: bytes) -> str:
    return b64encode(content).decode()


def _from_numbers(numbers: Sequence[float]) -> str:
    return _base64(struct.pack(f"<{len(numbers)}f", *numbers))


def _from_halves(packed: bytes) -> str:
    return _from_numbers(struct.unpack(f"<{len(packed) // 2}e", packed))


def _to_numbers(written: str) -> Sequence[float]:
    packed = b64decode(written)
    return struct.unpack(f"<{len(packed) // 4}f", packed)


def _to_halves(written: str) -> bytes:
    numbers = _to_numbers(written)
    return struct.pack(f"<{len(numbers)}e", *numbers)


def _finite(document: str) -> str:
    if "NaN" not in document and "Infinity" not in document:
        return document
    found: list[str] = []
    value = json.loads(document, parse_constant=found.append)
    return json.dumps(value) if found else document


READING: dict[str, dict[Kind, Conversion]] = {
    "sqlite": {"boolean": bool, "bytes": _base64, "vector": _from_halves},
    "postgresql": {"bytes": _base64, "vector": _from_numbers},
}
WRITING: dict[str, dict[Kind, Conversion]] = {
    "sqlite": {"bytes": b64decode, "vector": _to_halves},
    "postgresql": {"bytes": b64decode, "vector": _to_numbers},
}
MENDING: dict[str, dict[Kind, Conversion]] = {
    "sqlite": {},
    "postgresql": {"text": lambda text: text.replace("\0", "\ufffd"), "json": _finite},
}
"""What SQLite holds and PostgreSQL cannot: a NUL in text, and NaN or Infinity in JSON, which become null."""
