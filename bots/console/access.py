"""The console's pages for access."""

from bots.http.routing import Routes

routes = Routes("console", "session")
