"""From text to the terms that the full-text index holds. After a change here, indexes must be rebuilt."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

import Stemmer

LONGEST_TERM = 64
MOST_TERMS = 32
"""Of a query."""
MOST_CHARACTERS = 20_000
"""Of a passage. A tsvector holds a megabyte."""

_STOP_WORDS = """
a about above after again against all am an and any are as at be because been before being below between both but by
can did do does doing don down during each few for from further had has have having he her here hers herself him himself
his how i if in into is it its itself just me more most my myself no nor not now of off on once only or other our ours
ourselves out over own s same she should so some such t than that the their theirs them themselves then there these they
this those through to too under until up very was we were what when where which while who whom why will with you your
yours yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
"""Snowball's English list, as PostgreSQL has it."""

_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+)"
)
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, and Korean joins particles to them."""
_IDEOGRAPH = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe00-\ufe0f]")
_JOINT = re.compile(r"[-_./:]+")
_CODE = re.compile(r"[\d_]")


def of_passage(text: str) -> list[str]:
    return _stems(list(_words(text[:MOST_CHARACTERS])))


def of_query(text: str) -> list[str]:
    """Each once, and without stop words unless there is nothing else."""
    words = list(_words(text))
    return list(dict.fromkeys(_stems([word for word in words if word not in STOP_WORDS] or words)))[:MOST_TERMS]


def _stems(words: list[str]) -> list[str]:
    # A stemmer is not to be shared between threads.
    return list(Stemmer.Stemmer("english", 0).stemWords([word[:LONGEST_TERM] for word in words]))


def _words(text: str) -> Iterator[str]:
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    for at, stretch in enumerate(_UNSPACED.split(plain)):
        if at % 2:
            yield from (stretch[start : start + 2] for start in range(max(len(stretch) - 1, 1)))
            # One of these can be a word by itself.
            yield from _IDEOGRAPH.findall(stretch) if len(stretch) > 1 else ()
            continue
        for word in _word().findall(stretch):
            yield from (parts := _JOINT.split(word))
            # An identifier such as ERR_CONN-42 is also a term as a whole, to count for more than scattered parts.
            if len(parts) > 1 and _CODE.search(word):
                yield "_".join(parts)


@cache
def _word() -> re.Pattern[str]:
    """To `re`, the vowel signs of scripts such as Devanagari are no part of a word."""
    marks = "".join(each for each in map(chr, range(0x0900, 0x0E00)) if unicodedata.category(each).startswith("M"))
    part = rf"(?:[^\W_]+|[{marks}])++"
    return re.compile(rf"{part}(?:(?:_+|[-./:]){part})*")
