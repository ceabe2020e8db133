import pytest

from tests.emulators.anthropic import ScriptedClaude
from tests.emulators.ollama import ScriptedOllama


@pytest.fixture
async def claude():
    async with ScriptedClaude() as server:
        yield server
        assert not server.violations


@pytest.fixture
async def ollama(monkeypatch):
    async with ScriptedOllama() as server, ScriptedOllama() as default:
        # It stands in for localhost:11434, where LiteLLM turns when it forgets the address that it was given.
        monkeypatch.setenv("OLLAMA_API_BASE", default.url)
        yield server
        assert not server.violations
        assert (default.times_asked, default.requests) == (0, [])


@pytest.fixture(params=["model", "claude", "ollama"])
def server(request, model, claude, ollama):
    """One for each wire format."""
    return {"model": model, "claude": claude, "ollama": ollama}[request.param]
