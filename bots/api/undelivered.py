"""The API's routes for undelivered."""

from bots.http.routing import Routes

routes = Routes("undelivered")
