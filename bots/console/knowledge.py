"""The console's pages for knowledge."""

from bots.http.routing import Routes

routes = Routes("console", "session")
