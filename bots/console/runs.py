"""The console's pages for runs."""

from bots.http.routing import Routes

routes = Routes("console", "session")
