"""The API's routes for memory."""

from bots.http.routing import Routes

routes = Routes("memory")
