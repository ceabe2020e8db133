"""Finding skills and tools by a few words."""

import math
import re
from collections.abc import Sequence
from typing import Protocol, TypeVar

_WORDS = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_\u3040-\u9fff\uac00-\ud7af]+")
_STEM = 5
_NAME_WEIGHT = 3


class Described(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...


Item = TypeVar("Item", bound=Described)


def ranked(items: Sequence[Item], query: str) -> list[Item]:
    """Those that share a word with the query, the best first. Rare words count for more, and so do those of a name."""
    wanted = stems(query[:1000])
    found = [(item, wanted & stems(item.name), wanted & stems(item.description[:4000])) for item in items]
    spread = {stem: sum(stem in name or stem in text for _, name, text in found) for stem in wanted}

    def score(item: Item, name: set[str], text: set[str]) -> float:
        rarity = {stem: math.log(1 + len(items) / spread[stem]) for stem in name | text}
        is_named = item.name.lower() in re.split(r"[\s,:]+", query.lower())
        return 1000 * is_named + sum(rarity[stem] * (_NAME_WEIGHT if stem in name else 1) for stem in rarity)

    return [item for item, name, text in sorted(found, key=lambda each: -score(*each)) if name or text]


def stems(text: str) -> set[str]:
    """The first letters stand for a word, so that "charts" finds "charting", in any language."""
    return {(word.removesuffix("s") or word)[:_STEM] for word in map(str.casefold, _WORDS.findall(text))}
