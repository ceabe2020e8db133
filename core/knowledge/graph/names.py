"""Telling when two names are the same, and where a text names one."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from itertools import accumulate

from core.wording import one_line
from storage.knowledge.graph_records import Entity, Kind, Triple

LONGEST_NAME = 500
LONGEST_PREDICATE = 80
LONGEST_KEY = 200
"""PostgreSQL refuses an index entry of some 2,700 bytes."""
WORDS_IN_A_NAME = 6

_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_STROKED = re.compile("|".join(_PLAIN))
_SIGNS = re.compile("[™®©]")
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f\u00ad]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# The marks that tell C# from C, 1.5 from 15, and -5 from 5.
_PIECE = re.compile(r"[^\W_]+|(?<=[^\W\d])#|(?<=\d)[.,:/%-](?=\d)|(?<=\d)%|(?<!\S)-(?=\d)|(.)", re.DOTALL)


def folded(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", _SIGNS.sub("", text))).casefold()
    return unicodedata.normalize("NFC", _STROKED.sub(lambda letter: _PLAIN[letter[0]], bare))


def words(text: str) -> list[str]:
    """Folded, and without punctuation. In a script without spaces, each character is a word."""
    kept = _PIECE.sub(_kept, folded(text))
    return _UNSPACED.sub(r" \g<0> ", kept).replace(":", ".").split()


def _kept(piece: re.Match[str]) -> str:
    if piece[1] is None or (category := unicodedata.category(piece[1])).startswith("M"):
        return piece[0]
    return f" {piece[0]} " if piece[0] == "+" or category in ("Sc", "So") else " "


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """Empty if it is only punctuation. It has no colon, which marks the keys of documents, paths and addresses."""
    found = words(name)
    return bounded("".join(found[1:] if found[1:] and found[0] == "the" else found))


def bounded(key: str) -> str:
    if len(key) <= LONGEST_KEY and key.isprintable():
        return key
    return one_line(key, LONGEST_KEY // 2) + hashlib.sha256(key.encode(errors="replace")).hexdigest()[:24]


def entity(name: str, kind: Kind = "thing") -> Entity:
    name = one_line(name, LONGEST_NAME)
    return Entity(key_of(name), name, kind)


def statement(subject: str, predicate: str, other: str) -> Triple:
    return Triple(entity(subject), one_line(predicate, LONGEST_PREDICATE), entity(other), "statement")


def is_sound(triple: Triple) -> bool:
    return all([triple.subject.key, triple.predicate, triple.object.key]) and triple.subject.key != triple.object.key


def spans(found: list[str]) -> dict[str, range]:
    """The key of each run of those words that could be a name, and where it is. The longest come first."""
    return {
        "".join(found[start : start + length]): range(start, start + length)
        for length in range(WORDS_IN_A_NAME, 0, -1)
        for start in range(len(found) - length + 1)
    }


class Mentions:
    """The keys that a text names. One of four letters or more may have an ending there, as in a plural."""

    def __init__(self, text: str) -> None:
        found = words(text)
        self._joined, self._breaks = "".join(found), set(accumulate(map(len, found), initial=0))

    def __contains__(self, key: str) -> bool:
        endings = range(4 if len(key) >= 4 and key[-1].isalpha() else 1)
        return any(
            self._joined.startswith(key, start) and any(start + len(key) + more in self._breaks for more in endings)
            for start in self._breaks
        )
