"""The `run` command: a person's own call of a runbook. It is a run like any other, in which no model takes part."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace

from core.agent.journal import Journal
from core.gateway import headlines, parts, said
from core.gateway.said import Said
from core.markdown import fenced, literal
from core.messages import Incoming
from core.policy import rules, telling
from core.policy.settings import Role, within
from core.schedules.draft import Refusal
from core.settings import AgentSettings
from core.systems.runbooks import BadArguments, Runbook
from core.tools import effects
from core.tools.effects import Commanded, Obeyed, Ran
from core.wording import one_line
from storage.database import Work
from storage.records import ConversationRow, Json

TOOL = "runbook"
BUSY = "I am still working here, so I have not run it. Write !stop first, or run it outside this thread."
NO_THREAD = "⚠️ I could not start a thread in this channel, so I have not run it. Invite me, or run it elsewhere."
_QUOTES = str.maketrans("“”„‘’", '"""\'\'')
"""Phones and Slack curl them."""


def call_of(settings: AgentSettings, role: Role, message: Incoming, words: str) -> Json | str:
    """The tool's arguments, or with no words, a list in Markdown. Raises Refusal."""
    place = f"{message.conversation.platform}:{message.conversation.channel}"
    is_denied = rules.ruling(settings, role, place, TOOL).verdict == "deny"
    runbooks = {} if is_denied else within(settings.runbooks, place, role)
    try:
        name, *values = shlex.split(words.translate(_QUOTES)) or [""]
    except ValueError:
        raise Refusal("Nothing was run, since a quotation mark is not closed.") from None
    if not name:
        return _listing(runbooks)
    if not (runbook := runbooks.get(name := name.lower())):
        raise Refusal(f"There is no runbook “{one_line(name, 64)}” that you may run here. !run lists them.")
    try:
        runbook.argv(arguments := _named(runbook, values))
    except BadArguments as error:
        raise Refusal(f"The runbook {name} was not run: {error}") from None
    return {"name": name, "arguments": arguments}


def _named(runbook: Runbook, values: list[str]) -> Json:
    """A value without a name is for the first parameter that has none yet."""
    pairs = [each.partition("=") for each in values]
    named = [(name, value) for name, sign, value in pairs if sign and name.isidentifier()]
    if len(given := dict(named)) < len(named):
        raise BadArguments("a parameter is given twice.")
    bare = [name + sign + value for name, sign, value in pairs if not (sign and name.isidentifier())]
    if len(bare) > len(free := [name for name in runbook.parameters if name not in given]):
        raise BadArguments("it has more values than parameters. Put quotes around one that holds a space.")
    return given | dict(zip(free, bare, strict=False))


def _listing(runbooks: dict[str, Runbook]) -> str:
    lines = []
    for name, runbook in runbooks.items():
        lines.append(f"- `{name}`: {literal(one_line(runbook.description, 300))}")
        lines += [f"  - {literal(line)}" for line in runbook.usage]
    how = "To run one, write `!run NAME parameter=value`."
    return "\n".join([*lines, "", how]) if lines else "There is no runbook that you may run here."


async def start(work: Work, message: Incoming, own: ConversationRow | None, call: Json, place_id: int) -> str:
    """Returns the reply to the command, which is for the conversation `place_id`."""
    # With a key and no source, editing the command's message changes nothing.
    request = replace(message, key=f"{message.key}#run", sent_at=work.now, linger=0)
    words = Said(message.sender.name, f"!run {call['name']}", is_command=True, call=call)
    if needs_thread := not own and message.origin == message.conversation:
        headline = literal(f"{one_line(message.sender.name, 40)} asked for the runbook {call['name']}.")
        instead = {"conversation_id": place_id, "reply_to": message.message_id, "parts": telling.plainly(NO_THREAD)}
        channel = parts.address(message.conversation)
        own, _ = await headlines.begin(work, channel, headline, call["name"], if_failed=instead)
    conversation = own or await work.conversations.add(parts.address(message.conversation))
    if message.midway and not own:
        await work.conversations.set_aside(conversation.id)
    await said.store(work, request, conversation.id, "held" if needs_thread else "pending", words)
    await work.conversations.touch(conversation.id, said.readership(message))
    return literal(f"On it: {call['name']}{', in a new thread' * needs_thread}.")


def calls_in(requests: Sequence[Said]) -> list[Json]:
    """As a model would write them."""
    return [{"name": TOOL, "arguments": json.dumps(each.call)} for each in requests if each.call]


async def conclude(journal: Journal) -> None:
    """Once its calls are made, write the last message of a run in which nobody has asked the model anything."""
    if Commanded() not in journal.effects or journal.unfinished:
        return
    async with journal.transaction() as work:
        if said.are_commands(await work.inbox.requests_of(journal.id)):
            results = [each for each in journal.entries if each.run_id == journal.id and "tool_call_id" in each.message]
            words = "\n\n".join(_told(each.message["content"], effects.load(each.effects)) for each in results)
            await journal.append(work, {"role": "assistant", "content": words or "It was not run."}, [Obeyed()])


def _told(result: str, meaning: list[effects.Effect]) -> str:
    if not (ran := next((each for each in meaning if isinstance(each, Ran)), None)):
        return literal(f"⚠️ {result.removeprefix('Error: ').removesuffix(rules.NO_RETRY)}")
    return f"{literal(ran.line)}\n\n{fenced(ran.output) if ran.output else ''}".strip()
