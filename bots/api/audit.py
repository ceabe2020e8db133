"""The API's routes for audit."""

from bots.http.routing import Routes

routes = Routes("audit")
