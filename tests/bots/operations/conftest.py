from tests.bots.web.conftest import any_site, chat, site

__all__ = ["any_site", "chat", "site"]
