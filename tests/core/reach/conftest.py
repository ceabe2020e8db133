from ipaddress import ip_address

import pytest

from sandbox.egress import dialing
from tests.bots.conftest import hartline  # noqa: F401
from tests.core.policy.conftest import _quick_polls, any_company, company, stored_company  # noqa: F401
from tests.emulators.web import Site


@pytest.fixture
async def site(monkeypatch):
    """Every name that a sandbox asks for leads here."""

    async def resolve(host):
        return [ip_address("127.0.0.1")]

    monkeypatch.setattr(dialing, "resolve", resolve)
    async with Site() as site:
        site.add("/hello", "Hello from outside.")
        site.host = f"site.test:{site.port}"
        yield site
