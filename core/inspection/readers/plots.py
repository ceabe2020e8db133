# mypy: disable-error-code="import-not-found,import-untyped"
"""Telling from its pixels whether a picture is a chart, and whether that shows any data."""

from typing import Any

LONGER_SIDE = 1200


def problem_of(picture: Any) -> str | None:
    low, high = picture.convert("L").getextrema()
    return "it is blank" if high - low < 12 else ""
