# mypy: disable-error-code="import-not-found,import-untyped"
"""Text in any encoding."""

from pathlib import Path

from charset_normalizer import from_bytes

from .report import EXCERPT_CHARACTERS, Refused, Report, opening

SAMPLE_BYTES = 8 * 2**20


def encoding_of(path: Path) -> tuple[str, str]:
    """The encoding, and a sentence on it unless it is UTF-8."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES)
    if not (guess := from_bytes(sample).best()):
        raise Refused("it does not hold text in any encoding that I know")
    if guess.encoding in ("ascii", "utf_8"):
        return "utf-8-sig", ""
    return guess.encoding, f" It is not UTF-8. Its encoding seems to be {guess.encoding}: check any accented letters."


def read(path: Path) -> Report:
    encoding, remark = encoding_of(path)
    with path.open(encoding=encoding, errors="replace") as file:
        return Report(f"Text.{remark}", [opening(file.read(EXCERPT_CHARACTERS + 1))])
