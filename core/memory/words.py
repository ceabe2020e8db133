"""Comparing texts by their words: whether two say the same, and whether one rests on what people wrote."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from core.tools.ranking import stems

_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_UNSPACED}]"
_TOKEN = re.compile(
    rf"""[{_UNSPACED}]|{_LETTER}+(?:[.:/@'’-]{_LETTER}+)*[+#]*|(?<!\w)-(?=\d)|(?<=["'`“‘「])\S(?=["'`”’」])|(?P<sign>\S)"""
)
_ARTICLES = frozenset(["a", "an", "the"])
_PLAIN = stems(
    "a an the and or but of to in on at by for from with as is are was were be been has have had do does not no it its "
    "this that these those their they them he his she her we our you your i my me s t should must will would can when "
    "than also all any only always never usually now instead rather named called user person team channel "
    "prefer like want wish use used using work ask say said 00"
) | set(map(chr, range(0x3040, 0x30A0)))
"""What anyone needs in order to restate a sentence, with the kana that carry Japanese grammar."""
_FIGURE = re.compile(r"[0-9]*[1-9][0-9]*")
_ADDRESS = re.compile(r"[^\W\d]{2}[./@][^\W\d]{2}")
_PASTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
CHARACTER = 0.4
"""Of a word, in a script without spaces."""


def tokens(text: str) -> list[str]:
    """Words, figures and symbols. Case, articles and punctuation say nothing, unless that is quoted."""
    found = _TOKEN.finditer(unicodedata.normalize("NFKC", text).casefold())
    said = (each[0] for each in found if not each["sign"] or _is_symbol(each[0]))
    return [token for token in said if token not in _ARTICLES]


def _is_symbol(sign: str) -> bool:
    return sign == "%" or unicodedata.category(sign) in ("Sm", "Sc", "So")


def key_of(text: str) -> str:
    return hashlib.sha256((" ".join(tokens(text)) or text).encode(errors="replace")).hexdigest()[:32]


def own(text: str) -> str:
    """Without the code blocks and quotations, which hold what a program or another person wrote."""
    return _PASTED.sub("", text).strip()


def telling(text: str) -> set[str]:
    return stems(text) - _PLAIN


def weight(stemmed: Iterable[str]) -> float:
    """In words."""
    return sum(CHARACTER if re.match(f"[{_UNSPACED}]", each) else 1 for each in stemmed)


def count(text: str) -> float:
    return weight(stems(text))


def is_quoted(quote: str, text: str) -> bool:
    return bool(words := " ".join(tokens(quote))) and words in " ".join(tokens(text))


def is_alike(one: str, other: str) -> bool:
    ours, theirs = telling(one), telling(other)
    return len(ours & theirs) * 2 >= min(len(ours), len(theirs)) > 0


def rests_on(fact: str, said: Iterable[str], *, leeway: float = 0.4) -> bool:
    """Whether every figure and address in it was said, and all but that share of its telling words."""
    whole = unicodedata.normalize("NFKC", "\n".join(said)).casefold()
    figures = {each.lstrip("0") for each in _FIGURE.findall(whole)}
    if not figures.issuperset(each.lstrip("0") for each in _FIGURE.findall(" ".join(tokens(fact)))):
        return False
    if any(_ADDRESS.search(token) and token not in whole for token in tokens(fact)):
        return False
    return weight((wanted := telling(fact)) - stems(whole)) <= weight(wanted) * leeway


def borrows(fact: str, said: Iterable[str], read: Iterable[str]) -> bool:
    """Whether it has words that were read and not said. One may be chance."""
    return weight((telling(fact) - stems("\n".join(said))) & stems("\n".join(read))) > 1
