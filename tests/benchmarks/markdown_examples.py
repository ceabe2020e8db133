"""Send a Markdown specification's examples to each platform's emulator, and check what a person would see.

    python -m tests.benchmarks.markdown_examples FOLDER

FOLDER holds JSON files, each a list of examples with the keys "example", "markdown" and "html", as CommonMark
publishes them. An example's HTML says what text must be visible. Each goes through the real adapter and SDK in every
form that it has: with native tables, in the platform's markup, and plain.
"""

import argparse
import asyncio
import json
import secrets
import sys
import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from unittest.mock import patch

from core.adapter import PlatformError
from core.messages import Outgoing, Text
from tests.adapters.markdown.chats import holds
from tests.emulators.discord.http import Http
from tests.platforms import PLATFORMS, RecordingInbox, new_emulator, receiving

FAULTS = ("refused", "sent as a file", "blank", "text lost", "stray markup", "table not native", "pings", "previews")


class VisibleText(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.feed(html)
        self.close()

    def handle_data(self, data):
        self.text += data

    def handle_starttag(self, tag, attrs):
        self.text += dict(attrs).get("alt") or ""


class Thread:
    """A conversation with the bot, in which the examples are its answers."""

    def __init__(self, emulator, adapter, message):
        self.emulator, self.adapter, self.message = emulator, adapter, message

    async def posts(self, parts, plain=False):
        before = len(self.emulator.posts)
        for part in parts:
            where, reply_to = self.message.conversation, self.message.message_id
            await self.adapter.send(Outgoing(secrets.token_hex(10), where, part, time.time(), reply_to, plain))
        return self.emulator.posts[before:]

    async def faults(self, example):
        parts, violations = self.adapter.render(example["markdown"]), len(self.emulator.violations)
        if not all(isinstance(part, Text) for part in parts):
            return ["sent as a file"]
        rich = any(part.rich for part in parts)
        try:
            best = await self.posts(parts)
            marked = await self.posts([replace(part, rich="") for part in parts]) if rich else best
            plain = await self.posts(parts, plain=True)
        except PlatformError:
            return ["refused"]
        forms, posts = (best, marked, plain), best + marked + plain
        *styled_texts, plain_text = texts = ["".join(post.text for post in form) for form in forms]
        wanted = VisibleText(example["html"]).text
        found = {
            "refused": len(self.emulator.violations) > violations,
            "blank": not all(forms) or not all(post.text.strip() for post in posts),
            "text lost": not all(holds(text, wanted) for text in texts),
            "stray markup": not all(holds(plain_text, text) for text in styled_texts),
            "table not native": rich and not any(post.tables for post in best),
            "pings": any(post.pings for post in posts),
            "previews": any(post.previews for post in posts),
        }
        return [fault for fault, present in found.items() if present]


@asynccontextmanager
async def thread_on(platform):
    """The emulator's rates are off: at one message a second, the examples would take half an hour."""
    inbox = RecordingInbox()
    # Discord's emulator counts each route's bucket apart from the rates that all emulators share.
    with patch.object(Http, "_count", lambda *_: None):
        async with new_emulator(platform) as emulator, receiving(emulator, inbox) as adapter:
            emulator.over_rate = lambda *_: 0
            await emulator.mention("show me")
            [message] = await inbox.received(1)
            yield Thread(emulator, adapter, message)


async def all_pass(platform, examples):
    counts, passed = Counter(), 0
    async with thread_on(platform) as thread:
        for name, example in examples:
            if found := await thread.faults(example):
                print(f"{platform}: {name} example {example['example']}: {', '.join(found)}: {example['markdown']!r}")
            counts.update(found)
            passed += not found
        posts = thread.emulator.posts
    print(
        f"{platform}: {passed} of {len(examples)} pass,",
        f"in {len(posts)} messages with {sum(len(post.tables) for post in posts)} native tables;",
        ", ".join(f"{fault} {counts[fault]}" for fault in FAULTS),
    )
    return passed == len(examples)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--platform", choices=PLATFORMS, action="append", help="by default, all of them")
    options = parser.parse_args(arguments)
    paths = sorted(options.folder.glob("*.json"))
    examples = [(path.name, each) for path in paths for each in json.loads(path.read_bytes())]
    if not examples:
        parser.error(f"{options.folder} holds no JSON file of examples")
    results = [asyncio.run(all_pass(platform, examples)) for platform in options.platform or PLATFORMS]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
