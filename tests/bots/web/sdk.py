"""The official langgraph-sdk, connected to a site."""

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
    async with site.signed_in(await site.link(admin)) as http:
        headers = {"Cookie": f"hartline-session={http.cookies['hartline-session']}"}
        headers["X-CSRF-Token"] = http.headers["X-CSRF-Token"]
        async with get_client(url=f"{site.url}/api/langgraph", api_key=None, headers=headers) as client:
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
