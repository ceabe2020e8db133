"""The OpenAPI document, made from the routes' signatures."""

import inspect
from collections.abc import Iterable, Iterator
from importlib import metadata
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from bots.http.errors import Error
from bots.http.routing import Route
from storage.records import Json

_JSON = "application/json"
_REFERENCE = "#/components/schemas/{model}"


def document(routes: Iterable[Route]) -> Json:
    listed = list(routes)
    wanted: list[tuple[object, JsonSchemaMode, TypeAdapter[Any]]] = [("error", "serialization", TypeAdapter(Error))]
    wanted += [
        ((number, part), mode, shape) for number, each in enumerate(listed) for part, mode, shape in _shapes(each)
    ]
    found, definitions = TypeAdapter.json_schemas(wanted, ref_template=_REFERENCE)
    schemas, paths = {key: schema for (key, _), schema in found.items()}, dict[str, Json]()
    for number, route in enumerate(listed):
        operation = _operation(route, schemas.get((number, "body")), schemas.get((number, "reply")), schemas["error"])
        paths.setdefault(route.template, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hartline", "version": metadata.version("hartline")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _shapes(route: Route) -> Iterator[tuple[str, JsonSchemaMode, TypeAdapter[Any]]]:
    if body := route.hints.get("body") or route.options.get("form"):
        yield "body", "validation", TypeAdapter(body)
    if route.reply:
        yield "reply", "serialization", route.reply


def _operation(route: Route, body: Json | None, reply: Json | None, error: Json) -> Json:
    summary, _, more = (inspect.getdoc(route.handler) or "").partition("\n\n")
    success: Json = {"description": "Done."}
    if media_type := route.options.get("produces", reply and _JSON):
        success["content"] = {media_type: {"schema": reply or {}}}
    operation: Json = {
        "tags": [route.tag],
        "summary": summary,
        "parameters": [*_parameters(route.in_path, "path"), *_parameters(route.hints.get("query"), "query")],
        "responses": {
            str(route.status): success,
            "default": {"description": "An error.", "content": {_JSON: {"schema": error}}},
        },
    }
    if "unwell" in route.options:
        operation["responses"]["503"] = success | {"description": "Something is amiss."}
    if body:
        media_type = "multipart/form-data" if "form" in route.options else _JSON
        operation["requestBody"] = {"content": {media_type: {"schema": body}}}
    return operation | ({"description": more} if more else {}) | ({"security": []} if route.guard == "open" else {})


def _parameters(model: type[BaseModel] | None, place: str) -> Iterator[Json]:
    schema = model.model_json_schema() if model else {}
    for name, each in schema.get("properties", {}).items():
        yield {"name": name, "in": place, "required": name in schema.get("required", ()), "schema": each}
