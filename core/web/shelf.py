"""What a thread has fetched, kept so that reading on needs no second download."""

import hashlib
import secrets
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from core.web.documents import Document
from sandbox.folders import ThreadFolders

_DOCUMENT = TypeAdapter(Document)


class Shelf:
    """It is out of the sandbox's sight, so that no command can put words into a source. Its methods block."""

    def __init__(self, folders: ThreadFolders) -> None:
        self._folders = folders

    def keep(self, asked: str, document: Document) -> None:
        self._folders.prepare()
        content = _DOCUMENT.dump_json(document)
        for address in {asked, document.reading.address}:
            path = self._path(address)
            path.parent.mkdir(exist_ok=True)
            staged = path.with_suffix(f".{secrets.token_hex(8)}")
            staged.write_bytes(content)
            staged.replace(path)

    def find(self, address: str) -> Document | None:
        try:
            return _DOCUMENT.validate_json(self._path(address).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def _path(self, address: str) -> Path:
        return self._folders.root / "fetched" / hashlib.sha256(address.encode()).hexdigest()
