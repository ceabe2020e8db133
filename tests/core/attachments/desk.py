"""The receiver with a real sandbox, and files that come from memory."""

from pathlib import Path

from core.adapter import Limits
from core.attachments.preparing import Preparer
from core.attachments.receiving import Receiver
from core.messages import Attachment
from sandbox.folders import UPLOADS

SAMPLES = Path(__file__).with_name("samples")


def sample(name):
    return (SAMPLES / name).read_bytes()


class Source:
    """The part of an adapter that the receiver uses. A content may be a coroutine function."""

    limits = Limits(upload_bytes=2**20, download_bytes=2**20)

    def __init__(self, contents):
        self.contents = contents

    async def download(self, attachment):
        content = self.contents[int(attachment.ref)]
        yield await content() if callable(content) else content


class Desk:
    def __init__(self, bench):
        self.bench = bench
        self.steps = []

    async def send(self, files, *, sees=True, transcriber=None, voice=False, window=32_000):
        files = list(files.items() if isinstance(files, dict) else files)
        attachments = [Attachment(name, str(index), voice=voice) for index, (name, _) in enumerate(files)]
        source = Source([content for _, content in files])
        receiver = Receiver(Preparer(sees, transcriber), window)
        return await receiver.receive(attachments, source, self.bench, self.steps.append)

    def upload(self, name):
        with self.bench.folders.open(f"{UPLOADS}/{name}") as file:
            return file.read()

    async def python(self, code):
        result = await self.bench.sandboxes.run(self.bench.thread_id, f"python - <<'END'\n{code}\nEND")
        assert result.exit_code == 0, result.output
        return result.output.strip()


def entry(received, name):
    """What the model is told of one file."""
    return received.listing.split(f"\n- {UPLOADS}/{name} (")[1].split("\n- ")[0]
