"""The console's pages for skills."""

from bots.http.routing import Routes

routes = Routes("console", "session")
