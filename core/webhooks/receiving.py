"""Giving each event its thread: a new one with a goal, that of its subject, or in a storm, the one that they share.

An event's post and its inbox row are committed together, and need neither the platform nor a model.
"""

import hashlib
import secrets
from dataclasses import dataclass, replace
from typing import Literal

from core.gateway import headlines
from core.gateway.said import Said
from core.policy.access import WEBHOOK
from core.webhooks import telling
from core.webhooks.events import Event
from core.webhooks.settings import Webhook
from storage.alerts import Alert, AlertThread
from storage.database import Work
from storage.records import Address, InboxState

WINDOW_SECONDS = 600
"""Threads and posts are counted over this long. A storm ends after as long without a new subject."""
MOST_POSTS = 5
"""In one thread and one window. After that, one message is edited."""
RETRY_SECONDS = 60
"""The same payload again within this time is the sender's retry, or its twin's copy."""
OPEN_SECONDS = {"resolved": 3600, "firing": 7 * 86_400, "news": 7 * 86_400}
"""For how long after its last event a subject keeps its thread."""
GATHER_SECONDS = 30.0
"""A storm's goal waits for this long, so that it sees more than the first of it."""
ACCOUNT = "(webhook)"

Fate = Literal["opened", "followed", "grouped", "repeated", "ignored"]


@dataclass(frozen=True)
class Arrival:
    """One event, in one transaction."""

    work: Work
    name: str
    webhook: Webhook
    event: Event
    delivery: str
    """The sender's id for the request, if it gives one."""

    @property
    def _channel(self) -> Address:
        platform, _, channel = self.webhook.channel.partition(":")
        return Address(platform, ACCOUNT, channel, "")

    async def take(self) -> Fate:
        work, event, digest = self.work, self.event, _digest(self.event.data)
        subject = _digest(self.webhook.channel, event.subject or digest)
        key = _digest(self.name, subject, self.delivery or secrets.token_hex(16))
        await work.alerts.lock(self.name)
        known = await work.alerts.find(self.name, subject)
        if self.delivery and await work.inbox.family(self._channel.platform, ACCOUNT, key):
            return "repeated"
        if not self.delivery and known and known.digest == digest and work.now - known.updated_at < RETRY_SECONDS:
            return "repeated"
        is_open = known and event.subject and work.now - known.updated_at < OPEN_SECONDS[known.state]
        thread = await work.alerts.thread(known.headline_id) if known and is_open else None
        fate: Fate = "followed"
        if not (known and thread) or (thread.has_failed and not thread.is_storm):
            if not event.opens:
                return "ignored"
            known, (thread, fate) = None, await self._new_home()
        elif event.state == known.state == "resolved" and not event.opens:
            return "ignored"
        events = known.events + 1 if known else 1
        alert = Alert(subject, thread.headline_id, telling.title(event), event.state, digest, events, work.now)
        await work.alerts.keep(self.name, alert)
        await self._store(thread, key)
        if thread.is_storm or fate == "followed":
            await self._post(thread, known)
        return fate

    async def _new_home(self) -> tuple[AlertThread, Fate]:
        work, since = self.work, self.work.now - WINDOW_SECONDS
        is_storm = await work.alerts.opened_since(self.name, since) >= self.webhook.max_threads
        if is_storm and (storm := await work.alerts.storm(self.name, since)):
            await work.alerts.prolong(storm)
            return storm, "grouped"
        words = telling.storm(self.name) if is_storm else telling.post(self.event)
        title = f"Storm from {self.name}" if is_storm else telling.title(self.event)
        _, headline_id = await headlines.begin(work, self._channel, words, title)
        return await work.alerts.open(self.name, headline_id, is_storm=is_storm), "grouped" if is_storm else "opened"

    async def _store(self, thread: AlertThread, key: str) -> None:
        """The first is the request. The agent reads the others when it next works in the thread."""
        work, principal = self.work, f"{WEBHOOK}:{self.name}"
        request = (
            telling.request(self.name, self.webhook, self.event, in_storm=thread.is_storm) if thread.is_new else None
        )
        state: InboxState = "held" if request else "overheard"
        said: Said = request or telling.overheard(self.name, self.event)
        await work.inbox.add(
            self._channel,
            key,
            thread.conversation_id,
            state=state,
            principal=principal,
            message_id=thread.message_id,
            payload=said.payload,
            sent_at=work.now,
            linger=GATHER_SECONDS * bool(request and thread.is_storm),
            from_bot=True,
            people=[(principal,)] * bool(request),
        )
        if request:
            await work.audit.add(principal, "asked", f"webhook {self.name}", self._channel.place)

    async def _post(self, thread: AlertThread, before: Alert | None) -> None:
        """However much comes, a thread gets only a few posts, and its last one tells how things stand."""
        work, words = self.work, ""
        if work.now - thread.counted_since > WINDOW_SECONDS:
            thread = replace(thread, counted_since=work.now, posts=0, tally_id=None)
        was_firing = before is not None and before.state == "firing"
        if not thread.is_storm and thread.posts < MOST_POSTS:
            words = telling.post(self.event, was_firing=was_firing)
        else:
            tallies = await work.alerts.tallies(thread.headline_id)
            payload = {"markdown": telling.tally(tallies), "buttons": []}
            if not (thread.tally_id and await work.outbox.revise_panel(thread.tally_id, payload)):
                tally_id = await work.outbox.add_one(thread.conversation_id, "panel", payload, thread.message_id)
                thread = replace(thread, tally_id=tally_id)
            # An edit notifies nobody.
            if was_firing and thread.posts < MOST_POSTS and not any(each.firing for each in tallies):
                words = telling.calm(tallies)
        if words:
            await work.outbox.add(thread.conversation_id, [("text", {"markdown": words})], thread.message_id)
            thread = replace(thread, posts=thread.posts + 1, tally_id=None)
        await work.alerts.note(thread)


def _digest(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:32]
