"""Threads."""

from bots.http.routing import Routes

routes = Routes("langgraph")
