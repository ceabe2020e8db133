# mypy: disable-error-code="import-not-found,import-untyped"
"""The toolbox's fonts. A sandbox may have no others."""

import unicodedata
from pathlib import Path

from noto_cjk_sans_otc import FONT_PATH

CJK_FAMILY = "Noto Sans CJK JP"
"""The collection's first face. Each one covers Chinese, Japanese and Korean."""


def cjk_font() -> Path:
    """Noto Sans CJK, as a collection of regular faces."""
    return Path(str(FONT_PATH))


def width(text: str) -> int:
    """In narrow letters, of which a CJK one takes the room of two."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
