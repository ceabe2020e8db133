"""Downloads the default embedding model as Hartline does, and prints its folder."""

import sys
from contextlib import redirect_stdout

from platformdirs import user_cache_path

from core.knowledge.search.local_model import DEFAULT, obtain

if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        folder = obtain(DEFAULT, user_cache_path("hartline"))
    print(folder)
