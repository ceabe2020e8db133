# mypy: disable-error-code="import-not-found,import-untyped"
"""The toolbox's fonts. A sandbox may have no others."""

from pathlib import Path

from noto_cjk_sans_otc import FONT_PATH

CJK_FAMILY = "Noto Sans CJK JP"
"""The collection's first face. Each one covers Chinese, Japanese and Korean."""


def cjk_font() -> Path:
    """Noto Sans CJK, as a collection of regular faces."""
    return Path(str(FONT_PATH))
