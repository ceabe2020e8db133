"""The graph as GraphML, written a part at a time."""

import asyncio
import hashlib
import re
from collections.abc import Callable
from xml.sax.saxutils import escape

from storage.database import Work
from storage.knowledge.graph_records import Entity, Sourced
from storage.knowledge.records import Scopes

_FIELDS = {
    "node": {"label": "string", "kind": "string"},
    "edge": {"predicate": "string", "basis": "string", "scope": "string", "origin": "string"}
    | {"page": "int", "heading": "string"},
}
# What XML cannot hold even when escaped, and the controls that a terminal would obey.
_FORBIDDEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


async def export(work: Work, scopes: Scopes, write: Callable[[str], object]) -> tuple[int, int]:
    """Returns how many entities and relations there were. `work` should be a snapshot, and `write` may block."""
    keys = "".join(
        f'<key id="{name}" for="{whose}" attr.name="{name}" attr.type="{kind}"/>\n'
        for whose, fields in _FIELDS.items()
        for name, kind in fields.items()
    )
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    await asyncio.to_thread(write, f'{head}{keys}<graph edgedefault="directed">\n')
    nodes = edges = 0
    async for entities in work.graph.entities(scopes):
        await asyncio.to_thread(write, "".join(map(_node, entities)))
        nodes += len(entities)
    async for relations in work.graph.relations(scopes):
        await asyncio.to_thread(write, "".join(_edge(edges + at, each) for at, each in enumerate(relations)))
        edges += len(relations)
    await asyncio.to_thread(write, "</graph>\n</graphml>\n")
    return nodes, edges


def _node(entity: Entity) -> str:
    return f'<node id="{_id(entity)}">{_data(label=entity.name, kind=entity.kind)}</node>\n'


def _edge(number: int, each: Sourced) -> str:
    relation = each.relation
    data = _data(predicate=relation.predicate, basis="model" if each.is_mined else relation.basis)
    data += _data(scope=each.scope, origin=each.origin, page=each.page, heading=each.heading)
    return f'<edge id="e{number}" source="{_id(relation.subject)}" target="{_id(relation.object)}">{data}</edge>\n'


def _id(entity: Entity) -> str:
    return f"n{hashlib.sha256(entity.key.encode()).hexdigest()[:16]}"


def _data(**values: str | int | None) -> str:
    texts = {key: _FORBIDDEN.sub("\ufffd", str(value)) for key, value in values.items() if value}
    return "".join(f'<data key="{key}">{escape(text)}</data>' for key, text in texts.items())
