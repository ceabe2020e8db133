"""A program that runs a command, and ends its whole process group when the command or Hartline ends.

Closing a server's input is not enough: many ignore that, and `npx` and `uvx` have children. It is started as the leader
of a new group, with Hartline's process id, a mode, and then the command. The command's input and output do not pass
through it. How the command has ended is written to its standard error.
"""

import os
import signal
import subprocess
import sys
import threading

GRACE_SECONDS = 2
APART, MERGED = "apart", "merged"
"""Whether the command's errors go where ours do, or with its output."""
SUCCESS = "(exit status 0)"


def main(hartline: int, mode: str, command: list[str]) -> None:
    try:
        child = subprocess.Popen(command, stderr=subprocess.STDOUT if mode == MERGED else None)
    except OSError as error:
        sys.exit(
            f"The command {command[0]!r} cannot be run: {error.strerror}. Give a program apart from its arguments."
        )
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Or Hartline would not see the command's ends of the pipes close.
    os.close(0)
    os.close(1)
    waiting = threading.Thread(target=child.wait)
    waiting.start()
    try:
        while waiting.is_alive() and os.getppid() == hartline:
            waiting.join(0.5)
        if (status := child.returncode) or (status == 0 and mode == MERGED):
            print(f"(exit status {status})" if status >= 0 else f"(ended by signal {-status})", file=sys.stderr)
        os.killpg(os.getpid(), signal.SIGTERM)
        waiting.join(GRACE_SECONDS)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
