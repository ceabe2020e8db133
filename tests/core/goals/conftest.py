import pytest


@pytest.fixture
def database_url():
    """What a check finds is the same on any database."""
    return ""
