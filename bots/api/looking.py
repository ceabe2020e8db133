"""A thread holds what people wrote, perhaps in private, so a look at someone else's is on the record."""

from bots.http.calls import Call
from bots.http.chats import place_of

SAME_LOOK_SECONDS = 300
"""One look is many requests: a page, its stream and its pictures, or a client that polls."""


async def record_look(call: Call, thread_id: str) -> None:
    """Every route that gives a thread's words or files calls this first."""
    who, subject = call.caller.principal, f"thread {thread_id}"
    async with call.database.read() as work:
        if web := await work.web_threads.get(thread_id):
            owner, place = web.owner, place_of(thread_id)
        elif listed := await work.thread_list.page(1, thread_id=thread_id):
            owner, place = listed[0].principal, listed[0].address.place
        else:
            return
        if owner == who or await work.audit.has_lately(who, "opened", subject, SAME_LOOK_SECONDS):
            return
    async with call.database.write() as work:
        await work.audit.add(who, "opened", subject, place)
