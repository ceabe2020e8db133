"""Signed texts for links. They are stored nowhere, so any process can check any of them."""

import base64
import hmac
import secrets

from storage.database import Work

SEALED = r"[\w-]+\.[0-9a-f]{32}"
_KEY = "link key"


async def seal(work: Work, content: bytes, use: str) -> str:
    """This may write."""
    key = await work.notes.get("", _KEY) or await work.notes.set_once("", _KEY, secrets.token_hex(32))
    body = base64.urlsafe_b64encode(content).decode().rstrip("=")
    return f"{body}.{_signature(key, use, body)}"


async def unseal(work: Work, text: str, use: str) -> bytes | None:
    """None unless we sealed it for that use."""
    body, _, signature = text.partition(".")
    if not (text.isascii() and (key := await work.notes.get("", _KEY))):
        return None
    return base64.urlsafe_b64decode(body + "==") if hmac.compare_digest(signature, _signature(key, use, body)) else None


def _signature(key: str, use: str, body: str) -> str:
    return hmac.digest(key.encode(), f"{use} {body}".encode(), "sha256")[:16].hex()
