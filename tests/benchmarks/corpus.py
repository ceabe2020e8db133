"""Documents and questions from a seed. Words follow Zipf's law, and each document leans towards one topic's."""

import json
import random
from dataclasses import dataclass
from itertools import accumulate

from core.knowledge.loading import Label
from core.knowledge.readers.chunk import Chunk
from core.knowledge.search.searcher import Filters
from core.knowledge.search.terms import STOP_WORDS

VOCABULARY, TOPICS, TOPIC_WORDS, TOPICAL = 60_000, 100, 300, 0.25
CHUNKS_A_DOCUMENT, AUTHORS, TAGS = 20, 40, 30
SCOPES = {"team": 70, "channel:slack:C1": 10, "channel:slack:C2": 10, **{f"person:slack:U{n}": 0.5 for n in range(20)}}
"""And each one's share of the documents, in percent."""
WIDE = ("team", "channel:slack:C1", "person:slack:U0")


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    scopes: tuple[str, ...] = WIDE
    filters: Filters = Filters()  # noqa: RUF009 - It is frozen.


def zipf(count):
    return list(accumulate(1 / rank for rank in range(1, count + 1)))


class Corpus:
    def __init__(self, tokenizer, seed):
        """The model's tokenizer lists English words by frequency. Compounds of them make the long tail."""
        self._seed, chance = seed, random.Random(seed)
        known = json.loads(tokenizer.read_text())["model"]["vocab"]
        words = [word for word in known if word.isascii() and word.isalpha() and len(word) > 1]
        words += ["".join(chance.sample(words[200:5000], 2)) for _ in range(VOCABULARY - len(words))]
        self._words, self._weights, self._topic_weights = words, zipf(len(words)), zipf(TOPIC_WORDS)
        self._topics = [chance.sample(words[300:20_000], TOPIC_WORDS) for _ in range(TOPICS)]

    def document(self, number):
        """Its label and its chunks. Its topic is its number modulo TOPICS."""
        chance, topic = random.Random(f"{self._seed} {number}"), self._topics[number % TOPICS]
        (scope,), title = chance.choices(list(SCOPES), SCOPES.values()), " ".join(chance.sample(topic[:50], 3))
        about = {
            "title": title,
            "authors": (f"author {chance.randrange(AUTHORS):02}",),
            "date": f"{chance.randint(2016, 2025)}-{chance.randint(1, 12):02}",
            "tags": tuple(f"tag{n}" for n in chance.choices(range(TAGS), cum_weights=zipf(TAGS), k=2)),
        }
        chunks = []
        for _ in range(CHUNKS_A_DOCUMENT):
            topical = round((length := chance.randint(80, 180)) * TOPICAL)
            words = chance.choices(topic, cum_weights=self._topic_weights, k=topical)
            words += chance.choices(self._words, cum_weights=self._weights, k=length - topical)
            chance.shuffle(words)
            chunks.append(Chunk(" ".join(words), **about))
        return Label(scope, f"/wiki/{number}.md", "", title, "markdown", "terminal:local"), chunks

    def questions(self, documents, count):
        """That many of each kind."""
        chance = random.Random(self._seed)
        common = [word for word in self._words[:200] if word not in STOP_WORDS]

        def quoting(fewest=5, most=14):
            words = chance.choice(self.document(chance.randrange(documents))[1]).text.split()
            return " ".join(chance.sample(words, chance.randint(fewest, most)))

        for _ in range(count):
            yield Question("a sentence", quoting())
            yield Question("a long question", quoting(25, 40))
            yield Question("common words only", "what is the " + " ".join(chance.sample(common, chance.randint(1, 4))))
            filters = [
                Filters(tags=[f"tag{chance.randrange(TAGS)}"]),
                Filters(author=f"author {chance.randrange(AUTHORS):02}"),
                Filters(since=str(chance.randint(2017, 2025))),
            ]
            yield Question("with a filter", quoting(), filters=chance.choice(filters))
            yield Question("a scope of 10%", quoting(), ("channel:slack:C2",))
            yield Question("a scope of 0.5%", quoting(), (f"person:slack:U{chance.randrange(20)}",))
