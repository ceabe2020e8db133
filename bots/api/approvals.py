"""The API's routes for approvals."""

from bots.http.routing import Routes

routes = Routes("approvals")
