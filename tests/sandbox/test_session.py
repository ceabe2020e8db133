"""A supervisor that a command has taken over can cost its own sandbox, and no more."""

import asyncio
import json

import pytest

from sandbox.results import SandboxError
from sandbox.session import Session
from sandbox.settings import SandboxSettings


class Repeating:
    """A connection that answers with the same bytes for ever."""

    def __init__(self, data):
        self.data = data
        self.received = 0
        self.closed = False

    def send(self, data):
        pass

    async def receive(self):
        await asyncio.sleep(0)
        self.received += len(self.data)
        return self.data

    async def close(self):
        self.closed = True
        return ""


def result(**changes):
    return json.dumps({"kind": "result", "id": 0, "exit_code": 0, "output": "", **changes}).encode() + b"\n"


FORGERIES = {
    "endless": b"x" * 65536,
    "not json": b"\xff\n",
    "nested": b"[" * 50_000 + b"\n",
    "unknown kind": result(kind="mount"),
    "wrong kind": result(kind="ok"),
    "wrong type": result(output=[]),
    "not asked for": result(id=99),
    "too long": result(output="x" * 100_000),
    "endless connections": b"".join(b'{"kind": "accepted", "id": -%d}\n' % number for number in range(1, 500)),
    "too much credit": b'{"kind": "accepted", "id": -1}\n{"kind": "credit", "id": -1, "size": 1}\n',
    "not base64": b'{"kind": "accepted", "id": -1}\n{"kind": "data", "id": -1, "data": "x"}\n',
}


@pytest.mark.parametrize("forgery", FORGERIES)
async def test_a_forged_frame_ends_the_sandbox(forgery):
    connection = Repeating(FORGERIES[forgery])

    with pytest.raises(SandboxError):
        await Session(connection, SandboxSettings()).run("true")

    assert connection.closed
    assert connection.received < 500_000
