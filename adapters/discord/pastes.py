"""Text that was too long for one message, and so came in pieces of which only the first mentions the bot."""

import discord
from pydantic import BaseModel

from adapters.discord.ids import SECOND
from adapters.discord.notes import Notes
from core.messages import Conversation, Incoming

LONGEST = (2000, 4000)
"""Characters in a message, without and with Nitro."""
NEAR = 100
LINGER = 2.0
FOLLOWS_WITHIN = 10
"""Seconds. A piece that comes after the linger still reaches the run, at its next step."""
KEPT = 20


class Piece(BaseModel):
    """A message that was full."""

    id: int
    channel: int
    author: int
    conversation: Conversation
    message_id: str
    continues: str | None = None


class Pieces(BaseModel):
    newest: list[Piece] = []


def is_full(message: discord.Message) -> bool:
    return any(most - NEAR <= len(message.content) <= most for most in LONGEST)


class Pastes:
    """The pieces are noted, since a restart may come between two of them."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._pieces = Pieces()

    async def load(self) -> None:
        self._pieces = await self._notes.read("pastes", Pieces) or Pieces()

    async def expect_more(self, message: discord.Message, incoming: Incoming) -> None:
        piece = Piece(
            id=message.id,
            channel=message.channel.id,
            author=message.author.id,
            conversation=incoming.conversation,
            message_id=incoming.message_id,
            continues=incoming.continues,
        )
        self._pieces = Pieces(newest=[piece, *self._pieces.newest][:KEPT])
        await self._notes.write("pastes", self._pieces)

    def before(self, message: discord.Message) -> Piece | None:
        """The piece that this message goes on from."""
        for piece in self._pieces.newest:
            is_theirs = (piece.channel, piece.author) == (message.channel.id, message.author.id)
            if is_theirs and 0 < message.id - piece.id <= FOLLOWS_WITHIN * SECOND and not message.reference:
                return piece
        return None
