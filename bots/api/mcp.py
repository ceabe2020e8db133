"""The API's routes for mcp."""

from bots.http.routing import Routes

routes = Routes("mcp")
