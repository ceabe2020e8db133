"""The console's pages for schedules."""

from bots.http.routing import Routes

routes = Routes("console", "session")
