"""A backup's settings files, as they are to be in their new place."""

import io
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values

from bots import documents, splicing
from bots.home import TOKEN_FILE
from bots.sources import CONFIG, Sources

LEFT_BEHIND = ("HARTLINE_HOME", "HARTLINE_DATABASE_URL", "HARTLINE_REDIS_URL")
"""These would lead back to the installation that the backup was taken from."""
BESIDE, DISPLACED = ".from-backup", ".before-restore"


def resettled(saved: Mapping[str, str], here: Sources) -> dict[Path, str]:
    """The files to write. What the operator has already set in the new data folder stays in force."""
    texts = {}
    for name, text in saved.items():
        path = here.home / name
        own = here.texts[path] if path in here.texts else documents.read(path)
        if name == ".env":
            for variable in (*LEFT_BEHIND, *dotenv_values(stream=io.StringIO(own), interpolate=False)):
                text = splicing.with_variable(text, variable, None)
            text += "\n" * bool(own and text and not text.endswith("\n")) + own
        elif name == CONFIG:
            data = here.parse_config(text).data
            kept = {key: value for key, value in data.items() if f"HARTLINE_{key}".upper() not in LEFT_BEHIND}
            text = text if kept == data else splicing.with_data(text, kept, here.parse_config)
        elif name == TOKEN_FILE and own and own != text:
            # A first start made this one, and the team's programs have the other.
            texts[path.with_name(name + DISPLACED)] = own
        is_taken = path.is_fifo() or (own and own != text and name not in (".env", TOKEN_FILE))
        if text != own:
            texts[path.with_name(name + BESIDE) if is_taken else path] = text
    return texts
