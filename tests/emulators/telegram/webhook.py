"""The webhook: one update at a time, again and again until it is answered with success."""

import asyncio
import json
import re
import time

from tests.emulators.telegram.wire import malformed, refused

LONGEST_WAIT = 1.0


class Webhook:
    def __init__(self, telegram):
        self._telegram = telegram
        self.url = self.secret = ""
        self.answer_seconds = 3
        """Telegram itself waits about a minute."""
        self._error = {}
        self._has_courier = False

    def set(self, url="", max_connections=40, allowed_updates=None, drop_pending_updates=False, secret_token=""):
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", secret_token):
            raise malformed("secret token contains unallowed characters")
        # A self-hosted server takes plain HTTP.
        if url and not url.startswith("http://127.0.0.1:"):
            raise refused("bad webhook: Failed to resolve host: Name or service not known")
        updates = self._telegram.updates
        self.url, self.secret, self._error, updates.poll = url, secret_token, {}, None
        if allowed_updates is not None:
            updates.allowed = allowed_updates
        if drop_pending_updates:
            updates.pending = []
        if url and not self._has_courier:
            self._has_courier = True
            self._telegram.spawn(self._deliver())
        return True

    def info(self):
        waiting = len(self._telegram.updates.pending)
        return {"url": self.url, "has_custom_certificate": False, "pending_update_count": waiting} | self._error

    async def _deliver(self):
        updates, wait = self._telegram.updates, 0.05
        while True:
            update = await updates.oldest(lambda: self.url)
            headers = {"Content-Type": "application/json", "X-Telegram-Bot-Api-Secret-Token": self.secret}
            if await self._telegram.call_webhook(self.url, json.dumps(update), headers, self.answer_seconds):
                updates.confirm(update)
                wait = 0.05
            else:
                message = f"Wrong response from the webhook: {self._telegram.answers[-1]}"
                self._error = {"last_error_date": int(time.time()), "last_error_message": message}
                await asyncio.sleep(wait := min(2 * wait, LONGEST_WAIT))
