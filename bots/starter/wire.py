"""The part of OpenAI's chat completions request that the starter reads."""

from pydantic import BaseModel, Field


class Function(BaseModel):
    name: str
    arguments: str = "{}"


class Tool(BaseModel):
    function: Function


class ToolCall(Tool):
    id: str


class Part(BaseModel):
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def texts(self) -> list[str]:
        """Messages in a row arrive as the parts of one."""
        if isinstance(self.content, list):
            return [part.text.lstrip("\n") for part in self.content]
        return [self.content or ""]


class ChatRequest(BaseModel):
    model: str
    messages: list[Message] = Field(min_length=1)
    tools: list[Tool] | None = None
    stream: bool = False
