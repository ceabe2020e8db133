"""What differs between two configurations, and which of that must wait for a restart."""

from collections.abc import Mapping

from bots.extensions import SERVERS, SKILLS
from bots.platforms import PLATFORMS
from bots.settings import Configuration
from bots.sources import SECTIONS, Sources
from core.models.settings import ModelSettings
from core.policy.access import allow_setting, guests_setting

FIXED = (
    *("database_url", "redis_url", "host", "port", "starter_model"),
    *("sandbox", "sandbox_cgroups", "sandbox_image", "sandbox_base_image"),
)


def hold_back(new: Configuration, old: Configuration, started: Configuration) -> list[str]:
    """Put back what cannot change in a running process. Returns a warning for each such edit."""
    fields = [name for name in FIXED if getattr(new.settings, name) != getattr(started.settings, name)]
    waiting = [f"HARTLINE_{name.upper()}" for name in fields]
    if new.sources.named_home != started.home:
        waiting.append("HARTLINE_HOME")
    waiting += _platform_edits(new.sources, started.sources)
    warnings = [f"{new.sources.place(name)} has changed, which takes effect only after a restart." for name in waiting]
    if old.settings.default_model and not new.settings.default_model:
        fields += ModelSettings.model_fields
        warnings.append("No model is set any more. The last one stays in use until a restart.")
    new.settings = new.settings.model_copy(update={name: getattr(old.settings, name) for name in fields})
    return warnings


def _platform_edits(new: Sources, old: Sources) -> list[str]:
    names = [f"{each.name}_{name}".upper() for each in PLATFORMS for name in each.settings_class.model_fields]
    return [name for name in names if new.get(name) != old.get(name)]


def changed_names(new: Configuration, old: Configuration) -> list[str]:
    names = []
    for name in _differing(dict(new.settings), dict(old.settings)):
        if name in SECTIONS:
            names += [f"{name}.{each}" for each in _differing(getattr(new.settings, name), getattr(old.settings, name))]
        else:
            names.append(name)
    # The first of `models` is the default, so their order counts.
    if "model" not in names and new.settings.default_model != old.settings.default_model:
        names.append("model")
    if new.settings.approvals == old.settings.approvals and [*new.settings.approvals] != [*old.settings.approvals]:
        names.append("the order of approvals")
    names += map(allow_setting, _differing(new.allowed, old.allowed))
    names += map(guests_setting, _differing(new.guests, old.guests))
    names += [f"{SERVERS}.{name}" for name in _differing(new.extensions.servers, old.extensions.servers)]
    names += [f"{SKILLS}.{name}" for name in sorted(new.extensions.disabled_skills ^ old.extensions.disabled_skills)]
    return names + _differing(new.exported, old.exported)


def _differing(new: Mapping[str, object], old: Mapping[str, object]) -> list[str]:
    return [name for name in {**new, **old} if new.get(name) != old.get(name)]
