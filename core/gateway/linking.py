"""The `code` command: a private link to a thread's editor, or to a port of its sandbox."""

import re
from dataclasses import dataclass

from yarl import URL

from core.current import Current
from core.gateway import said
from core.markdown import literal
from core.messages import Incoming
from core.policy import telling
from core.policy.access import Access
from core.wording import duration, one_line
from core.workstation import links, visiting
from core.workstation.links import EDITOR, Pass, Unavailable
from sandbox.environment import PROXY_PORT
from storage.database import Work
from storage.records import ConversationRow

USAGE = "Write `!code` for the editor, or `!code 8000` to see a server on that port of the sandbox."
SENT = "I am sending you the link in a direct message."
UNDELIVERED = (
    "⚠️ I could not send you the link in a direct message. Allow direct messages from me, or write to me "
    "privately once, and then ask here again."
)


@dataclass(frozen=True)
class Request:
    message: Incoming
    words: str
    target: ConversationRow
    is_in_thread: bool

    async def refusal(self, work: Work, current: Current, access: Access) -> str:
        reason = visiting.objection(current.settings(), access, await self._people(work), self.target.address.place)
        return reason and f"I cannot give you a link, because {reason}."

    async def reply(self, work: Work, current: Current, reply_in: int) -> str:
        if (port := _port(words := self.words.strip())) is None:
            return f"{literal(f'“{one_line(words, 40)}” is not a port.')} {USAGE}"
        if port == PROXY_PORT:
            return f"Port {port} is the sandbox's own proxy. Run the server on another."
        try:
            base = current.link_base(is_editor=port == EDITOR)
        except Unavailable as error:
            return literal(str(error))
        if not self.target.thread_id:
            return "There is no workspace here yet. Ask me for something first."
        seconds, place = round(current.settings().link_minutes * 60), self.target.address.place
        given = Pass(self.target.thread_id, place, port, await self._people(work), int(work.now) + seconds)
        await work.audit.add(given.principal, "linked", given.subject, place)
        title = f"{f'Port {port} of the sandbox' if port else 'The editor'}, as you asked"
        return await hand_over(work, self.message, reply_in, title, await links.link(work, base, given), seconds)

    async def _people(self, work: Work) -> tuple[tuple[str, ...], ...]:
        """A thread may give its people a lesser role than the channel in which they ask about it."""
        here = said.author(self.message)
        there = None if self.is_in_thread else await work.inbox.person_in(self.target.id, here[0])
        return (here, there) if there and there != here else (here,)


async def hand_over(work: Work, message: Incoming, reply_in: int, title: str, link: URL, seconds: int) -> str:
    """Returns the reply to the message. Outside a direct one, this queues the link, and the reply only says so."""
    warning = f"Open it within {duration(seconds)}. Whoever has this link acts as you, so do not pass it on."
    text = f"{title}:\n\n<{link}>\n\n{warning}"
    if str(link.host).rpartition(".")[2] == "localhost":
        text += f" It works on the machine that I run on, or through an SSH tunnel to port {link.port} there."
    if message.is_direct:
        return text
    await telling.confide(work, said.author(message)[0], text, otherwise=UNDELIVERED, to=(reply_in, message.message_id))
    return SENT


def _port(words: str) -> int | None:
    if not words:
        return EDITOR
    return int(words) if re.fullmatch(r"[1-9][0-9]{0,4}", words) and int(words) <= 65535 else None
