"""Learning who the first admin is: `hartline setup` shows a code, and they send it to the bot.

The offer is a note in the database, so whichever process is listening to the platform can take the answer. That gives
nobody a role. It only names them to the operator.
"""

import hashlib
import json
import re

from core.adapter import Adapter
from core.gateway import parts, said
from core.markdown import literal
from core.messages import Incoming, Sender
from core.policy.granting import CODE_LENGTH, new_code
from storage.database import Work

SECONDS = 15 * 60
HEARD = "That is the code. Go back to the terminal to finish setting me up."
_NOTE = "claim"
_PREFIX = "HL-"
_CODE = re.compile(rf"\b{_PREFIX}[A-Z0-9]{{{CODE_LENGTH}}}\b", re.IGNORECASE)


async def offer(work: Work, platform: str) -> str:
    code = _PREFIX + new_code()
    await work.notes.set(platform, _NOTE, json.dumps({"digest": _digest(code), "until": work.now + SECONDS}))
    return code


async def withdraw(work: Work, platform: str) -> None:
    await work.notes.set(platform, _NOTE, None)


async def claimant(work: Work, platform: str) -> Sender | None:
    note = json.loads(await work.notes.get(platform, _NOTE) or "{}")
    return Sender(note["id"], note["name"]) if "id" in note else None


def code_in(message: Incoming) -> str:
    """Only a direct message counts: in a group, a person may be writing under the group's own id."""
    is_alone = message.is_direct or (message.readers is not None and message.readers.who == "sender")
    found = is_alone and not message.sender.is_bot and _CODE.search(message.text)
    return found[0] if found else ""


async def take(work: Work, adapter: Adapter, message: Incoming, code: str) -> bool:
    """False means that this is no live code, and so a message like any other."""
    note = json.loads(await work.notes.get(adapter.platform, _NOTE) or "{}")
    if note.get("digest") != _digest(code) or note["until"] < work.now:
        return False
    conversation = await work.conversations.add(parts.address(message.conversation))
    await said.store(work, message, conversation.id, "obeyed", None)
    # Their first request may come before a server starts, and an adapter catches up on active conversations.
    await work.conversations.touch(conversation.id, said.readership(message))
    await work.notes.set(adapter.platform, _NOTE, json.dumps({"id": message.sender.id, "name": message.sender.name}))
    await work.outbox.add(conversation.id, parts.notice(adapter, literal(HEARD)), message.message_id)
    return True


def _digest(code: str) -> str:
    return hashlib.sha256(code.upper().encode()).hexdigest()
