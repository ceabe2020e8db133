import pytest

from tests.core.policy.conftest import _quick_polls, any_company, company, stored_company  # noqa: F401
from tests.emulators.forge import Forge


@pytest.fixture
async def forge(tmp_path_factory):
    async with Forge(tmp_path_factory.mktemp("forge")) as forge:
        yield forge
