"""The API's routes for skills."""

from bots.http.routing import Routes

routes = Routes("skills")
