"""nDCG@10 of full text, vectors and both, with the default model, on a collection with relevance judgements.

The folder has documents.jsonl (id, title, text) and questions.jsonl (text, and the ids that are `relevant`). Each
document is one chunk, and gains are binary. The target is for the Cranfield collection. Exit status 1 is a miss.
"""

import argparse
import asyncio
import json
import math
import statistics
import sys
import tempfile
from pathlib import Path

from core.knowledge.loading import Label, load
from core.knowledge.readers.chunk import Chunk
from core.knowledge.search.searcher import Searcher
from storage.database import open_database
from tests.benchmarks.banks import databases, default_embedders, unpaid
from tests.databases import empty_database

TARGET, CUT = 0.42, 10


def ndcg(found, relevant):
    gains = [1 / math.log2(rank + 2) for rank in range(CUT)]
    return sum(gain for gain, each in zip(gains, found, strict=False) if each in relevant) / sum(gains[: len(relevant)])


async def measure(database, documents, questions):
    for each in documents:
        label = Label("team", str(each["id"]), "", each["title"], "text", "terminal:local")
        await load(database, label, [Chunk(each["text"], title=each["title"])])
    searcher = Searcher(database, default_embedders())
    await searcher.catch_up(unpaid)
    means = {}
    for way in ("text", "vectors", "hybrid"):
        scores = []
        for question in questions:
            found = await searcher.search(question["text"], ["team"], unpaid, limit=CUT, way=way)
            assert not found.notice, found.notice
            scores.append(ndcg([each.origin for each in found.passages], set(map(str, question["relevant"]))))
        means[way] = statistics.mean(scores)
    return means, await searcher.statistics()


async def main(folder):
    documents, questions = (
        [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]
        for name in ("documents", "questions")
    )
    print(f"{len(documents):,} documents and {len(questions)} questions")
    is_met = True
    for kind in databases():
        with tempfile.TemporaryDirectory() as home:
            async with empty_database(kind) as url, open_database(url, Path(home)) as database:
                means, used = await measure(database, documents, questions)
        figures = ", ".join(f"{way} {mean:.4f}" for way, mean in means.items())
        print(f"{kind}: nDCG@{CUT} {figures} ({used.text_index}; {used.index}; {used.model})", flush=True)
        is_met &= means["hybrid"] >= TARGET and means["hybrid"] > max(means["text"], means["vectors"])
    print(f"Hybrid must reach {TARGET} and beat each part: {'met' if is_met else 'MISSED'}")
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sys.exit(not asyncio.run(main(parser.parse_args().folder)))
