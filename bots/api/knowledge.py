"""The API's routes for knowledge."""

from bots.http.routing import Routes

routes = Routes("knowledge")
