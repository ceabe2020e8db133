"""The API's routes for models."""

from bots.http.routing import Routes

routes = Routes("models")
