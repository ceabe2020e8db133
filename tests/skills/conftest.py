import pytest


@pytest.fixture
def home(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def own(home):
    return home / "skills"


@pytest.fixture
def skills(home, command):
    """Runs `hartline skills ...` in this process."""
    return lambda *arguments: command("skills", *arguments, HARTLINE_HOME=str(home))
