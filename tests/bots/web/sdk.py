"""The official langgraph-sdk, connected to a site."""

import re
from contextlib import asynccontextmanager

from langgraph_sdk import get_client

from tests.bots.web.site import TOKEN

AGENT = "lead_agent"


def client_of(site):
    return get_client(url=f"{site.url}/api/langgraph", api_key=TOKEN)


@asynccontextmanager
async def connected(site, **env):
    async with site.serving(**env), client_of(site) as client:
        yield client


@asynccontextmanager
async def signed_in(site, admin):
    async with get_client(url=f"{site.url}/api/langgraph", api_key=None) as client:
        http = client.http.client
        await http.post(await site.link(admin))
        page = await http.get(await site.link(admin))
        http.headers["X-CSRF-Token"] = re.search(r'"csrf" content="(\w+)"', page.text)[1]
        yield client


async def new_thread(client, **metadata):
    return (await client.threads.create(metadata=metadata))["thread_id"]


def ask(text):
    return {"messages": [{"role": "user", "content": text}]}


def words(values):
    return [message["content"] for message in values["messages"]]


def said(*texts):
    """The words of a thread in which the model has echoed each."""
    return [each for text in texts for each in (text, f"You said: {text}")]
