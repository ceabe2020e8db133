"""A workspace's channels, messages and files, and their JSON."""

import mimetypes
import re
import unicodedata
from dataclasses import dataclass, field
from urllib.parse import quote

from tests.emulators.base import Post

TEAM, OUTSIDE_TEAM = "T0HOME001", "T0PARTNER"
GRID, SISTER_TEAM = "E0HOME001", "T0SISTER1"
APP, BOT, BOT_ID = "A0HARTLINE", "U0HARTLINE", "B0HARTLINE"
EMOJI = re.compile("[\U0001f300-\U0001f64f]")


@dataclass(frozen=True)
class User:
    id: str
    name: str
    team: str = TEAM
    bot_id: str | None = None
    zone: str = "America/Los_Angeles"
    deleted: bool = False
    is_guest: bool = False
    grid: str | None = None
    """Their Enterprise Grid organisation."""
    also_in: tuple[str, ...] = ()
    """Their other workspaces in it."""

    @property
    def is_webhook(self):
        """A bot that has no user."""
        return self.id == self.bot_id


@dataclass
class Channel:
    id: str
    type: str = "public_channel"
    shared: bool = False
    """With another organisation."""
    member: bool = True
    archived: bool = False
    name: str = ""
    absent: set[str] = field(default_factory=set)
    """Everybody else is in it."""
    messages: dict[str, "Message"] = field(default_factory=dict)
    deleted: dict[str, "Message"] = field(default_factory=dict)

    def replies(self, root):
        return [message for message in self.messages.values() if message.thread == root]

    def json(self):
        if self.type == "im":
            return {"id": self.id, "is_im": True, "user": f"U{self.id[1:]}", "is_org_shared": False} | (
                {"is_ext_shared": True} if self.shared else {}
            )
        return {
            "id": self.id,
            "name": self.name or self.id.lower(),
            "is_im": False,
            "is_mpim": self.type == "mpim",
            "is_private": self.type != "public_channel",
            "is_archived": self.archived,
            "is_member": self.member,
            "is_ext_shared": self.shared,
        }


@dataclass
class File:
    id: str
    name: str
    size: int
    host: str
    content: bytes | None = None
    complete: bool = False
    deleted: bool = False
    shares: dict = field(default_factory=dict)
    subtype: str | None = None

    @property
    def mimetype(self):
        return mimetypes.guess_type(self.name)[0] or "application/octet-stream"

    def json(self):
        folder, name = f"{self.host}/files-pri/{TEAM}-{self.id}", quote(self.name, safe="")
        return {
            "id": self.id,
            "name": self.name,
            "title": self.name,
            "mimetype": self.mimetype,
            "size": self.size,
            "mode": "hosted",
            "file_access": "visible",
            "url_private": f"{folder}/{name}",
            "url_private_download": f"{folder}/download/{name}",
        } | ({"subtype": self.subtype} if self.subtype else {})


@dataclass
class Message:
    channel: Channel
    ts: str
    user: User
    text: str
    thread: str = ""
    subtype: str | None = None
    files: list[File] = field(default_factory=list)
    metadata: dict | None = None
    layout: dict = field(default_factory=dict)
    """Its blocks, attachments and other such fields."""
    post: Post | None = None
    """For the bot's own: what a person sees."""
    buttons: dict = field(default_factory=dict)
    """All that it has ever had, by label."""

    @property
    def is_rich_text(self):
        return {block["type"] for block in self.layout.get("blocks", [])} == {"rich_text"}

    def show(self, look, *, unfurling):
        self.text, self.layout = look.source, {"blocks": look.blocks} if look.blocks else {}
        self.buttons |= look.buttons
        look.put_on(self.post, unfurling=unfurling)

    def as_attachment(self, **kind):
        """As another message carries it, when it is shared or linked to."""
        return {
            "from_url": self.permalink,
            "is_msg_unfurl": True,
            "ts": self.ts,
            "channel_id": self.channel.id,
            "author_id": self.user.id,
            "author_name": self.user.name,
            "text": self.text,
            "fallback": f"{self.user.name}: {self.text}",
            "footer": "Slack Conversation",
            **({"files": [file.json() for file in self.files]} if self.files else {}),
            **kind,
        }

    @property
    def permalink(self):
        return f"https://home.slack.com/archives/{self.channel.id}/p{self.ts.replace('.', '')}"

    def json(self, *, event=False, metadata=False):
        """As history lists it. An event says nothing of replies."""
        body = {"type": "message", "ts": self.ts, "user": self.user.id, **_with_emoji_names(self.text), **self.layout}
        if self.subtype:
            body["subtype"] = self.subtype
        if self.user.bot_id:
            body["bot_id"] = self.user.bot_id
        if self.user.is_webhook:
            del body["user"]
            body["subtype"] = "bot_message"
        elif self.user.bot_id:
            body["bot_profile"] = {"id": self.user.bot_id, "name": self.user.name}
        if self.thread:
            body["thread_ts"] = self.thread
        if self.metadata:
            body["metadata"] = self.metadata if metadata else {"event_type": self.metadata["event_type"]}
        if self.files:
            # Slack leaves the sender's team out of a message with files, and hides the files of a shared channel.
            hidden = [{"id": file.id, "file_access": "check_file_info"} for file in self.files]
            body["files"] = hidden if self.channel.shared and event else [file.json() for file in self.files]
        else:
            body["team"] = self.user.team
            if self.channel.shared:
                body["user_team"] = body["source_team"] = self.user.grid or self.user.team
        if not event and (replies := self.channel.replies(self.ts)):
            body |= {
                "thread_ts": self.ts,
                "reply_count": len(replies),
                "reply_users": list(dict.fromkeys(reply.user.id for reply in replies))[:5],
                "latest_reply": replies[-1].ts,
            }
        return body


def _with_emoji_names(text):
    """Slack stores emoji as :names:, and keeps their code points in the rich text. These names are Unicode's."""

    def name(emoji):
        return unicodedata.name(emoji).lower().replace(" ", "_")

    if not text:
        return {"text": ""}
    elements = []
    for index, piece in enumerate(re.split(f"({EMOJI.pattern})", text)):
        if index % 2:
            elements.append({"type": "emoji", "name": name(piece), "unicode": f"{ord(piece):x}"})
        elif piece:
            elements.append({"type": "text", "text": piece})
    return {
        "text": EMOJI.sub(lambda match: f":{name(match[0])}:", text),
        "blocks": [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}],
    }
