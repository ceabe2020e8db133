"""The console's pages for mcp."""

from bots.http.routing import Routes

routes = Routes("console", "session")
