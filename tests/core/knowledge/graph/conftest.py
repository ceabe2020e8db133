import pytest

from core.models.model import Model
from core.policy.errands import NO_RUN, Errand
from core.settings import AgentSettings
from storage.database import open_database
from storage.spending import Payer
from tests.emulators.model import KEY


class Reader:
    """The scripted model, and an errand that pays for it."""

    def __init__(self, database, server):
        self._entry = {"model": "openai/scripted", "base_url": f"{server.url}/v1", "api_key": KEY}
        self.paying = Errand(database, self, Payer(NO_RUN, "terminal:local", "terminal:local", None)).paying
        self.configure()

    def configure(self, prices=None, **more):
        self._settings = AgentSettings(models={"reader": self._entry | (prices or {})}, **more)
        self.model = Model("reader", self._settings.named("reader"))

    def settings(self):
        return self._settings


@pytest.fixture
async def database(database_url, tmp_path):
    async with open_database(database_url, tmp_path) as database:
        yield database


@pytest.fixture
async def reader(database, model):
    return Reader(database, model)
