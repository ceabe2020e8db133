"""No test here can leave loopback: names come from a table, and ddgs has no engines but those that a test gives it."""

import socket
from ipaddress import ip_address

import pytest
from ddgs.engines import ENGINES

from core.web import guard, services
from tests.core.workbench import workbench
from tests.emulators.web import Site
from tests.emulators.web_search import SearchServices


@pytest.fixture(autouse=True)
def names(monkeypatch):
    table = {}

    async def resolve(host):
        if host not in table:
            raise socket.gaierror
        return [ip_address(each) for each in (table[host]() if callable(table[host]) else table[host])]

    monkeypatch.setattr(guard, "resolve", resolve)
    return table


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    monkeypatch.setitem(ENGINES, "text", {})
    return ENGINES["text"]


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(services, "RETRY_SECONDS", (0, 0))


@pytest.fixture
async def site():
    async with Site() as site:
        yield site


@pytest.fixture
async def searches():
    async with SearchServices() as searches:
        yield searches


@pytest.fixture
def bench(tmp_path):
    """Without a sandbox."""
    return workbench(tmp_path, web_allow=("127.0.0.1",))
