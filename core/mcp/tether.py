"""A program that runs a stdio server, and ends its whole process group when the server or Hartline ends.

Closing a server's input is not enough: many ignore that, and `npx` and `uvx` have children. It is started as the leader
of a new group, with Hartline's process id and then the command. The server's input and output do not pass through it.
"""

import os
import signal
import subprocess
import sys
import threading

GRACE_SECONDS = 2


def main(hartline: int, command: list[str]) -> None:
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"The command {command[0]!r} cannot be run: {error.strerror}. Give a program, with the rest in args.")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Or Hartline would not see the server's ends of the pipes close.
    os.close(0)
    os.close(1)
    waiting = threading.Thread(target=server.wait)
    waiting.start()
    try:
        while waiting.is_alive() and os.getppid() == hartline:
            waiting.join(0.5)
        if status := server.returncode:
            print(f"(exit status {status})" if status > 0 else f"(ended by signal {-status})", file=sys.stderr)
        os.killpg(os.getpid(), signal.SIGTERM)
        waiting.join(GRACE_SECONDS)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
