"""One thread's sandbox, as a run or a person may use it."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sandbox.folders import NOTES
from sandbox.grant import Grant
from sandbox.pool import Sandboxes
from sandbox.results import CommandResult, News, SandboxError
from sandbox.session import Job, Session

MOST_JOBS = 16
_LASTING = "trap '[ $? = 0 ] && for job in $(jobs -p); do wait $job; done' EXIT; "
"""A job that ends in `&` lasts as long as what it has started. A bare `wait` would hang on `exec > >(tee log)`."""


def log_of(job: str) -> str:
    """It holds all of a job's output, and then a line on how it ended. It outlasts the sandbox."""
    return f"{NOTES}/job-{job}.txt"


@dataclass(frozen=True)
class Workstation:
    sandboxes: Sandboxes
    thread_id: str
    grant: Grant

    async def run(self, command: str, timeout: float | None = None, *, save: bool = False) -> CommandResult:
        return await self.sandboxes.run(self.thread_id, command, timeout, save=save, grant=self.grant)

    @asynccontextmanager
    async def held(self) -> AsyncIterator[Session]:
        """It is started if need be, and is not stopped as idle during the block. Raises SandboxError."""
        async with self.sandboxes.held(self.thread_id, self.grant) as session:
            yield session

    @property
    def jobs(self) -> dict[str, Job]:
        """By name, those of the sandbox that is alive."""
        session = self.sandboxes.live(self.thread_id)
        return session.jobs if session else {}

    async def start_job(self, command: str) -> str:
        """Returns its name."""
        async with self.held() as session:
            if sum(job.process.is_running for job in session.jobs.values()) >= MOST_JOBS:
                raise SandboxError(f"{MOST_JOBS} background processes are running already. Stop one first.")
            if not (folders := self.sandboxes.folders(self.thread_id)).are_jobs_wanted():
                session.kill_jobs()
            folders.note_jobs()
            name = secrets.token_hex(3)
            seconds = self.sandboxes.settings.sandbox_job_seconds
            process = session.launch(_LASTING + command, seconds, log_of(name), "job")
            session.jobs[name] = Job(command, process, self.grant.doorkeeper)
            # Frames are taken in order, so the job has begun when this is answered.
            await session.alive()
            return name

    async def wait_for(self, name: str, seconds: float) -> CommandResult | None:
        """None if the job is still running after that, or went with its sandbox."""
        if name not in self.jobs:
            return None
        async with self.held() as session:
            if not (job := session.jobs.get(name)):
                return None
            await asyncio.wait([job.process.reply], timeout=seconds)
            return session.result(job.process)

    async def stop_job(self, name: str) -> None:
        if (session := self.sandboxes.live(self.thread_id)) and name in session.jobs:
            await session.kill(session.jobs[name].process)

    def kill_own_jobs(self) -> None:
        """Those that were started under this grant."""
        if session := self.sandboxes.live(self.thread_id):
            session.kill_jobs(lambda job: job.owner is self.grant.doorkeeper)

    async def exchange(self, command: str, data: bytes, most: int, seconds: float) -> bytes:
        """Give a program of ours its input, and return up to `most` bytes of its output. Raises SandboxError."""
        async with self.held() as session:
            program = await session.attach(command)
            try:
                async with asyncio.timeout(seconds):
                    with suppress(OSError):
                        program.writer.write(data)
                        program.writer.write_eof()
                    try:
                        return await program.reader.readexactly(most)
                    except asyncio.IncompleteReadError as short:
                        output = short.partial
                    except OSError:
                        output = b""
                    await asyncio.wait([program.process.reply])
            except TimeoutError:
                raise SandboxError(f"That took longer than {seconds:g} s, and was stopped. Ask for less.") from None
            finally:
                program.writer.close()
                if program.process.is_running:
                    await session.kill(program.process)
            if not (result := session.result(program.process)):
                raise SandboxError("The sandbox stopped meanwhile. Try again.")
            if result.exit_code or result.ended_by:
                raise SandboxError(result.describe() if result.ended_by else result.output.strip()[-1000:])
            return output

    def take_news(self) -> list[News]:
        session = self.sandboxes.live(self.thread_id)
        return session.take_news() if session else []
