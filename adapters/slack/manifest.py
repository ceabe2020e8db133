"""The app that Hartline needs, as Slack describes apps."""

import json
from copy import deepcopy
from importlib.resources import files
from urllib.parse import quote

import yaml

MANIFEST = yaml.safe_load(files("adapters.slack").joinpath("manifest.yaml").read_text("utf-8"))
SCOPES: frozenset[str] = frozenset(MANIFEST["oauth_config"]["scopes"]["bot"])


def creation_link(request_url: str | None = None) -> str:
    """It opens Slack's form for a new app, filled in: for Socket Mode, or for delivery to that address."""
    manifest = deepcopy(MANIFEST)
    if request_url:
        settings = manifest["settings"]
        settings["socket_mode_enabled"] = False
        settings["event_subscriptions"]["request_url"] = settings["interactivity"]["request_url"] = request_url
        for command in manifest["features"]["slash_commands"]:
            command["url"] = request_url
    text = json.dumps(manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, '')}"
