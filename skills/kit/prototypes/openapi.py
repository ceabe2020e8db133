"""The OpenAPI description of a scaffolded API."""

from typing import Any

from skills.kit.prototypes.description import Api, Field, Resource

Json = dict[str, Any]

_TYPES = {
    "text": {"type": "string"},
    "email": {"type": "string", "format": "email"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {"type": "string"},
        "fields": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}
_PAGING = [
    {"name": "limit", "in": "query", "schema": {"type": "integer", "minimum": 1, "maximum": 200, "default": 50}},
    {"name": "offset", "in": "query", "schema": {"type": "integer", "minimum": 0, "default": 0}},
]


def openapi(api: Api) -> Json:
    paths: Json = {}
    schemas: Json = {"api.Error": _ERROR}
    referenced = {field.target for resource in api.resources for field in resource.fields}
    for resource in api.resources:
        paths |= _paths(resource, resource.plural in referenced)
        schemas |= _schemas(resource)
    return {
        "openapi": "3.0.3",
        "info": {"title": api.name, "description": api.description, "version": "0.1.0"},
        "tags": [{"name": each.plural, "description": each.description} for each in api.resources],
        "paths": paths,
        "components": {"schemas": schemas},
    }


def _type(field: Field) -> Json:
    choices = [*field.choices, *[None] * field.nullable] if field.choices else None
    extras = {
        "description": field.description or (f"The id of one of the {field.target}." if field.target else None),
        "enum": choices,
        "maxLength": field.longest,
        "minimum": field.minimum,
        "maximum": field.maximum,
        "nullable": field.nullable or None,
    }
    return _TYPES.get(field.kind, {"type": field.kind}) | {
        key: each for key, each in extras.items() if each is not None
    }


def _schemas(resource: Resource) -> Json:
    fields = {field.name: _type(field) for field in resource.fields}
    defaults = {f.name: fields[f.name] | {"default": f.default} for f in resource.fields if f.default is not None}
    stored = {"id": {"type": "integer"}, **fields, "created_at": _TYPES["datetime"], "updated_at": _TYPES["datetime"]}
    required = [field.name for field in resource.fields if field.required]
    return {
        resource.schema: {"type": "object", "required": list(stored), "properties": stored},
        f"{resource.schema}.Input": {"type": "object", "properties": fields | defaults}
        | ({"required": required} if required else {}),
        f"{resource.schema}.Changes": {"type": "object", "properties": fields},
    }


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _paths(resource: Resource, referenced: bool) -> Json:
    one, many, item = resource.singular, resource.plural, _ref(resource.schema)
    invalid = {"400": _content("The request is invalid", _ref("api.Error"))}
    missing = {"404": _content("No such id", _ref("api.Error"))}
    in_use = {"409": _content("Another record refers to it", _ref("api.Error"))} if referenced else {}
    found = {"200": _content("The record", item)} | missing
    page = {"type": "object", "properties": {"items": {"type": "array", "items": item}, "total": {"type": "integer"}}}
    filters = [
        {"name": f.name, "in": "query", "schema": {"type": f.kind} | ({"enum": list(f.choices)} if f.choices else {})}
        for f in resource.fields
        if f.filters
    ]

    def operation(name: str, responses: Json, body: str = "") -> Json:
        described = {"tags": [many], "operationId": name, "summary": name.replace("_", " ").capitalize()}
        sent = _content("The fields", _ref(f"{resource.schema}.{body}")) | {"required": True}
        return described | ({"requestBody": sent} if body else {}) | {"responses": dict(sorted(responses.items()))}

    listing = operation(f"list_{many}", {"200": _content("One page, oldest first", page)} | invalid)
    return {
        resource.path: {
            "get": listing | {"parameters": filters + _PAGING},
            "post": operation(f"create_{one}", {"201": _content("Created", item)} | invalid, "Input"),
        },
        f"{resource.path}/{{id}}": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "get": operation(f"get_{one}", found),
            "put": operation(f"replace_{one}", found | invalid, "Input"),
            "patch": operation(f"update_{one}", found | invalid, "Changes"),
            "delete": operation(f"delete_{one}", {"204": {"description": "Deleted"}} | missing | in_use),
        },
    }
