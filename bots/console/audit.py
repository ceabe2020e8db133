"""The console's pages for audit."""

from bots.http.routing import Routes

routes = Routes("console", "session")
