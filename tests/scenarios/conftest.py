from dataclasses import replace

import pytest

from core.gateway import previews
from tests.core.conftest import _short_waits, any_bot, bot, stopped_bot, telegram  # noqa: F401
from tests.platforms import PLATFORMS, adapter_class


@pytest.fixture
def quick_progress(monkeypatch):
    """Cards and previews come after a moment, not after seconds."""
    monkeypatch.setattr(previews, "EVERY_SECONDS", 0.05)
    for adapter in map(adapter_class, PLATFORMS):
        monkeypatch.setattr(adapter, "limits", replace(adapter.limits, progress_after=0.2, progress_every=0.2))
