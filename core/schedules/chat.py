"""The `schedule` and `schedules` commands, and their buttons. They need no model."""

import re
from dataclasses import dataclass, replace
from typing import cast, get_args

from core.adapter import Adapter, Channels, Receipt
from core.gateway import hearing, parts, said
from core.gateway.said import Said
from core.markdown import literal
from core.messages import Click, Conversation, Incoming
from core.policy import access
from core.schedules import desk, showing
from core.schedules.desk import Desk
from core.schedules.draft import Draft, Refusal
from core.schedules.orders import Action, Caller, Order, Reply
from storage.database import Work
from storage.records import Address, OutboxRow, Person

HELP = """\
Tell me in plain words, such as: every weekday at 9, chart yesterday's sign-ups and post it here. Or be exact:

- `!schedule add cron="0 9 * * 1-5" timezone=Europe/Berlin GOAL`, or with `every=2h` or `at=2031-03-09T14:30`
- `!schedules` lists those here
- `!schedule show 7`, and likewise `history`, `pause`, `resume`, `run` and `delete`
- `!schedule edit 7 cron="0 10 * * 1-5" goal="…"`

More options: `title`, `channel`, `skill`, `criteria`, `min_charts`, `check`, and `late` (run, skip, or a deadline)."""
NO_THREAD = (
    "A command cannot start a thread here. Mention me with those words, or be exact:\n\n" + HELP.split("\n\n")[1]
)

_SYNONYMS = {"add": "create", "new": "create", "remove": "delete", "cancel": "delete", "stop": "pause"}
_VERB = re.compile(
    r"(?P<verb>[a-z]+)(?: now)?(?:\s+#?(?P<id>[0-9]{1,9})(?!\S))?\s*(?P<rest>.*)", re.IGNORECASE | re.DOTALL
)
_OPTION = re.compile(r"""([a-z_]+)=(?:"([^"]*)"|[“„]([^“”]*)[“”]|'([^']*)'|‘([^’]*)’|([^\s"“„'‘]*))(?:\s+|\Z)""")
_STRAY = re.compile(rf"(?<!\S)({'|'.join(Draft.model_fields)})=", re.IGNORECASE)
_UNIT = re.compile(r"(?:(?:sec(?:ond)?|min(?:ute)?|hour|day|week|month)s?|[smhdw]|[ap]\.?m\.?)(?!\S)", re.IGNORECASE)
_BUTTON = re.compile(r"([a-z]+)([0-9]{1,9})")


def parse(words: str) -> Order | None:
    """None for plain words, which are the agent's to read. Raises Refusal."""
    options, rest = _options(words)
    if options:
        return _creation(options, rest)
    if not (match := _VERB.fullmatch(words)):
        return Order("show", int(words)) if re.fullmatch(r"[0-9]{1,9}", words) else None
    verb = _SYNONYMS.get(match["verb"].lower(), match["verb"].lower())
    if verb not in get_args(Action):
        return None
    options, rest = _options(match["rest"])
    if verb == "create" and not match["id"]:
        return _creation(options, rest) if options else None
    if verb == "edit" and options and rest:
        raise Refusal('Give each change as name=value, with quotes around several words: goal="…".')
    if rest or (options and verb != "edit"):
        return None
    return Order(cast(Action, verb), int(match["id"]) if match["id"] else None, Draft.of(options))


def _creation(options: dict[str, object], rest: str) -> Order:
    if rest and "goal" in options:
        raise Refusal("Give the goal once: as goal=, or after the options.")
    if stray := _STRAY.search(rest):
        raise Refusal(
            f'Put {stray[1].lower()}= before the goal, in small letters. If it is part of the goal, write goal="…".'
        )
    return Order("create", draft=Draft.of({"goal": rest, **options}))


def _options(words: str) -> tuple[dict[str, object], str]:
    """Those at the start, and what follows them."""
    options: dict[str, object] = {}
    criteria: list[str] = []
    while match := _OPTION.match(words):
        name, value, words = match[1], "".join(filter(None, match.groups()[1:])), words[match.end() :]
        if name not in (*Draft.model_fields, "every_seconds"):
            raise Refusal(f"There is no option “{name[:40]}”. There are: {', '.join(Draft.model_fields)}.")
        if name in ("every", "late", "at") and re.fullmatch(r"[0-9T:-]+", value) and (unit := _UNIT.match(words)):
            like = "2031-03-09T14:30" if name == "at" else "2h"
            raise Refusal(f"“{unit[0]}” would be taken as part of the goal. Write it like {name}={like}.")
        criteria += [value] * (name == "criteria" and bool(value))
        options[name] = criteria if name == "criteria" else value
    if (stray := re.match(r"([a-z_]+)=", words)) and stray[1] in Draft.model_fields:
        raise Refusal(f"The quotes after {stray[0]} are not closed.")
    return options, words


@dataclass(frozen=True)
class Counter:
    desk: Desk

    async def obey(self, adapter: Adapter, message: Incoming, words: str) -> Receipt | None:
        """None means that it is a request for the agent."""
        where = message.origin or message.conversation
        is_alone = message.is_direct
        caller = caller_of(adapter, said.author(message), message.sender.name, where)
        order: Order | Refusal | None = None
        try:
            order = None if words.lower() in ("", "help") else parse(words)
            # Files are fetched by a run.
            is_request = bool(message.attachments) or (not order and words.lower() not in ("", "help"))
            if is_request and message.origin != message.conversation:
                return None
            async with self.desk.database.read() as work:
                known = await hearing.conversation_of(work, message)
            caller = replace(caller, conversation_id=known.id if known else None, is_alone=is_alone)
            order = order and await self.desk.prepared(order, caller, adapter)
        except Refusal as refusal:
            order = refusal
        async with self.desk.database.write(urgent=True) as work:
            own = await hearing.conversation_of(work, message)
            if not (place := await hearing.take_command(work, message, own if own and own.joined else None)):
                return Receipt.DUPLICATE
            if order is None:
                reply = parts.notice(adapter, NO_THREAD if is_request else HELP)
            else:
                caller = replace(caller, conversation_id=place.id, is_alone=is_alone and not place.address.thread)
                reply = panel(adapter, await self._reply(work, order, caller), caller)
            await work.outbox.add(place.id, reply, message.message_id)
        return Receipt.OBEYED

    async def _reply(self, work: Work, order: Order | Refusal, caller: Caller) -> Reply:
        try:
            return Reply(str(order)) if isinstance(order, Refusal) else await self.desk.carry_out(work, order, caller)
        except Refusal as refusal:
            return Reply(str(refusal))

    async def click(self, work: Work, adapter: Adapter, row: OutboxRow, click: Click, button: str) -> str:
        """Returns a line for the one who clicked. Anyone who is admitted may click, so each button asks the desk."""
        where = Conversation(*(await work.conversations.get(row.conversation_id)).address)
        caller = caller_of(adapter, access.person(where.platform, click.sender, click.places), click.sender.name, where)
        caller = replace(caller, conversation_id=row.conversation_id, is_alone=row.payload["alone"])
        verb, number = match.groups() if (match := _BUTTON.fullmatch(button)) else ("", "0")
        try:
            if verb in ("show", "history"):
                reply = await self.desk.carry_out(work, Order(cast(Action, verb), int(number)), caller)
                await work.outbox.add(row.conversation_id, panel(adapter, reply, caller), row.reply_to)
                return "It follows below."
            if verb in ("pause", "resume", "run", "delete"):
                reply = await self.desk.carry_out(work, Order(cast(Action, verb), int(number)), caller)
            elif verb in ("edit", "doubt", "keep"):
                schedule = await self.desk.target(work, Order("delete", int(number)), caller)
                if verb == "edit":
                    return await _ask_for_changes(work, row, click, where, schedule.id)
                reply = await desk.shown(work, schedule.id, caller, "Delete this schedule?" * (verb == "doubt"))
                doubting = (("Yes, delete it", f"delete{number}"), ("Keep it", f"keep{number}"))
                reply = replace(reply, buttons=doubting if verb == "doubt" else showing.buttons(schedule))
            else:
                return "That button no longer works. Write to me instead."
        except Refusal as refusal:
            return str(refusal)
        await work.outbox.revise_panel(row.id, _payload(panel(adapter, reply, caller)[-1], caller))
        return reply.line or "It stays."


def caller_of(adapter: Adapter, who: Person, name: str, where: Conversation | Address) -> Caller:
    """Whoever writes where nothing can be posted later is at the terminal or the console, and may read everything."""
    here = Address(where.platform, where.account, where.channel, where.thread)
    return Caller(who[0], name, here if isinstance(adapter, Channels) else None, people=(who,))


def panel(adapter: Adapter, reply: Reply, caller: Caller) -> list[parts.Stored]:
    stored = parts.notice(adapter, literal(reply.text))
    if reply.buttons and caller.here:
        stored[-1] = "panel", _payload(stored[-1], caller) | {"buttons": reply.buttons}
    return stored


def _payload(part: parts.Stored, caller: Caller) -> dict[str, object]:
    return {"buttons": (), "alone": caller.is_alone, **part[1]}


async def _ask_for_changes(work: Work, row: OutboxRow, click: Click, where: Conversation, number: int) -> str:
    if not (where.thread or row.payload["alone"]):
        return f"Mention me, and say what should change in schedule {number}."
    text = f"I want to change schedule {number}. Ask me what should change."
    key = f"click:{row.key}:{work.now // 60}"
    request = Incoming(key, where, row.reply_to, click.sender, text, work.now, True, places=click.places)
    words = Said(click.sender.name, text, remark="chosen with a button")
    await said.store(work, request, row.conversation_id, "pending", words)
    await work.conversations.touch(row.conversation_id)
    return "I will ask you what should change."
