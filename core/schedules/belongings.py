"""A schedule's files: those that it was given, and the folder that lasts from one run to the next."""

import asyncio
import posixpath
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from core.adapter import GiveUp, Limits
from core.messages import Attachment
from core.schedules.draft import MOST_FILES, Refusal
from core.schedules.terms import Given
from core.wording import one_line, size
from sandbox.folders import WORKSPACE, FolderError, ThreadFolders
from storage.blobs import Blobs, TooLarge

KEPT = f"{WORKSPACE}/kept"
FILE_BYTES = 100 * 2**20
KEPT_FILES = 200
KEPT_BYTES = 50 * 2**20


def check_count(files: int) -> None:
    if files > MOST_FILES:
        raise Refusal(f"A schedule keeps up to {MOST_FILES} files, and that is {files}.")


def too_large(name: str, limit: int) -> Refusal:
    return Refusal(f"{name} is larger than the {size(limit)} that a schedule keeps.")


@dataclass(frozen=True)
class Belongings:
    """But for `download`, its methods block, and raise Refusal."""

    blobs: Blobs
    folders: ThreadFolders
    limits = Limits(upload_bytes=0, download_bytes=FILE_BYTES)

    def take(self, paths: Sequence[str]) -> tuple[Given, ...]:
        """Copies of a thread's files, as they are now."""
        paths = list(dict.fromkeys(paths))
        check_count(len(paths))
        return tuple(Given(name=posixpath.basename(path), digest=self._copy(path, FILE_BYTES)) for path in paths)

    def lay_out(self, given: Sequence[Given], kept: Sequence[Given]) -> None:
        """Doing this again undoes whatever a first attempt changed in the lasting folder."""
        name = KEPT
        try:
            for path, _ in self.folders.listing(KEPT):
                self.folders.discard(path)
            self.folders.make(KEPT)
            for file in kept:
                self.folders.write(f"{KEPT}/{(name := file.name)}", self._source(file).read_bytes())
            for file in given:
                name, source = file.name, self._source(file)
                if not source.is_file() or source.stat().st_size > FILE_BYTES:
                    raise Refusal(f"Its file “{one_line(name)}” is missing, or is larger than {size(FILE_BYTES)}.")
                self.folders.add_upload(name, source)
        except (OSError, FolderError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise Refusal(f"Its file “{one_line(name)}” could not be laid out: {reason}") from None

    def gather(self) -> tuple[Given, ...]:
        """What is in the lasting folder."""
        found = self.folders.listing(KEPT)
        if len(found) > KEPT_FILES or sum(length for _, length in found) > KEPT_BYTES:
            raise Refusal(f"It holds more than {KEPT_FILES} files or {size(KEPT_BYTES)}.")
        return tuple(
            Given(name=path.removeprefix(f"{KEPT}/"), digest=self._copy(path, KEPT_BYTES)) for path, _ in found
        )

    def attachments(self, given: Sequence[Given]) -> list[Attachment]:
        return [Attachment(file.name, str(self._source(file))) for file in given]

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        try:
            with Path(attachment.ref).open("rb") as file:  # noqa: ASYNC230
                while chunk := await asyncio.to_thread(file.read, 2**20):
                    yield chunk
        except OSError as error:
            raise GiveUp(f"it cannot be read ({error.strerror})") from error

    def _source(self, file: Given) -> Path:
        return Path(file.path) if file.path else self.blobs.path(file.digest)

    def _copy(self, path: str, limit: int) -> str:
        try:
            with self.folders.open(path) as file:
                return self.blobs.put(file, limit).digest
        except TooLarge:
            raise too_large(one_line(path), limit) from None
        except FolderError as error:
            raise Refusal(str(error)) from None
