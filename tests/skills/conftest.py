import shutil

import pytest

from skills import BUILTIN, survey


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Beside it, one built-in skill stands for them all."""
    shutil.copytree(BUILTIN / "skill-creator", tmp_path / "builtin/skill-creator")
    monkeypatch.setattr(survey, "BUILTIN", tmp_path / "builtin")
    return tmp_path / "data"


@pytest.fixture
def own(home):
    return home / "skills"


@pytest.fixture
def skills(home, command):
    """Runs `hartline skills ...` in this process."""
    return lambda *arguments: command("skills", *arguments, HARTLINE_HOME=str(home))
