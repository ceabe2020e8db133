"""A load balancer, which gives each request to the next replica."""

import itertools

import aiohttp
from aiohttp import web

from tests.emulators.base import Server


class Balancer(Server):
    def __init__(self):
        self.ports = []
        self.served = []
        """The port of each request that was answered with success."""
        self._turn = itertools.count()

    def routes(self):
        return [web.post("/{path:.*}", self._pass_on)]

    async def _pass_on(self, request):
        if not self.ports:
            raise web.HTTPBadGateway
        port = self.ports[next(self._turn) % len(self.ports)]
        url, body = f"http://127.0.0.1:{port}{request.path}", await request.read()
        try:
            async with aiohttp.request("POST", url, data=body, headers=request.headers) as answer:
                self.served += [port] * answer.ok
                return web.Response(status=answer.status, body=await answer.read())
        except aiohttp.ClientError:
            raise web.HTTPBadGateway from None
