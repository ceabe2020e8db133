"""Routes as typed functions. One signature gives the checks of a request and its part of the OpenAPI document.

After the Call, a function takes what its path names, and may take a `query` and a `body`, each a pydantic model.
It returns something that pydantic can write as JSON, None, or a response of its own.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NotRequired, TypedDict, TypeVar, Unpack, get_origin, get_type_hints

from aiohttp import web
from pydantic import BaseModel, TypeAdapter, ValidationError, create_model

from bots.http.calls import Call
from bots.http.errors import Refused, invalid
from core.wording import size

MOST_JSON_BYTES = 2**20
MOST_ADDRESS_BYTES = 2**13
_PLACEHOLDER = re.compile(r"\{(\w+)(:[^}]+)?\}")

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])
Guard = Literal["token", "session", "open"]
"""A console's session does in place of the token, so that its pages can use the API."""


class Options(TypedDict):
    status: NotRequired[int]
    reply: NotRequired[type[BaseModel]]
    """The shape of the JSON in a response that the function makes itself."""
    produces: NotRequired[str]
    """The media type of a response that the function makes itself."""
    form: NotRequired[type[BaseModel]]
    """The fields of a multipart body, which the function reads itself."""
    unwell: NotRequired[Callable[[Any], bool]]
    """Whether a reply goes with the status 503."""


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    tag: str
    guard: Guard
    options: Options

    @property
    def template(self) -> str:
        return _PLACEHOLDER.sub(r"{\1}", self.path)

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @cached_property
    def in_path(self) -> type[BaseModel]:
        named: dict[str, Any] = {name: (self.hints[name], ...) for name, _ in _PLACEHOLDER.findall(self.path)}
        return create_model("Path", **named)

    @cached_property
    def reply(self) -> TypeAdapter[Any] | None:
        """None where it has no body, or makes its own."""
        returned = self.options.get("reply", self.hints["return"])
        is_own = inspect.isclass(returned) and issubclass(returned, web.StreamResponse | None)
        return None if is_own else TypeAdapter(returned)

    @property
    def status(self) -> int:
        return self.options.get("status", 204 if self.hints["return"] is type(None) else 200)

    async def answer(self, call: Call) -> web.StreamResponse:
        try:
            arguments = await self._arguments(call.request)
        except ValidationError as error:
            raise invalid(error) from None
        result = await self.handler(call, **arguments)
        if isinstance(result, web.StreamResponse):
            return result
        if self.reply is None:
            return web.Response(status=self.status)
        body = self.reply.dump_json(result, by_alias=True)
        status = 503 if "unwell" in self.options and self.options["unwell"](result) else self.status
        return web.Response(status=status, body=body, content_type="application/json")

    async def _arguments(self, request: web.Request) -> dict[str, Any]:
        if len(request.raw_path) > MOST_ADDRESS_BYTES:
            raise Refused(414, f"The address is longer than the limit of {size(MOST_ADDRESS_BYTES)}.")
        if "%00" in request.raw_path:
            raise Refused(422, "The address holds a NUL character.")
        arguments = dict(self.in_path.model_validate(dict(request.match_info)))
        if query := self.hints.get("query"):
            lists = {name for name, each in query.model_fields.items() if get_origin(each.annotation) is list}
            # A form sends its empty fields too.
            given = {name: [*filter(None, request.query.getall(name))] for name in request.query}
            arguments["query"] = query.model_validate(
                {name: values if name in lists else values[-1] for name, values in given.items() if values}
            )
        if body := self.hints.get("body"):
            arguments["body"] = body.model_validate_json(await _json(request) or b"{}")
        return arguments


async def _json(request: web.Request) -> bytes:
    too_large = Refused(413, f"The body is larger than the limit of {size(MOST_JSON_BYTES)}.")
    if (request.content_length or 0) > MOST_JSON_BYTES:
        raise too_large
    try:
        content = await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    # PostgreSQL cannot store it.
    if b"\\u0000" in content.replace(b"\\\\", b""):
        raise Refused(422, "The body holds a NUL character.")
    return content


@dataclass
class Routes:
    tag: str
    guard: Guard = "token"
    _routes: list[Route] = field(default_factory=list)

    def __iter__(self) -> Iterator[Route]:
        return iter(self._routes)

    def on(self, request: str, **options: Unpack[Options]) -> Callable[[Handler], Handler]:
        """`request` is a method and a path: "PUT /api/skills/{name}". The function stays one that a page can call."""

        def add(handler: Handler) -> Handler:
            method, path = request.split()
            self._routes.append(Route(method, path, handler, self.tag, self.guard, options))
            return handler

        return add
