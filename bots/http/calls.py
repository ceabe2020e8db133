"""What a route's function is given."""

import asyncio
from collections.abc import Set
from dataclasses import dataclass, field

from aiohttp import web

from bots.current import Setup
from bots.http.chats import Chats
from bots.roles import Role
from bots.settings import Settings
from core.gateway.gateway import Gateway
from storage.database import Database
from storage.sign_ins import SignIn


@dataclass(frozen=True)
class Services:
    setup: Setup
    gateway: Gateway
    chats: Chats
    own_token: str
    """The one that was made for this data folder. HARTLINE_API_TOKEN takes its place."""
    roles: Set[Role]
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Once it is set, a handler that is cancelled has not been left by its client."""


SERVICES = web.AppKey("services", Services)


@dataclass(frozen=True)
class Call:
    request: web.Request
    caller: SignIn
    """An admin who has signed in, or with the token, the operator. On an open route, nobody."""

    @property
    def setup(self) -> Setup:
        return self.request.app[SERVICES].setup

    @property
    def settings(self) -> Settings:
        return self.setup.settings()

    @property
    def roles(self) -> Set[Role]:
        return self.request.app[SERVICES].roles

    @property
    def gateway(self) -> Gateway:
        return self.request.app[SERVICES].gateway

    @property
    def database(self) -> Database:
        return self.gateway.database

    @property
    def chats(self) -> Chats:
        return self.request.app[SERVICES].chats
