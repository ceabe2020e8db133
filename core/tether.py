"""A program that runs a command, and ends its whole process group when the command or Hartline ends.

Closing a server's input is not enough: many ignore that, and `npx` and `uvx` have children. It is started as the leader
of a new group, with Hartline's process id, the most bytes of a line, and then the command. The output passes through
it, since the MCP SDK would read a line of any length. How the command has ended is written to its standard error.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

GRACE_SECONDS = 2
LAST_WORDS_SECONDS = 0.5
RUNBOOK = 0
"""In place of a most. The command then writes its output and its errors straight to Hartline."""
SUCCESS = "(exit status 0)"


def pass_on(output: int, most: int) -> None:
    length = 0
    with suppress(BrokenPipeError), open(1, "wb") as onward:
        while data := os.read(output, 2**16):
            if (length := length + len(data.partition(b"\n")[0])) > most:
                print("(it was ended, since its answer is larger than the limit)", file=sys.stderr, flush=True)
                os.killpg(os.getpid(), signal.SIGKILL)
            if b"\n" in data:
                length = len(data.rpartition(b"\n")[2])
            onward.write(data)
            onward.flush()
    os.close(output)


def main(hartline: int, most: int, command: list[str]) -> None:
    ours, theirs = os.pipe()
    try:
        child = subprocess.Popen(command, stdout=theirs) if most else subprocess.Popen(command, stderr=1)
    except OSError as error:
        sys.exit(
            f"The command {command[0]!r} cannot be run: {error.strerror}. Give a program apart from its arguments."
        )
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Or Hartline would not see the command's ends of the pipes close.
    os.close(0)
    os.close(theirs)
    passing = threading.Thread(target=pass_on, args=(ours, most))
    passing.start()
    waiting = threading.Thread(target=child.wait)
    waiting.start()
    try:
        while waiting.is_alive() and os.getppid() == hartline:
            waiting.join(0.5)
        if (status := child.returncode) or (status == 0 and most == RUNBOOK):
            print(f"(exit status {status})" if status >= 0 else f"(ended by signal {-status})", file=sys.stderr)
        os.killpg(os.getpid(), signal.SIGTERM)
        waiting.join(GRACE_SECONDS)
        passing.join(LAST_WORDS_SECONDS)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
