"""Joining plain functions into a chain, in which each decides when and how to call the rest."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")
Next = Callable[[In], Awaitable[Out]]


def chain(links: Sequence[Callable[[In, Next[In, Out]], Awaitable[Out]]], last: Next[In, Out]) -> Next[In, Out]:
    """Join the links, outermost first."""
    if not links:
        return last
    return partial(_through, links[0], chain(links[1:], last))


def _through(link: Callable[[In, Next[In, Out]], Awaitable[Out]], rest: Next[In, Out], request: In) -> Awaitable[Out]:
    return link(request, rest)
