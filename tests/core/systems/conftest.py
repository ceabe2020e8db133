import pytest

from tests.bots.web.site import Site
from tests.core.policy.company import Company
from tests.core.policy.conftest import _quick_polls, any_company, company, stored_company  # noqa: F401
from tests.core.systems.shop import open_shop
from tests.databases import DATABASES
from tests.emulators.forge import Forge


@pytest.fixture(params=DATABASES)
async def shop(request, tmp_path_factory):
    async with open_shop(request.param, tmp_path_factory.mktemp("shop")) as shop:
        yield shop


class Office(Company, Site):
    """With the webhook `alerts`, which posts in `channel`."""

    SECRET = "hook-0123456789-secret"

    def with_webhook(self, more="", **options):
        self.channel, _ = self.chat.spare_channel()
        entry = {"channel": f"{self.chat.platform}:{self.channel}", "secret": self.SECRET} | options
        return self.set_up(f"webhooks:\n  alerts: {entry}\n{more}")

    async def post(self, payload, **headers):
        """What came of each of its events."""
        headers = {"Authorization": f"Bearer {self.SECRET}"} | headers
        response = await self.api.post("/webhooks/alerts", json=payload, headers=headers)
        assert response.status_code == 202, response.text
        return response.json()["events"]


@pytest.fixture
def office(command, telegram, model, tmp_path):
    return Office(command, telegram, model, tmp_path)


@pytest.fixture
def any_office(command, emulator, model, tmp_path):
    return Office(command, emulator, model, tmp_path)


@pytest.fixture
def stored_office(command, telegram, model, tmp_path, database_url):
    return Office(command, telegram, model, tmp_path, database_url)


@pytest.fixture
async def forge(tmp_path_factory):
    async with Forge(tmp_path_factory.mktemp("forge")) as forge:
        yield forge
