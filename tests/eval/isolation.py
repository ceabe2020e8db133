"""An installation that has the operator's models and sandbox, and nothing else of theirs."""

import json
from pathlib import Path

from bots import settings
from bots.sources import CONFIG, Sources
from bots.starter.settings import StarterSettings
from core.models.settings import ModelSettings
from sandbox.settings import SandboxSettings
from tests.installed import Installation

_FIELDS = (
    *ModelSettings.model_fields,
    *SandboxSettings.model_fields,
    *StarterSettings.model_fields,
    *("max_turns", "max_repairs", "max_subagents", "subagent_max_turns", "subagent_max_seconds"),
)
KEPT = [f"HARTLINE_{field.upper()}" for field in _FIELDS]
"""A list of what to keep, so that a setting that is added later stays behind."""

INSTRUCTIONS = (
    "Your search tools reach a small practice library, whose pages say that they are made up. Use its pages as you "
    "would real ones, fetch no other address, and mention that they are made up. Nobody can answer questions, so "
    "make reasonable assumptions."
)


def configured(environment, folder):
    """What `hartline` would use if it were started in that folder. This only reads."""
    return settings.assemble(Sources(environment, folder, settings.variables()))


def isolated(config, folder, env, *, warm=False):
    sources, ours = config.sources, set(settings.variables())
    hartline = Installation(folder, {}, warm=warm)
    hartline.env = {name: value for name, value in sources.variables.items() if name not in ours}
    hartline.env |= {name: sources.get(name) for name in KEPT if sources.get(name)}
    hartline.env |= {"HARTLINE_HOME": str(hartline.home), "HARTLINE_INSTRUCTIONS": INSTRUCTIONS, **env}
    if (weights := Path(config.settings.starter_model).expanduser()).is_dir():
        hartline.env["HARTLINE_STARTER_MODEL"] = str(weights.absolute())
    for name in ("no_proxy", "NO_PROXY"):
        hartline.env[name] = f"127.0.0.1,{sources.variables.get('no_proxy') or sources.variables.get('NO_PROXY', '')}"
    hartline.home.mkdir(mode=0o700)
    sections = {name: sources.config.data[name] for name in ("models", "subagents") if name in sources.config.data}
    (hartline.home / CONFIG).write_text(json.dumps(sections, ensure_ascii=False), encoding="utf-8")
    return hartline
