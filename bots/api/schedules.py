"""The API's routes for schedules."""

from bots.http.routing import Routes

routes = Routes("schedules")
