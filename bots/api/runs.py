"""The API's routes for runs."""

from bots.http.routing import Routes

routes = Routes("runs")
