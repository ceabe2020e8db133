"""The console's pages for threads."""

from bots.http.routing import Routes

routes = Routes("console", "session")
