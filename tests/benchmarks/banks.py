"""What the knowledge bank's benchmarks share: the real model, on each database that is at hand."""

import os
from contextlib import asynccontextmanager

from platformdirs import user_cache_path

from core.knowledge.search.embedding import Embedders
from core.knowledge.search.settings import EmbeddingSettings
from tests.databases import DATABASES


def databases():
    if os.environ.get("HARTLINE_TEST_POSTGRESQL"):
        return DATABASES
    print("PostgreSQL is left out. Set HARTLINE_TEST_POSTGRESQL to a server where databases may be created.")
    return ["sqlite"]


def default_embedders():
    return Embedders(user_cache_path("hartline"), EmbeddingSettings)


@asynccontextmanager
async def unpaid(quote):
    raise AssertionError("The local model costs nothing")
    yield
