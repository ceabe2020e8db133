"""Reading an emulator's posts as a person would."""

from core.gateway.waitlist import QUEUED
from core.messages import REPEAT_MARK


def is_card(post):
    endings = ("✅ Done in", "❓ Paused", "⚠️ Failed after", "⚠️ Goal not met after", "⏹️ Stopped after")
    return post.text.startswith(("⏳ Working", *endings))


def answers(emulator, chat):
    return [post for post in emulator.posts_in(chat) if not (is_card(post) or post.streaming or post.text == QUEUED)]


def assert_once(posts):
    """It arrived, and every copy after the first says that it may be a repeat."""
    assert posts
    assert all(REPEAT_MARK in post.text for post in posts[1:]), posts
