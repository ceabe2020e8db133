"""Holding a conversation with a model as the agent does, one call at a time."""

import json
from copy import deepcopy

from core.models.catalogue import Models
from core.models.settings import NamedModel


def tool(name, **types):
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties}
    return {
        "type": "function",
        "function": {"name": name, "description": f"The {name} tool.", "parameters": parameters},
    }


TOOLS = [tool("bash", command="string", seconds="integer"), tool("write_file", path="string"), tool("stay_silent")]


def settings_for(server, **given):
    env = server.env
    address = {"base_url": env["HARTLINE_MODEL_BASE_URL"], "api_key": env.get("HARTLINE_MODEL_API_KEY")}
    return NamedModel(**{"model": env["HARTLINE_MODEL"], **address, **given})


async def model_on(server, **given):
    settings = settings_for(server, **given)
    return await Models().get(settings.model, settings)


def calls_in(reply):
    functions = [call["function"] for call in reply.message.get("tool_calls", ())]
    return [(each["name"], json.loads(each["arguments"])) for each in functions]


class Talk:
    def __init__(self, words="Go."):
        self.messages = [{"role": "system", "content": "You are Hartline."}]
        self.previews = []
        self.say(words)

    def say(self, words):
        self.messages.append({"role": "user", "content": f"[2026-01-01 09:00 UTC] analyst:\n{words}"})

    async def turn(self, model, tools=TOOLS):
        """Store the reply, and a result for each of its calls."""
        before = deepcopy((self.messages, tools))
        reply = await model.reply(self.messages, tools, self.previews.append)
        assert (self.messages, tools) == before
        self.messages.append(json.loads(json.dumps(reply.message)))
        for call in reply.message.get("tool_calls", ()):
            self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": "42"})
        return reply


async def one_reply(server, scripted, **given):
    server.script = lambda request: scripted
    return await Talk().turn(await model_on(server, **given))
