"""A knowledge bank of 10,000 chunks, and then of 100,000: ingest time, search time and memory, with the default model.

Only the first chunks are embedded by the model, unless --embed says otherwise. Each other vector is a noisy blend of
real ones from its topic. Ingest and search each get a fresh process. It needs Linux. Exit status 1 is a miss.
"""

import argparse
import asyncio
import multiprocessing
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path

from core.knowledge.bank import MOST_REACHED
from core.knowledge.graph.expansion import expand
from core.knowledge.loading import load
from core.knowledge.search.local_model import DEFAULT, obtain
from core.knowledge.search.searcher import Searcher
from storage.database import open_database
from tests.benchmarks.banks import databases, default_embedders, unpaid
from tests.benchmarks.corpus import CHUNKS_A_DOCUMENT, TOPICS, Corpus
from tests.databases import DATABASES, empty_database

TARGET_MS, SEED, EACH_KIND, COMPARED = 100, 1, 50, 60
FEWEST_EMBEDDED = TOPICS * CHUNKS_A_DOCUMENT


def corpus():
    return Corpus(obtain(DEFAULT, user_cache_path("hartline")) / "tokenizer.json", SEED)


def peak():
    return (
        f"peak memory {int(re.search(r'VmHWM:[^0-9]*([0-9]+)', Path('/proc/self/status').read_text())[1]) // 1024} MB"
    )


async def timed(call):
    start = time.perf_counter()
    return await call, time.perf_counter() - start


async def derive(database, model):
    """Give a vector to each passage that has none. Passages are numbered from 1, in the order of their documents."""
    import numpy as np

    chance, last = np.random.default_rng(SEED), 0
    async with database.read() as work:
        ids, real = await work.search.vectors.read(model, list(range(1, FEWEST_EMBEDDED + 1)))
    real = real[np.argsort(ids)].reshape(TOPICS, CHUNKS_A_DOCUMENT, -1)
    while True:
        async with database.write() as work:
            if not (ids := [each.id for each in await work.search.vectors.lacking(model, last, 200)]):
                return
            topics = (np.array(ids) - 1) // CHUNKS_A_DOCUMENT % TOPICS
            rows = sum(real[topics, chance.integers(CHUNKS_A_DOCUMENT, size=len(ids))] for _ in range(2)) / 2
            # As much as puts the spread within a topic back to what the blend took from it.
            rows += chance.normal(size=rows.shape) * real.std(axis=1).mean(axis=0) / 2**0.5
            await work.search.vectors.add(model, ids, rows / np.linalg.norm(rows, axis=1, keepdims=True))
        last = ids[-1]


async def ingest(database, start, end, embedded):
    made, searcher = corpus(), Searcher(database, embedders := default_embedders())

    async def store(first, last):
        seconds = 0
        for number in range(first // CHUNKS_A_DOCUMENT, last // CHUNKS_A_DOCUMENT):
            seconds += (await timed(load(database, *made.document(number))))[1]
        return seconds

    middle = min(max(embedded, start), end)
    storing = await store(start, middle)
    count, embedding = await timed(searcher.catch_up(unpaid))
    storing += await store(middle, end)
    _, deriving = await timed(derive(database, embedders.name))
    _, indexing = await timed(searcher.catch_up(unpaid))
    print(f"  ingest of {end - start:,} more: stored with full text in {storing:.0f} s; {peak()}")
    if count:
        print(f"    {count:,} embedded by the model in {embedding:.0f} s, or {count / embedding:.0f} a second")
    if end > middle:
        print(
            f"    {end - middle:,} vectors DERIVED, not embedded, and stored and indexed in {deriving + indexing:.0f} s"
        )


async def search(database, size):
    searcher = Searcher(database, embedders := default_embedders())
    questions, times = list(corpus().questions(size // CHUNKS_A_DOCUMENT, EACH_KIND)), defaultdict(list)

    def ask(searcher, question, way="hybrid"):
        return searcher.search(question.text, question.scopes, unpaid, filters=question.filters, way=way)

    async def widen(question, hits):
        async with database.read() as work:
            await expand(work, question.scopes, question.text, hits, MOST_REACHED)

    _, first = await timed(searcher.search("the first search loads everything", None, unpaid))
    for question in questions:
        found, seconds = await timed(ask(searcher, question))
        assert not found.notice, found.notice
        for kind in ("all", question.kind):
            times[kind].append(1000 * seconds)
        _, more = await timed(widen(question, found.passages))
        times["all, with the graph"].append(1000 * (seconds + more))
    used = await searcher.statistics()
    print(f"  search ({used.text_index}; {used.index}): the first took {first:.1f} s; {peak()}")
    p95 = {kind: statistics.quantiles(each, n=20)[-1] for kind, each in times.items()}
    for kind, each in times.items():
        print(f"    {kind:<20} p50 {statistics.median(each):4.0f} ms, p95 {p95[kind]:4.0f} ms, of {len(each)}")
    exhaustive = Searcher(database, embedders, few=size)
    for way in ("text", "vectors"):
        shared = total = 0
        for question in questions[:COMPARED]:
            ours, best = [
                {one.id for one in (await ask(each, question, way)).passages} for each in (searcher, exhaustive)
            ]
            shared, total = shared + len(ours & best), total + len(best)
        print(f"    {way}: {shared / total:.1%} of the top ten that scoring every passage gives")
    return p95["all"]


def apart(step, url, home, *arguments):
    async def run():
        async with open_database(url, Path(home)) as database:
            return await step(database, *arguments)

    sys.stdout.reconfigure(line_buffering=True)
    return asyncio.run(run())


async def main(options):
    is_met, loop = True, asyncio.get_running_loop()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for kind in options.only or databases():
            with tempfile.TemporaryDirectory() as home:
                async with empty_database(kind) as url:
                    for start, size in zip([0, *options.sizes], options.sizes, strict=False):
                        print(f"{kind}, {size:,} chunks, {min(options.embed, size):,} really embedded", flush=True)
                        await loop.run_in_executor(pool, apart, ingest, url, home, start, size, options.embed)
                        p95 = await loop.run_in_executor(pool, apart, search, url, home, size)
                        is_met &= p95 < TARGET_MS
    print(f"Search must take under {TARGET_MS} ms at the 95th percentile: {'met' if is_met else 'MISSED'}")
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embed", type=int, default=FEWEST_EMBEDDED, help="how many chunks the model really embeds")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--only", nargs=1, choices=DATABASES)
    options = parser.parse_args()
    if min(options.embed, *options.sizes) < FEWEST_EMBEDDED:
        parser.error(f"--embed and --sizes start at {FEWEST_EMBEDDED:,}")
    sys.exit(not asyncio.run(main(options)))
