"""The API's routes for usage."""

from bots.http.routing import Routes

routes = Routes("usage")
