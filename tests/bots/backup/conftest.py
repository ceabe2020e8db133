from contextlib import AsyncExitStack
from itertools import count

import pytest

from tests.bots.backup.places import Place
from tests.databases import empty_database


@pytest.fixture
async def place(tmp_path, command):
    """Makes a place with no data folder yet, and an empty database of that kind."""
    numbers = count()
    async with AsyncExitStack() as stack:

        async def new(kind="sqlite", *, migrated=False):
            url = await stack.enter_async_context(empty_database(kind, migrated=migrated))
            return Place(tmp_path / f"{kind}-{next(numbers)}", url, command)

        yield new


@pytest.fixture
async def source(place):
    return await (await place()).use()
