"""The console's pages for usage."""

from bots.http.routing import Routes

routes = Routes("console", "session")
