"""A searcher as one process has it, with settings that can be changed."""

from contextlib import asynccontextmanager

from core.knowledge import loading
from core.knowledge.search.embedding import Embedders
from core.knowledge.search.searcher import FEW, Filters, Searcher
from core.knowledge.search.settings import EmbeddingSettings
from core.policy.purse import Bill
from storage.records import Amount
from tests.core.knowledge.shelf import shelve


class Bank:
    def __init__(self, database, cache, settings, few=FEW):
        self.database, self.cache, self.settings = database, cache, dict(settings)
        self.now, self.bills = 0, []
        self.embedders = Embedders(cache, lambda: EmbeddingSettings(**self.settings), lambda: self.now)
        self.searcher = Searcher(database, self.embedders, few=few)

    def another(self, few=FEW, **settings):
        """It shares only the database, as another process would."""
        return Bank(self.database, self.cache, self.settings | settings, few)

    @asynccontextmanager
    async def paying(self, quote):
        self.bills.append(bill := Bill(Amount(0)))
        yield bill

    async def add(self, origin, *chunks, **options):
        await shelve(self.database, origin, *chunks, **options)

    async def remove(self, origin, scope="team"):
        async with self.database.write() as work:
            await work.documents.drop((await work.documents.at(scope, origin, "ready")).id)
        await loading.clear(self.database)

    async def catch_up(self, advance=lambda *_: None):
        return await self.searcher.catch_up(self.paying, advance)

    async def search(self, query, scopes=("team",), way="hybrid", limit=10, **filters):
        return await self.searcher.search(query, scopes, self.paying, filters=Filters(**filters), limit=limit, way=way)

    async def texts(self, query, *arguments, **options):
        return [each.content.text for each in (await self.search(query, *arguments, **options)).passages]
