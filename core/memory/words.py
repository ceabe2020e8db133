"""Comparing texts by their words: whether two say the same, and whether one rests on what people wrote."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from core.tools.ranking import stems

_TOKEN = re.compile(r"(?<!\w)[-−](?=\d)|[\w$€£¥%<>=]+(?:[.:/@'’-]\w+)*[+#]*")
_ARTICLES = frozenset(["a", "an", "the"])
_PLAIN = stems(
    "a an the and or but of to in on at by for from with as is are was were be been has have had do does not no it its "
    "this that these those their they them he his she her we our you your i my me s t should must will would can when "
    "than also all any only always never usually now instead rather named called user person team channel "
    "prefer like want wish use used using work ask say said"
)
"""What anyone needs in order to restate a sentence."""
_EXACT = re.compile(r"\d|\w[./@]\w")
_PASTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def key_of(text: str) -> str:
    """Case, articles and punctuation say nothing. Order does."""
    said = " ".join(token for token in _tokens(text) if token not in _ARTICLES)
    return hashlib.sha256((said or text).encode(errors="replace")).hexdigest()[:32]


def own(text: str) -> str:
    """Without the code blocks and quotations, which hold what a program or another person wrote."""
    return _PASTED.sub("", text).strip()


def count(text: str) -> int:
    """Of distinct words, where a language without spaces has one for each character."""
    return len(stems(text))


def telling(text: str) -> set[str]:
    return stems(text) - _PLAIN


def is_quoted(quote: str, text: str) -> bool:
    return bool(words := " ".join(_tokens(quote))) and words in " ".join(_tokens(text))


def rests_on(fact: str, said: Iterable[str]) -> bool:
    """Whether every figure and address in it was said, and most of its telling words."""
    whole = "\n".join(said)
    spoken, wanted = " ".join(_tokens(whole)), telling(fact)
    is_exact = all(token in spoken for token in _tokens(fact) if _EXACT.search(token))
    return is_exact and len(wanted - stems(whole)) <= len(wanted) * 0.4
