"""A cluster accepts a network policy whether or not anything enforces it. So the trial sandbox tries to get out."""

import shlex
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from sandbox.backend import PYTHON, BackendError

_ATTEMPT = """
import socket, sys
try:
    socket.create_connection((sys.argv[1], int(sys.argv[2])), timeout=2)
except OSError:
    pass
"""


@contextmanager
def must_not_arrive(address: str) -> Iterator[str]:
    """A command that connects to a port of ours. If it has succeeded by the block's end, raises BackendError."""
    with socket.create_server(("", 0), family=socket.AF_INET6 if ":" in address else socket.AF_INET) as listener:
        listener.setblocking(False)
        yield shlex.join([PYTHON, "-I", "-S", "-c", _ATTEMPT, address, str(listener.getsockname()[1])])
        try:
            listener.accept()[0].close()
        except BlockingIOError:
            return
    raise BackendError(
        "a sandbox could connect to Hartline's pod, so this cluster does not enforce the chart's NetworkPolicy, and "
        "commands could go around the proxy. Turn on its network plugin's policies, or use Calico or Cilium."
    )
