"""The reader as a child process, where no sandbox limits its memory."""

import resource
from contextlib import suppress

from .serving import main

if __name__ == "__main__":
    # macOS has no such limit.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    main()
