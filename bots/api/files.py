"""The API's routes for files."""

from bots.http.routing import Routes

routes = Routes("files")
