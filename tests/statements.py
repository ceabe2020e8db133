"""Compiling each SQL statement once for all tests. A new engine would do it again, which is a fifth of a short test."""

from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.util import LRUCache

from storage import engines
from storage.sqlite import connections


class _Compiled(LRUCache):
    """SQLAlchemy's key begins with the engine's own dialect. Only the dialect's kind and serializer tell ours apart."""

    def get(self, key, default=None):
        return super().get(_shared(*key), default)

    def __setitem__(self, key, value):
        super().__setitem__(_shared(*key), value)


def _shared(dialect, *rest):
    return (dialect.name, dialect._json_serializer, *rest)


def share_among_engines():
    options = {"compiled_cache": _Compiled(2000)}
    engines.create_async_engine = connections.create_async_engine = lambda *given, **named: create_async_engine(
        *given, **named, execution_options=options
    )
