"""How the supervisor gets its connection in a pod.

What a container's first process writes goes to the node's log, and from there to the cluster's. An `exec` is not
logged, but cannot be process 1. So the first process waits, and an `exec` hands its three streams over to it.
"""

from sandbox.backend import PYTHON, PYTHON_ARGUMENTS

PATIENCE_SECONDS = 120
"""A pod whose owner has died before connecting ends by itself."""

_RECEIVE = f"""
import os, socket, sys
with socket.socket(socket.AF_UNIX) as door:
    door.bind("\\0handover")
    door.listen()
    door.settimeout({PATIENCE_SECONDS})
    with door.accept()[0] as giver:
        for number, stream in enumerate(socket.recv_fds(giver, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
os.execv(sys.argv[1], sys.argv[1:])
"""

# A runtime may close the streams when this exits, so it stays, where a command's `pkill python` does not end it.
_GIVE = """
import ctypes, os, signal, socket, time
prctl = ctypes.CDLL(None).prctl
prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
prctl(15, b"connection", 0, 0, 0)  # PR_SET_NAME
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
with socket.socket(socket.AF_UNIX) as door:
    while door.connect_ex("\\0handover"):
        time.sleep(0.01)
    socket.send_fds(door, [b"."], [0, 1, 2])
os.closerange(0, 3)
signal.pause()
"""

RECEIVER = [PYTHON, "-I", "-S", "-c", _RECEIVE, PYTHON, *PYTHON_ARGUMENTS]
GIVER = [PYTHON, "-I", "-S", "-c", _GIVE]
