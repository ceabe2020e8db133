"""The console's pages for undelivered."""

from bots.http.routing import Routes

routes = Routes("console", "session")
