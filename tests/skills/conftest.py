import os
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from bots.cli import app
from bots.problem import Problem
from tests.installed import OURS


@dataclass
class Outcome:
    status: int
    out: str
    error: str


@pytest.fixture
def home(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def own(home):
    return home / "skills"


@pytest.fixture
def skills(home, tmp_path, monkeypatch):
    """Runs `hartline skills ...` in this process."""
    for name in [name for name in os.environ if name.startswith(OURS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HARTLINE_HOME", str(home))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(app, ["skills", *map(str, arguments)])
        if not isinstance(result.exception, Problem | SystemExit | None):
            raise result.exception
        return Outcome(result.exit_code, result.stdout, str(result.exception or ""))

    return run
