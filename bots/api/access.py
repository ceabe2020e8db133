"""The API's routes for access."""

from bots.http.routing import Routes

routes = Routes("access")
