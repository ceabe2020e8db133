"""Finding passages."""

from storage.queries import Queries


class Search(Queries):
    pass
