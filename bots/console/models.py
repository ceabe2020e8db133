"""The console's pages for models."""

from bots.http.routing import Routes

routes = Routes("console", "session")
