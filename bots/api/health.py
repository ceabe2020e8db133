"""The API's routes for health."""

from bots.http.routing import Routes

routes = Routes("health")
