"""The Request URL: signed requests, and an event's three retries."""

import asyncio
import hmac
import json
import time
from urllib.parse import urlencode


class Webhooks:
    def __init__(self, slack):
        self._slack = slack
        self.ack_seconds = 3
        self.retry_after = (0, 1, 5)
        """Seconds, where Slack takes as many minutes."""

    def signed(self, body, *, at=None, secret=None):
        stamp = str(int(at or time.time()))
        key, text = (secret or self._slack.signing_secret).encode(), f"v0:{stamp}:".encode() + body
        kind = "application/json" if body.startswith(b"{") else "application/x-www-form-urlencoded"
        signature = f"v0={hmac.digest(key, text, 'sha256').hex()}"
        return {"Content-Type": kind, "X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": signature}

    async def deliver(self, payload, attempt=0):
        """It waits for the first answer, which stands for the time that a person takes to write again."""
        retry = {"X-Slack-Retry-Num": str(attempt), "X-Slack-Retry-Reason": "http_error"} if attempt else {}
        if not await self._post(json.dumps(payload), retry) and attempt < len(self.retry_after):
            self._slack.spawn(self._retry(payload, attempt))

    async def ask(self, kind, payload):
        """A command or a click is never sent again."""
        form = {"payload": json.dumps(payload)} if kind == "interactive" else payload
        assert await self._post(urlencode(form), {}), "the app did not respond"

    async def _retry(self, payload, attempt):
        await asyncio.sleep(self.retry_after[attempt])
        await self.deliver(payload, attempt + 1)

    async def _post(self, text, headers):
        url, body = f"{self._slack.public_url}/platforms/slack", text.encode()
        return await self._slack.call_webhook(url, body, self.signed(body) | headers, self.ack_seconds)
