"""The API's routes for threads."""

from bots.http.routing import Routes

routes = Routes("threads")
