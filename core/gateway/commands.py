"""Chat commands. They are carried out as they come in, so they wait for no run and keep their place among messages."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from core.adapter import COMMANDS, Adapter, Receipt
from core.current import Current
from core.gateway import console_link, downloads, hearing, last_run, linking, offerings, parts, run_command, said
from core.gateway.said import Said
from core.gateway.stopping import NOT_A_GUESTS, may_stop, stop
from core.gateway.thread_files import Offer, offer
from core.markdown import literal
from core.memory import chat as remembering
from core.messages import Incoming
from core.policy import granting, rules, usage
from core.policy.access import Access, is_admitted
from core.policy.settings import Role
from core.schedules.chat import Counter
from core.schedules.draft import Refusal
from sandbox.folders import ThreadFolders
from storage.database import Database, Work
from storage.records import ConversationRow

_COMMAND = re.compile(r"[/!]([a-z]+)(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_BARE = re.compile(r"(stop|help)[.!?]*", re.IGNORECASE)

HELP = f"""\
I am Hartline. Tell me what you need, and attach any files. I work on it in this thread's sandbox, show my progress, \
and post the result here. Write again while I work to steer me.

{chr(10).join(f"- `!{name}`: {description}" for name, description in COMMANDS.items())}

These also work with `/` in place of `!`, and from the chat's own command menu."""
NO_THREAD = "You have no thread with me here yet. Mention me with a request to start one."


@dataclass(frozen=True)
class Command:
    name: str
    argument: str = ""
    bare: bool = False
    """It was a plain word, which could also be the answer to a question."""

    @property
    def stops(self) -> bool:
        return self.name == "stop"


def parse(message: Incoming) -> Command | None:
    if message.verbatim or message.sender.is_bot or (message.to_others and not message.addressed):
        return None
    text = message.text.strip()
    if (match := _COMMAND.fullmatch(text)) and match[1].lower() in COMMANDS:
        return Command(match[1].lower(), match[2] or "")
    if (match := _BARE.fullmatch(text)) and (match[1].lower() == "stop" or _is_only_a_word(message)):
        return Command(match[1].lower(), bare=True)
    return None


def _is_only_a_word(message: Incoming) -> bool:
    """With a file, a quote or a thread before it, "help" is a request."""
    return message.addressed and not (message.attachments or message.quotes or message.midway)


@dataclass(frozen=True)
class Commands:
    database: Database
    folders: Callable[[str], ThreadFolders]
    current: Current
    schedules: Counter

    async def obey(self, adapter: Adapter, message: Incoming, command: Command, access: Access) -> Receipt | None:
        """None means that it is no command after all."""
        role = access.standing(who := said.author(message))
        assert is_admitted(role), "Intake has refused everyone else."
        rights = self.current.settings().rights(role)
        if not rules.matches(command.name, rights.commands):
            words = f"The command {command.name} is not for the role {role}."
            return None if command.bare else await self._refuse(adapter, message, words)
        if command.name in ("schedule", "schedules"):
            words = command.argument.strip() or "list" * (command.name == "schedules")
            return await self.schedules.obey(adapter, message, words)
        if command.name == "run":
            return await self._run(adapter, message, command.argument, role)
        files = await self._files(adapter, message, command.argument) if command.name == "files" else None
        skills = await self.current.skills() if command.name == "skills" else None
        async with self.database.write(urgent=True) as work:
            own, target = await _conversations(work, message)
            if target:
                await work.conversations.lock(target.id)
            if command.bare and own and await _is_talk(work, message, own):
                return None
            cleared = own.thread_id if own and command.name == "new" else None
            if target and (command.stops or cleared) and not await may_stop(work, access, who, target.id, cleared):
                return await _refused(work, adapter, message, own, NOT_A_GUESTS)
            code = None
            if target and command.name == "code":
                code = linking.Request(message, command.argument, target, is_in_thread=own is not None)
                if refusal := await code.refusal(work, self.current, access):
                    return await _refused(work, adapter, message, own, refusal)
            if command.name == "console" and (refusal := console_link.refusal(self.current, access, message)):
                return await _refused(work, adapter, message, own, refusal)
            if not (place := await hearing.take_command(work, message, own)):
                return Receipt.DUPLICATE
            if code:
                reply = await code.reply(work, self.current, place.id)
            elif command.name == "console":
                reply = await console_link.reply(work, self.current, message, place.id)
            elif skills:
                reply = offerings.about_skills(skills.only(rights.skills), command.argument)
            elif command.name == "model":
                reply, command = await self._model(work, message, command, own, target, role)
            elif command.name in ("memory", "forget"):
                reply = await remembering.reply(work, self.current, message, role, command.name, command.argument)
            elif command.name in ("usage", "access"):
                reply = await self._policy(work, message, command, access)
            else:
                reply = files.reply if files else await self._reply(work, message, command, own, target)
            there: list[parts.Stored] = [("fetch", asdict(files.fetch))] if files and files.fetch else []
            if target and not own and command.name in ("status", "files", "retry", "code"):
                if adapter.limits.private_threads and command.name in ("status", "files"):
                    there, reply = [*parts.notice(adapter, reply), *there], "I have answered there."
                reply = f"About your latest thread here:\n{reply}"
            reply += await _keep_the_rest(work, message, command, own)
            await work.outbox.add(place.id, parts.notice(adapter, reply), message.message_id)
            if there and target and (run := await work.runs.latest(target.id)):
                await work.outbox.add(target.id, there, run.reply_to, run.id)
        return Receipt.OBEYED

    async def _run(self, adapter: Adapter, message: Incoming, words: str, role: Role) -> Receipt:
        try:
            call = run_command.call_of(self.current.settings(), role, message, words)
        except Refusal as refusal:
            return await self._refuse(adapter, message, literal(str(refusal)))
        async with self.database.write(urgent=True) as work:
            own, _ = await _conversations(work, message)
            if own and not isinstance(call, str):
                await work.conversations.lock(own.id)
                if await work.conversations.busy([own.id]):
                    return await _refused(work, adapter, message, own, run_command.BUSY)
            if not (place := await hearing.take_command(work, message, own)):
                return Receipt.DUPLICATE
            reply = call if isinstance(call, str) else await run_command.start(work, message, own, call, place.id)
            await work.outbox.add(place.id, parts.notice(adapter, reply), message.message_id)
        return Receipt.OBEYED

    async def _refuse(self, adapter: Adapter, message: Incoming, words: str) -> Receipt:
        async with self.database.write(urgent=True) as work:
            own, _ = await _conversations(work, message)
            return await _refused(work, adapter, message, own, words)

    async def _policy(self, work: Work, message: Incoming, command: Command, access: Access) -> str:
        who, words = said.author(message), command.argument
        if command.name == "access":
            return literal(await granting.reply(work, self.current, access, who, words, is_alone=message.is_direct))
        return await usage.reply(work, self.current.settings(), who[0], words, is_admin=access.standing(who) == "admin")

    async def _reply(
        self,
        work: Work,
        message: Incoming,
        command: Command,
        own: ConversationRow | None,
        target: ConversationRow | None,
    ) -> str:
        ends_jobs = command.stops or (command.name == "new" and own)
        had_jobs = bool(ends_jobs and target and await self._stop_jobs(work, message, target))
        match command.name:
            case "help":
                return HELP
            case "new" if own:
                stopped = await stop(work, own.id, message.sender.name) or had_jobs
                await work.conversations.start_afresh(own.id)
                return "Stopped. " * stopped + "Starting afresh: I no longer see the earlier messages and files."
            case "new":
                return "Your next message to me here starts afresh. To clear a thread, write `!new` in it."
            case "stop" if not (target and await stop(work, target.id, message.sender.name)):
                return "Stopped what was running in the background." if had_jobs else "There is nothing to stop."
            case "stop":
                return "Stopped." if own else "Stopped your latest request here."
        if not target:
            return NO_THREAD
        if command.name == "status":
            return await last_run.status(work, target)
        return await last_run.retry(work, message, target)

    async def _stop_jobs(self, work: Work, message: Incoming, target: ConversationRow) -> bool:
        """They may be of any run in the thread, so it takes the right to clear that."""
        access, thread_id = await self.current.access_in(work), target.thread_id
        if not (thread_id and await may_stop(work, access, said.author(message), target.id, thread_id)):
            return False
        return self.folders(thread_id).stop_jobs()

    async def _model(
        self,
        work: Work,
        message: Incoming,
        command: Command,
        own: ConversationRow | None,
        target: ConversationRow | None,
        role: Role,
    ) -> tuple[str, Command]:
        """Returns the reply, and the command with what is left of its words, which are a request."""
        settings, (word, rest, *_) = self.current.settings(), [*command.argument.split(maxsplit=1), "", ""]
        # In a direct message the choice can come before the first request. With a request, it is for that one's thread.
        starts_thread = bool(rest or message.attachments) and message.origin != message.conversation
        if not own and (message.origin is None or starts_thread):
            target = own = await work.conversations.add(parts.address(message.conversation))
        if not (word and (name := offerings.find_model(settings, role, word))):
            reply = offerings.about_models(settings, role, target.model if target else None, word)
            return reply + "\n\nI have not started on the rest of your message." * bool(rest), Command(command.name)
        if not target:
            return f"{NO_THREAD} To start it with that model, write `!model NAME` and then the request.", Command(
                "model"
            )
        await work.conversations.choose_model(target.id, None if word.lower() == offerings.DEFAULT else name)
        where = "here" if own else "in your latest thread here"
        when = "From the next request on" if await work.conversations.busy([target.id]) else "From now on"
        return literal(f"{when}, I answer with {name} {where}."), Command(command.name, rest)

    async def _files(self, adapter: Adapter, message: Incoming, name: str) -> Offer:
        async with self.database.read() as work:
            _, target = await _conversations(work, message)
        if not (target and target.thread_id):
            return Offer("There are no files here yet.")
        limit = downloads.most_bytes(adapter.limits, self.current.settings())
        return await asyncio.to_thread(offer, self.folders, target.thread_id, name, limit)


async def _refused(work: Work, adapter: Adapter, message: Incoming, own: ConversationRow | None, words: str) -> Receipt:
    if not (place := await hearing.take_command(work, message, own, words)):
        return Receipt.DUPLICATE
    await work.outbox.add(place.id, parts.notice(adapter, words), message.message_id)
    return Receipt.OBEYED


async def _is_talk(work: Work, message: Incoming, conversation: ConversationRow) -> bool:
    """With nothing running, a bare word may answer a question, or be meant for another person."""
    if await work.conversations.busy([conversation.id]):
        return False
    return await work.outbox.is_asking(conversation.id) or (conversation.aside and not message.addressed)


async def _conversations(work: Work, message: Incoming) -> tuple[ConversationRow | None, ConversationRow | None]:
    """The bot's conversation that the command was given in, if any, and the one that it applies to.

    Outside any thread, that is the person's latest in the channel. Some native commands can be given nowhere else.
    """
    own = await hearing.conversation_of(work, message)
    if own and own.joined:
        return own, own
    who = said.principal(message.conversation.platform, message.sender)
    return None, None if message.midway else await work.conversations.latest(parts.address(message.conversation), who)


async def _keep_the_rest(work: Work, message: Incoming, command: Command, own: ConversationRow | None) -> str:
    """Words after `new`, `retry` or a model's name are a request, as are files. Returns more to reply."""
    text = command.argument if command.name in ("new", "retry", "model") else ""
    if not (text or message.attachments):
        return ""
    if not own and message.origin == message.conversation:
        return "\n\nA command cannot start a thread here, so please send the rest again in a message to me."
    conversation = own or await work.conversations.add(parts.address(message.conversation))
    if message.midway and not own:
        await work.conversations.set_aside(conversation.id)
    rest = replace(message, key=f"{message.key}#rest", text=text, sent_at=work.now)
    await said.store(work, rest, conversation.id, "pending", Said.of(rest), message.key)
    await work.conversations.touch(conversation.id, said.readership(message))
    return ""
