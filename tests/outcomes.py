"""Reading an emulator's posts as a person would."""

from core.gateway.waitlist import QUEUED
from core.messages import REPEAT_MARK
from tests.emulators.base import until


def is_card(post):
    endings = ("✅ Done in", "❓ Paused", "⚠️ Failed after", "⚠️ Goal not met after", "⏹️ Stopped after")
    return post.text.startswith(("⏳ Working", *endings))


def answers(emulator, chat):
    return [post for post in emulator.posts_in(chat) if not (is_card(post) or post.streaming or post.text == QUEUED)]


async def shown(emulator, words):
    """Wait for a post with those words, in any chat."""
    found = lambda: [post for post in emulator.posts if words in post.text]  # noqa: E731
    return (await until(found, 120, lambda: f"{words!r} in {emulator.posts}"))[0]


def assert_once(posts):
    """It arrived, and every copy after the first says that it may be a repeat."""
    assert posts
    assert all(REPEAT_MARK in post.text for post in posts[1:]), posts
