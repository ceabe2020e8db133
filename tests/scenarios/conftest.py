from tests.core.conftest import _short_waits, any_bot, bot, one_bot, quick_progress, stopped_bot  # noqa: F401
