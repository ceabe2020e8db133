"""The one assistant."""

from datetime import datetime

from pydantic import BaseModel, Field

from bots.api.langgraph.options import Filter, Listing, Name
from bots.api.langgraph.shapes import ASSISTANT
from bots.api.shapes import moment
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.wording import one_line
from storage.records import Json

routes = Routes("langgraph")


class Assistant(BaseModel):
    assistant_id: str = ASSISTANT
    graph_id: str = ASSISTANT
    name: str = ASSISTANT
    description: str = "Hartline's lead agent, with the tools, skills and memory that it has in a chat."
    version: int = 1
    config: Json = Field({})
    context: Json = Field({})
    metadata: Json = Field({})
    created_at: datetime = Field(moment(0), description="It is built in, so this says nothing.")
    updated_at: datetime = moment(0)


class AssistantQuery(Listing):
    graph_id: Name = ASSISTANT
    name: Name = ""
    metadata: Filter = Field({})
    sort_by: Name = ""
    sort_order: Name = ""


def check(assistant_id: str) -> None:
    if assistant_id != ASSISTANT:
        raise Refused(404, f"There is no assistant {one_line(assistant_id, 60)}. The only one is {ASSISTANT}.")


@routes.on("POST /api/langgraph/assistants/search")
async def search_assistants(call: Call, body: AssistantQuery) -> list[Assistant]:
    """The assistants that match, of which there is at most one."""
    matches = body.graph_id == ASSISTANT and body.name.lower() in ASSISTANT and not body.metadata
    return [Assistant()] if matches and not body.offset else []


@routes.on("GET /api/langgraph/assistants/{assistant_id}")
async def get_assistant(call: Call, assistant_id: Name) -> Assistant:
    """The assistant `lead_agent`."""
    check(assistant_id)
    return Assistant()
