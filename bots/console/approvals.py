"""The console's pages for approvals."""

from bots.http.routing import Routes

routes = Routes("console", "session")
