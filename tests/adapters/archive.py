"""Reading history through a real adapter, as the agent's tool does."""

from core.archive import NotForHere, Wanted, Written
from core.history.reading import Bounds
from core.messages import Conversation


async def read(adapter, here, *askers, inside="", **options):
    """The messages, oldest first, or None if they are not for `here`."""
    wanted = Wanted(Conversation(adapter.platform, "", here, inside), "", askers, **options)
    try:
        opened = await adapter.open(wanted, Bounds())
    except NotForHere:
        return None
    found = {each.link: each async for each in opened.messages if isinstance(each, Written)}
    return sorted(found.values(), key=lambda each: (each.at, each.link.rpartition("/")[2]))


def texts(messages):
    return messages if messages is None else [each.text for each in messages]
