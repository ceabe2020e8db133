"""Relations, each tied to the passage that states it."""

from storage.queries import Queries


class Graph(Queries):
    pass
