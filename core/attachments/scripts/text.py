# mypy: disable-error-code="import-not-found,import-untyped"
"""Text in any encoding."""

from contextlib import suppress
from pathlib import Path

from charset_normalizer import from_bytes

from .report import EXCERPT_CHARACTERS, Refused, Report, opening

SAMPLE_BYTES = 8 * 2**20
# What people save with today. Among all that exist, a few accents fit many, and a rare one would win.
ENCODINGS = ["utf_16", "utf_32", "cp1252", "cp1250", "cp1251", "cp1253", "cp932", "gb18030", "cp950", "cp949"]


def encoding_of(path: Path) -> tuple[str, str]:
    """The encoding, and a sentence on it unless it is UTF-8."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES)
    with suppress(UnicodeDecodeError):
        sample.decode()
        return "utf-8-sig", ""
    if not (guesses := from_bytes(sample, cp_isolation=ENCODINGS)):
        raise Refused("it does not hold text in any encoding that I know. Save it as UTF-8")
    best = guesses[0]
    # Of those that fit equally well, the commonest.
    alike = (name for guess in guesses if guess.chaos == best.chaos for name in guess.could_be_from_charset)
    encoding = "cp1252" if "cp1252" in alike and not best.multi_byte_usage else best.encoding
    return encoding, f" It is not UTF-8. Its encoding seems to be {encoding}: check any accented letters."


def read(path: Path) -> Report:
    encoding, remark = encoding_of(path)
    with path.open(encoding=encoding, errors="replace") as file:
        return Report(f"Text.{remark}", [opening(file.read(EXCERPT_CHARACTERS + 1))])
