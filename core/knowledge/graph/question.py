"""What a question could name, and how well a text fits it."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from core.knowledge.graph import names
from storage.knowledge.records import Passage

MOST_WORDS = 40
MOST_TERMS = 10
STEM = 5
"""Words that share this many letters are taken for forms of one."""

_COMMON = (
    "a about an and any are as at be by can did do does for from had has have how i if in is it its me my not of on or "
    "our s should so that the their there they this to us was we were what when where which who whom whose why will "
    "with would you your"
)
COMMON = frozenset(_COMMON.split())


class Question:
    def __init__(self, text: str) -> None:
        words = names.words(text[: MOST_WORDS * 25])[:MOST_WORDS]
        self.names = {
            key: span for key, span in names.spans(words).items() if not COMMON.issuperset(words[at] for at in span)
        }
        telling = [word for word in words if word not in COMMON and (len(word) > 2 or not word.isascii())]
        self.terms = list(dict.fromkeys(map(_stem, sorted(telling, key=len, reverse=True))))[:MOST_TERMS]
        written = (_stem(word) for word in re.findall(r"\w+", text[: MOST_WORDS * 25].lower()))
        accented = [stem for stem in written if names.folded(stem) in self.terms]
        self.spellings = list(dict.fromkeys([*self.terms, *accented]))
        """The terms, also with their accents, which a database does not ignore."""

    def fit(self, text: str) -> float:
        """From 0 to 1. The first word in common counts most."""
        return math.sqrt(len(self._held(text)) / len(self.terms)) if self.terms else 0

    def by_fit(self, passages: Sequence[Passage]) -> list[tuple[Passage, float]]:
        """The best first. A word that few of them hold counts for more."""
        held = {each.id: self._held(each.content.searchable) for each in passages}
        holders = Counter(term for terms in held.values() for term in terms)
        ranked = sorted(passages, key=lambda each: -sum(1 / holders[term] for term in held[each.id]))
        return [(each, self.fit(each.content.searchable)) for each in ranked]

    def _held(self, text: str) -> list[str]:
        folded = names.folded(text)
        return [term for term in self.terms if term in folded]


def _stem(word: str) -> str:
    return word[:STEM].removesuffix("s") if len(word) > 3 else word
