"""People who write to the bot. The seed decides what each of them does."""

import asyncio
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.chaos.history import Note, Thread, words_of
from tests.platforms import PLATFORMS

MIX = {
    "text": 62,
    "long": 4,
    "file": 7,
    "effect": 8,
    "shell": 3,
    "team": 2,
    "approval": 5,
    "hold": 4,
    "timer": 2,
    "button": 3,
}
ONCE = ("approval", "hold", "timer", "button")
"""These come at most once in a thread, and only after all before them is answered."""
SCHEDULES = ("timer", "button")
MOST_NOTES = 9
TIMER_SECONDS = 20
CLICK_AGAIN_SECONDS = 30


class Traffic:
    def __init__(self, history, plan):
        self._history, self._plan = history, plan
        self._stories = set()

    async def greet(self):
        """Direct conversations, whose first message Discord would not keep for a bot that is down."""
        for platform in PLATFORMS:
            self._begin(platform, is_direct=True)
        await self._until(lambda: all(self._showing(each, "Answer") for each in self._history.threads))

    async def flow(self, is_wanted):
        """Begin threads until cancelled."""
        for number in count():
            await self._until(lambda: is_wanted() and len(self._stories) < self._plan.at_once)
            self._begin(PLATFORMS[number % len(PLATFORMS)])
            await asyncio.sleep(self._plan.thread_every)

    async def end(self):
        await self._until(lambda: not self._stories)

    async def cancel(self):
        for story in self._stories:
            story.cancel()
        await asyncio.gather(*self._stories, return_exceptions=True)

    def _begin(self, platform, is_direct=False):
        self._history.threads.append(thread := Thread(len(self._history.threads), platform))
        self._stories.add(story := asyncio.create_task(self._story(thread, is_direct)))
        story.add_done_callback(self._forget)

    def _forget(self, story):
        self._stories.discard(story)
        if not story.cancelled() and story.exception():
            self._history.complaints.append(("rig", repr(story.exception())))

    async def _story(self, thread, is_direct):
        dice, mix = random.Random(f"{self._plan.seed} thread {thread.number}"), dict(self._plan.mix)
        for index in range(dice.randint(2, MOST_NOTES)):
            offered = {kind: share for kind, share in mix.items() if kind not in SCHEDULES or (index and not is_direct)}
            [kind] = ["text"] if is_direct and not index else dice.choices([*offered], [*offered.values()])
            if kind in ONCE:
                del mix[kind]
            if kind in ONCE or dice.random() < 0.6:
                await self._until(lambda: self._is_answered(thread, thread.notes))
            await asyncio.sleep(dice.uniform(0, 1.5) * bool(index))
            note = Note(f"note{thread.number}x{index}", kind, self._history.now)
            thread.notes.append(self._history.notes.setdefault(note.word, note))
            self._history.counts[f"sent: {kind}"] += 1
            if kind in SCHEDULES:
                return await self._schedule(thread, note)
            if kind == "file":
                note.content = dice.randbytes(dice.choice([100, 5000, 200_000]))
            files = {f"{note.word}.bin": note.content} if note.content else None
            await self._write(thread, f"{note.word} {kind}", files, is_direct)
            if kind == "hold":
                await self._stop(thread, note)
            elif kind == "approval":
                await self._decide(thread, note, dice)
        return await self._until(lambda: self._is_answered(thread, thread.notes))

    async def _write(self, thread, words, files=None, is_direct=False):
        platform = self._history.platforms[thread.platform]
        self._history.counts["messages"] += 1
        if thread.chat:
            await platform.follow_up(thread.chat, words, files=files)
        else:
            thread.chat = await (platform.direct if is_direct else platform.mention)(words, files=files)

    async def _stop(self, thread, note):
        await self._until(lambda: note.is_asked)
        await self._write(thread, "!stop")
        await self._until(lambda: self._showing(thread, "Stopped."))
        note.is_stopped = True

    async def _decide(self, thread, note, dice):
        note.choice, is_twice = dice.choice(["Approve", "Approve", "Deny"]), dice.random() < 0.3
        card = await self._until(lambda: self._showing(thread, "🔐", note.word))
        if is_twice:
            await self._click(thread, note, card)
        await self._insist(thread, note, card, lambda: self._is_answered(thread, [note]))

    async def _schedule(self, thread, note):
        soon = datetime.now(UTC) + timedelta(seconds=TIMER_SECONDS)
        timing = f"at={soon:%Y-%m-%dT%H:%M:%S} timezone=UTC" if note.kind == "timer" else "every=1d"
        await self._write(thread, f"!schedule add {timing} {note.word} report")
        card = await self._until(lambda: self._showing(thread, ("Scheduled.", "That time has passed", "Schedule ")))
        if note.kind == "button":
            note.choice = "Run now"
            update = await self._insist(thread, note, card, lambda: self._history.headlines(thread, note))
            if update and self._plan.weather:
                await asyncio.sleep(3)
                self._history.fault("click delivered again", thread.platform, thread.chat.channel)
                self._history.platforms[thread.platform].updates.unconfirm(update)
        elif note.word in card.text:
            await self._until(lambda: self._history.headlines(thread, note))

    async def _insist(self, thread, note, post, has_worked):
        """Slack and Discord tell the person that a click has failed. Telegram keeps it for the bot."""
        update = await self._click(thread, note, post)
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(None if update else CLICK_AGAIN_SECONDS):
                    await self._until(has_worked)
                    return update
            await self._click(thread, note, post)

    async def _click(self, thread, note, post):
        """Returns Telegram's update."""
        platform = self._history.platforms[thread.platform]
        await self._until(lambda: platform.connections)
        note.clicks.append(self._history.now)
        self._history.counts["clicks"] += 1
        if thread.platform == "telegram":
            platform.press(post, note.choice)
            return platform.updates.newest
        with suppress(AssertionError, TimeoutError):
            await platform.click(post, note.choice)
        return None

    def _showing(self, thread, start, words=""):
        posts = self._history.posts(thread)
        return next((post for post in posts if post.text.startswith(start) and words in post.text), None)

    def _is_answered(self, thread, notes):
        texts = [words_of(post) for post in self._history.posts(thread) if not post.streaming]
        return all(note.kind == "hold" or any(f"Got {note.word}" in text for text in texts) for note in notes)

    async def _until(self, condition):
        """With no limit: the trial ends when nothing moves any more."""
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.25)
        return value
