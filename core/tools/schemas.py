"""A tool as the model sees it, without what would cost tokens on every call and tell it nothing."""

import inspect
from functools import cache

from core.tools.tool import Form
from storage.records import Json


@cache
def of(tool: type[Form]) -> Json:
    schema = tool.model_json_schema()
    parameters = _lean({**schema, "description": None}, schema.get("$defs", {}))
    description = " ".join((inspect.getdoc(tool) or "").split())
    return {"type": "function", "function": {"name": tool.name, "description": description, "parameters": parameters}}


@cache
def listed(tool: type[Form]) -> Json:
    """Without its rare arguments."""
    function = of(tool)["function"]
    common = {name: each for name, each in function["parameters"]["properties"].items() if name not in tool.rare}
    return of(tool) | {"function": function | {"parameters": function["parameters"] | {"properties": common}}}


def _lean(node: Json, definitions: Json) -> Json:
    node = {**node, **node.get("anyOf", [{}])[0]}
    node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    lean = {key: node[key] for key in ("type", "enum", "description", "required") if node.get(key)}
    if "items" in node:
        lean["items"] = _lean(node["items"], definitions)
    if "properties" in node:
        lean["properties"] = {name: _lean(field, definitions) for name, field in node["properties"].items()}
    return lean
