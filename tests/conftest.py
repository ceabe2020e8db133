import asyncio
import functools
import gc
import os
from dataclasses import dataclass

import pytest
import typer.testing
from typer.testing import CliRunner

from bots import logs
from bots.cli import app
from bots.problem import Problem
from core.policy import secrets
from tests import statements
from tests.databases import DATABASES, drop_templates, empty_database
from tests.emulators.model import ScriptedModel
from tests.installed import OURS
from tests.platforms import PLATFORMS, new_emulator
from tests.sandbox.backends import backend_env

# The SDKs pick these up, and would then leave loopback.
for name in [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]:
    del os.environ[name]

gc.set_threshold(50_000)  # As the command does.
statements.share_among_engines()
# Or each call would first read the signature of every command again.
typer.testing._get_command = functools.cache(typer.testing._get_command)

RENDERING = ("tests/skills/builtin/", "tests/core/inspection/test_sandboxed.py", "tests/eval/test_examiner.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # Otherwise every worker would render that module's documents for itself.
        if item.nodeid.startswith(RENDERING):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    # These take longest, so no worker should be left with one at the end.
    items.sort(key=lambda item: not ("hartline" in item.fixturenames or item.nodeid.startswith(RENDERING)))


def pytest_collection_finish():
    # Or every full collection would search the libraries again, for a second each time.
    gc.freeze()


def pytest_sessionfinish():
    asyncio.run(drop_templates())


@pytest.fixture(autouse=True)
def _own_secrets():
    """A process never forgets one. Each server has a new token, so every text would be searched for hundreds."""
    hidden, masked = list(secrets._forms), logs._Redacting.secrets
    yield
    secrets._forms[:], logs._Redacting.secrets = hidden, masked


@pytest.fixture(params=PLATFORMS)
async def emulator(request):
    async with new_emulator(request.param) as emulator:
        yield emulator
        assert not emulator.violations


@pytest.fixture
async def telegram():
    async with new_emulator("telegram") as emulator:
        yield emulator
        assert not emulator.violations


@pytest.fixture(params=DATABASES)
async def database_url(request):
    async with empty_database(request.param, migrated=not request.node.get_closest_marker("unmigrated")) as url:
        yield url


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model
        assert not model.violations


@pytest.fixture
def bubblewrap():
    return backend_env("bubblewrap")


@dataclass
class Outcome:
    status: int
    out: str
    error: str


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `hartline ...` in this process, with those variables."""
    for name in [name for name in os.environ if name.startswith(OURS) and not name.startswith("HARTLINE_TEST_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **env):
        result = CliRunner().invoke(app, list(map(str, arguments)), env=env)
        if not isinstance(result.exception, Problem | SystemExit | None):
            raise result.exception
        return Outcome(result.exit_code, result.stdout, str(result.exception or ""))

    return run
