"""The console's pages for memory."""

from bots.http.routing import Routes

routes = Routes("console", "session")
