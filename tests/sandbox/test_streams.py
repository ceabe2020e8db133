"""The contract for reaching into a sandbox, on every back end."""

import asyncio
import random

import pytest

from sandbox.supervisor.streams import WINDOW_BYTES
from tests.sandbox.test_commands import python

pytestmark = pytest.mark.asyncio(loop_scope="module")

ECHO = """
import shutil, socketserver
class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        while data := self.rfile.read1(): self.wfile.write(data)
server = socketserver.ThreadingTCPServer(("127.0.0.1", 7007), Echo)
print("listening")
server.serve_forever()
"""


async def test_many_connections_carry_their_bytes_whole_and_end_when_both_sides_have(shared):
    async def echoed(data):
        reader, writer = await asyncio.open_connection(sock=await session.connect(7007))
        writer.write(data)
        writer.write_eof()
        try:
            return await reader.read()
        finally:
            writer.close()

    sent = [random.Random(size).randbytes(size) for size in (0, 1, WINDOW_BYTES, WINDOW_BYTES + 1, 5 << 20)]
    async with shared.held("echo") as session:
        await (await session.program("echo", python(ECHO))).reader.readline()

        assert await asyncio.gather(*map(echoed, sent)) == sent
        with pytest.raises(ConnectionRefusedError):
            await session.connect(7008)


async def test_a_stream_that_nobody_reads_holds_up_its_writer_and_nothing_else(shared):
    async with shared.held("flood") as session:
        flood = await session.attach("head -c 1G /dev/zero; touch finished")
        flood.writer.transport.pause_reading()

        assert (await session.run("sleep 0.3; ls")).output == ""
        flood.writer.close()
        await flood.process.reply
        assert session.result(flood.process).ended_by is None


async def test_a_program_is_started_once_and_again_after_it_has_ended(shared):
    async with shared.held("programs") as session:
        first, same = await asyncio.gather(
            *(session.program("one", "echo $WORD >&2; cat", {"WORD": "bye"}) for _ in "12")
        )
        first.writer.write_eof()
        await first.process.reply

        assert first is same
        assert session.result(first.process).output == "bye\n"
        assert (await session.program("one", "cat")).process.is_running
