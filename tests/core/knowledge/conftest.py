import pytest

from tests.bots.conftest import hartline  # noqa: F401
from tests.core.memory.conftest import _quick_learning, any_mind, mind, stored_mind  # noqa: F401
from tests.core.web.conftest import searches, site  # noqa: F401
from tests.emulators.embeddings import EmbeddingServer


@pytest.fixture
async def embeddings():
    async with EmbeddingServer({"holiday": "vacation", "leave": "vacation"}) as server:
        yield server
