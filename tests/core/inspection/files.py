"""Deliverables from bytes."""

import io

from sandbox.folders import OUTPUTS
from storage.records import Deliverable


def deliverables(bench, contents):
    """`contents` has text or bytes by name."""
    encoded = {name: data.encode() if isinstance(data, str) else data for name, data in contents.items()}
    return [
        Deliverable(f"{OUTPUTS}/{name}", bench.blobs.put(io.BytesIO(data), 2**26)) for name, data in encoded.items()
    ]
