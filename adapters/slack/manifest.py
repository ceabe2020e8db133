"""The app that Hartline needs, as Slack describes apps."""

import json
from importlib.resources import files
from urllib.parse import quote

import yaml

MANIFEST = yaml.safe_load(files("adapters.slack").joinpath("manifest.yaml").read_text("utf-8"))
SCOPES: frozenset[str] = frozenset(MANIFEST["oauth_config"]["scopes"]["bot"])


def creation_link() -> str:
    """It opens Slack's form for a new app, filled in."""
    return (
        f"https://api.slack.com/apps?new_app=1&manifest_json={quote(json.dumps(MANIFEST, separators=(',', ':')), '')}"
    )
