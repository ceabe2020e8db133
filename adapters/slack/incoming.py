"""A Slack message, as the gateway wants it."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from adapters.slack.api import Api
from adapters.slack.names import Names
from adapters.slack.payloads import WRITTEN, Attached, Channel, Named, Post, SharedFile
from adapters.slack.standing import readers_of, standing_of
from adapters.slack.words import boxed, calls_anyone, mentions, readable, unlabelled_ids, without_mention, written
from core.messages import Attachment, Conversation, Incoming, Quote, Sender

PLATFORM = "slack"
SLACK_ITSELF = ("USLACKBOT", "USLACK")
"""Their notices have no bot_id."""
PIECE_CHARACTERS = 3500
"""Slack's clients cut a paste into messages of up to 4,000 characters, at a line or a word."""
PIECE_SECONDS = 2.0
"""How soon after one piece the next is sent."""
REMEMBERED_PIECES = 200


@dataclass(frozen=True)
class Piece:
    """A message to the bot that is long enough to go on in the next."""

    place: tuple[str, str, str]
    time: float
    root: str


class Reader:
    def __init__(self, api: Api, names: Names) -> None:
        self._api, self._bot, self._names = api, api.bot, names
        self._pieces: deque[Piece] = deque(maxlen=REMEMBERED_PIECES)

    async def read(self, channel: Channel, post: Post, before: Post | None = None) -> Incoming | None:
        """None for what can never be work: the bot's own messages, Slack's notices, and top-level chatter.

        For an edit, `before` is the message as it was, which may have been work.
        """
        if not self._is_written(post):
            return None
        addressed, root = channel.is_direct or mentions(post, self._bot), post.root
        place = channel.id, post.root if post.is_reply else "", post.author
        if not addressed and (piece := self._piece_before(place, post.time)):
            addressed, root = True, piece.root
        if not (addressed or post.is_reply or (before and mentions(before, self._bot))):
            return None
        is_piece = len(post.text or "") >= PIECE_CHARACTERS
        if is_piece and addressed:
            self._pieces.append(Piece(place, post.time, root))
        return await self._incoming(channel, post, root, addressed, PIECE_SECONDS if is_piece else 0)

    async def earlier(self, conversation: Conversation, message_id: str, limit: int) -> list[Incoming]:
        if not (root := thread_of(conversation, message_id)):
            return []
        # Whether it is shared with outsiders is not known here, so only the cautious reading will do.
        channel, ts = Channel(id=conversation.channel, is_ext_shared=True), ts_of(message_id)
        posts = await self._api.posts(channel.id, root)
        posts = [post for post in posts if self._is_written(post) and not (ts and post.time >= float(ts))]
        first = [post for post in posts if not post.is_reply][:limit]
        newest = [post for post in reversed(posts) if post.is_reply][: limit - len(first)]
        found = [
            await self._incoming(channel, post, root, channel.is_direct or mentions(post, self._bot))
            for post in (*first, *reversed(newest))
        ]
        return [replace(each, readers=None) for each in found]

    def _is_written(self, post: Post) -> bool:
        return bool(post.author) and post.subtype in WRITTEN and not post.is_by(self._bot)

    def _piece_before(self, place: tuple[str, str, str], time: float) -> Piece | None:
        near = (piece for piece in self._pieces if piece.place == place and 0 < time - piece.time <= PIECE_SECONDS)
        return max(near, key=lambda piece: piece.time, default=None)

    async def _incoming(self, channel: Channel, post: Post, root: str, addressed: bool, linger: float = 0) -> Incoming:
        bot, author = self._bot, post.author
        markup = without_mention(written(post), bot)
        shares = [box for box in post.attachments or [] if box.is_message]
        app_name = post.bot_id and (post.username or (post.bot_profile and post.bot_profile.name))
        names = await self._names.of(
            [
                *([] if app_name else [author]),
                *unlabelled_ids("\n".join([markup, *map(boxed, shares)])),
                *(box.author_id for box in shares if box.author_id and not box.author_name),
            ]
        )
        person = await self._names.get(post.user) if post.user else Named()
        standing = standing_of(bot, channel, person, user_team=post.user_team, team=post.team)
        is_bot = post.bot_id is not None or author in SLACK_ITSELF
        return Incoming(
            key=key_of(channel, post.ts),
            conversation=Conversation(PLATFORM, bot.team_id, channel.id, "" if channel.is_direct else root),
            message_id=f"{post.root}/{post.ts}" if channel.is_direct and post.is_reply else post.ts,
            sender=Sender(author, app_name or names.get(author, author), is_bot, standing.is_outsider),
            text=readable(markup, names, post.blocks or []),
            sent_at=post.time,
            addressed=addressed,
            attachments=_attachments(post.files),
            places=standing.places,
            continues=post.root if channel.is_direct and post.is_reply else None,
            quotes=tuple(_quote(box, names) for box in shares),
            to_others=calls_anyone(markup),
            midway=post.is_reply and not channel.is_direct,
            linger=linger,
            readers=readers_of(channel, standing),
        )


def key_of(channel: Channel, ts: str) -> str:
    return f"{channel.id}:{ts}"


def thread_of(conversation: Conversation, reply_to: str) -> str:
    """The thread to post in, or "" for the top level.

    A DM is one conversation however it is threaded, so there the id of the message answered names its thread.
    """
    return conversation.thread or reply_to.rpartition("/")[0]


def is_person(channel: str) -> bool:
    """Slack takes a person's id in place of a channel's for a post or an upload, and for nothing else."""
    return channel.startswith(("U", "W"))


def ts_of(message_id: str) -> str:
    """Slack's own id for a person's message, or "" for a command, which is no message."""
    ts = message_id.rpartition("/")[2]
    return ts if ts[:1].isdecimal() else ""


def _attachments(files: Sequence[SharedFile] | None) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            file.name or file.id,
            file.model_dump_json(exclude_none=True),
            file.size,
            voice=file.subtype == "slack_audio",
        )
        for file in files or []
    )


def _quote(box: Attached, names: Mapping[str, str]) -> Quote:
    author = box.author_name or names.get(box.author_id or "", "")
    return Quote("forward" if box.is_share else "reply", author, readable(boxed(box), names), _attachments(box.files))
