"""The sections of config.yaml, and the settings that name a model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from pydantic import BaseModel

from bots import policy_sections, system_sections, workstation_sections
from bots.documents import Document, Key, parse_json
from bots.entries import checked, nearest
from bots.extensions import SERVERS
from bots.platforms import PLATFORMS
from bots.problem import Problem
from bots.sources import EXTENSIONS, Sources
from bots.variables import Filler, secrets_in
from core.mcp.names import prefixes
from core.models.settings import NO_MODEL, NamedModel
from core.policy.settings import Rights, Rule
from core.schedules.draft import Declared
from core.settings import AgentSettings, ChannelSettings, SubagentKind
from core.wording import one_line

SUBAGENT_TOOLS = (
    *("bash", "read_file", "write_file", "str_replace", "view_image", "web_search", "web_fetch", "note_findings"),
    *("process", "ls", "glob", "grep", "search_knowledge", "knowledge_graph", "read_channel"),
    *("describe_database", "query_database", "clone_repository"),
    *("browser_open", "browser_read", "browser_click", "browser_type", "browser_download", "browser_screenshot"),
    *("present_files", "tool_search", "use_tool"),
)
"""Named here because importing the tools takes seconds."""
TOOLS = (
    *SUBAGENT_TOOLS[:-1],
    *("task", "schedule", "set_goal", "write_todos", "ask_clarification", "stay_silent"),
    *("remember", "forget", "add_knowledge", "remove_knowledge"),
    "runbook",
    "propose_change",
)

OVERRIDDEN = ("base_url", "api_key", "context_tokens", "vision")
"""The fields of the default model that have a HARTLINE_MODEL_* setting."""

_AS_OTHERS_NAME_IT = {
    "api_base": "`base_url`",
    "supports_vision": "`vision`",
    **dict.fromkeys(("num_ctx", "context_window", "context_length", "max_input_tokens"), "`context_tokens`"),
    **{
        option: f"`{option}` under `options`"
        for option in ("temperature", "top_p", "max_tokens", "reasoning_effort", "extra_body", "extra_headers")
    },
}
_ENTRIES: dict[str, type[BaseModel]] = {"models": NamedModel, "subagents": SubagentKind, "channels": ChannelSettings}
_EXAMPLES = {
    "models": "models:\n  fast:\n    model: openai/NAME\n    api_key: $OPENAI_API_KEY",
    "subagents": "subagents:\n  reviewer:\n    description: Checks a draft against its sources.",
    "channels": "channels:\n  slack:C012:\n    instructions: Answer in French.",
    "schedules": "schedules:\n  sales:\n    goal: Chart the sales.\n    cron: 0 9 * * 1-5\n    channel: slack:C012",
    **policy_sections.EXAMPLES,
    **workstation_sections.EXAMPLES,
    **system_sections.EXAMPLES,
}
_WORD = re.compile(r"\w[\w.:-]{0,63}")
_WITH_PROVIDER = re.compile(r"[\w-]+/[^\s,]+")
_WITHOUT_PROVIDER = re.compile(r"(gpt-|chatgpt-|o\d|ft:|claude-|gemini-|command-)[^\s,]*")
"""The families whose provider LiteLLM knows. Asking LiteLLM itself would take seconds."""


def read_sections(sources: Sources, warnings: list[str], secrets: list[str]) -> Mapping[str, object]:
    document = sources.config

    def entry_of(key: Key, written: dict[str, Any]) -> BaseModel:
        if key[0] in workstation_sections.EXAMPLES:
            return workstation_sections.entry_of(sources, key, written, warnings, secrets)
        if key[0] in system_sections.EXAMPLES:
            return system_sections.entry_of(sources, key, written)
        if key[0] in policy_sections.EXAMPLES:
            return policy_sections.entry_of(document, key, written)
        entry = _without_blanks(written, model := _ENTRIES[str(key[0])])
        if model is NamedModel:
            return checked(model, document, key, _filled(sources, key, entry, secrets), warnings, _AS_OTHERS_NAME_IT)
        return checked(model, document, key, entry, warnings)

    sections: dict[str, dict[str, BaseModel]] = {section: {} for section in _EXAMPLES if section != "schedules"}
    for section, entries in sections.items():
        for name, written in _section(document, (section,), document.data.get(section)).items():
            key = (section, name)
            if section in _ENTRIES:
                _check_name(document, section, name)
            entries[name] = valid = entry_of(key, _section(document, key, written))
            if isinstance(valid, SubagentKind) and valid.tools:
                warnings += _unknown_tools(sources, key, valid.tools, SUBAGENT_TOOLS, "no tool of a sub-agent")
            elif isinstance(valid, Rights | Rule):
                warnings += _unknown_tools(sources, key, valid.tools, TOOLS, "no tool")
    workstation_sections.check_writable(sources, sections["mounts"])
    return {**sections, "schedules": dict(_schedules(document, warnings))}


def _schedules(document: Document, warnings: list[str]) -> Iterator[tuple[str, Declared | None]]:
    """One with a fault is None, so that it stops neither the others nor the start."""
    for name, written in _section(document, ("schedules",), document.data.get("schedules")).items():
        key, unknown = ("schedules", name), list[str]()
        try:
            _check_name(document, *key)
            entry = checked(
                Declared, document, key, _without_blanks(_section(document, key, written), Declared), unknown
            )
            # A misspelt `channel` or `timezone` would have it run, but wrongly.
            if unknown:
                raise Problem(" ".join(each.replace(", so it is ignored", "") for each in unknown))
            yield name, entry
        except Problem as problem:
            warnings.append(f"{problem} Until that is mended, this entry has no effect.")
            yield name, None


def _filled(sources: Sources, key: Key, written: dict[str, Any], secrets: list[str]) -> dict[str, Any]:
    """A model's entry, with its variables filled in."""
    filler = Filler(sources.config, sources.variables)
    entry = written | {
        each: filler.fill((*key, each), written[each]) for each in ("api_key", "base_url") if each in written
    }
    if isinstance(options := entry.get("options"), dict) and "extra_headers" in options:
        headers = filler.fill((*key, "options", "extra_headers"), options["extra_headers"])
        entry["options"] = options | {"extra_headers": headers}
    if filler.lacking:
        if str(entry.get("enabled")).lower() not in ("false", "no", "off"):
            raise Problem(" ".join(filler.lacking))
        entry.pop("base_url", None)  # One that is off may be unfinished.
    secrets += secrets_in(entry)
    return entry


def _unknown_tools(sources: Sources, key: Key, tools: Sequence[str], ours: Sequence[str], none: str) -> Iterator[str]:
    """A server's tools are known only once it runs, so any name that could be one of them passes."""
    extensions = parse_json(path := sources.home / EXTENSIONS, sources.texts[path])
    starts = prefixes(extensions.section((SERVERS,), extensions.data.get(SERVERS))).values()
    for index, pattern in enumerate(tools):
        head, *wild = re.split(r"[*?[]", pattern)
        is_remote = any(head.startswith(start) or (wild and start.startswith(head)) for start in starts)
        if not is_remote and not any(fnmatchcase(tool, pattern) for tool in ours):
            near = nearest(pattern, ours)
            hint = f"Did you mean `{near}`?" if near else "An MCP server's tool is named SERVER_TOOL."
            place = sources.config.place((*key, "tools", index))
            yield f"{place} is `{one_line(pattern)}`, which {none} matches. {hint}"


def _section(document: Document, key: Key, value: object) -> dict[str, Any]:
    if value is None or isinstance(value, dict):
        return value or {}
    found = "a list" if isinstance(value, list) else "a single value"
    raise Problem(f"{document.place(key)} is {found}. Write each entry under its name:\n\n{_EXAMPLES[str(key[0])]}\n")


def _without_blanks(entry: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """An empty value means the default, but an unknown key must still be named."""
    return {name: value for name, value in entry.items() if value not in (None, "") or name not in model.model_fields}


def _check_name(document: Document, section: str, name: str) -> None:
    place = document.place((section, name))
    if section == "channels":
        platform, _, channel = name.partition(":")
        patterns = {each.name: each.id_pattern for each in PLATFORMS}
        if platform not in patterns or not patterns[platform].fullmatch(channel):
            near = nearest(platform, patterns)
            hint = f" Did you mean `{near}:{channel}`?" if near and patterns[near].fullmatch(channel) else ""
            raise Problem(f"{place} should be a platform and a channel's id, like `slack:C012`.{hint}")
    elif not _WORD.fullmatch(name):
        raise Problem(f"{place} should be named by a single word of up to 64 letters, digits and hyphens.")
    elif section == "models" and name == NO_MODEL:
        raise Problem(f"{place} needs another name, since `{NO_MODEL}` means no model.")


def check_model_names(settings: AgentSettings, sources: Sources) -> None:
    for place, name in model_uses(settings, sources):
        if name in settings.models and not settings.models[name].enabled:
            raise Problem(f"{place} names the model `{name}`, which cannot be disabled while it does.")
        if name in settings.models or _WITH_PROVIDER.fullmatch(name):
            continue
        if _WITHOUT_PROVIDER.fullmatch(name) and not nearest(name, settings.models, 0.85):
            continue
        near = nearest(name, settings.models, 0.5)
        hint = f" Did you mean `{near}`?" if near else ""
        listed = f" ({', '.join(settings.models)})" if settings.models else ""
        raise Problem(f"{place} names neither one of `models`{listed} nor a LiteLLM model such as openai/NAME.{hint}")


def model_uses(settings: AgentSettings, sources: Sources) -> Iterator[tuple[str, str]]:
    """Each place that names a model, and that name."""
    # With no `models`, it can only be meant for LiteLLM, which knows more names than we do.
    if settings.model and settings.models:
        yield sources.place("HARTLINE_MODEL"), settings.model
    for name in settings.fallback_models:
        yield sources.place("HARTLINE_FALLBACK_MODELS"), name
    if settings.summary_model and settings.summary_model != NO_MODEL:
        yield sources.place("HARTLINE_SUMMARY_MODEL"), settings.summary_model
    if settings.memory_model and settings.memory_model != NO_MODEL:
        yield sources.place("HARTLINE_MEMORY_MODEL"), settings.memory_model
    if settings.moderation_judge:
        yield sources.place("HARTLINE_MODERATION_JUDGE"), settings.moderation_judge
    for name, kind in settings.subagents.items():
        if kind.model:
            yield sources.config.place(("subagents", name, "model")), kind.model


def overridden(settings: AgentSettings, sources: Sources) -> Iterator[str]:
    """A warning for each value of the default model that a HARTLINE_MODEL_* setting replaces."""
    name = settings.default_model or ""
    for field in OVERRIDDEN if name in settings.models else ():
        own, other = getattr(settings.models[name], field), getattr(settings, f"model_{field}")
        if own is not None and other is not None and own != other:
            winner = sources.place(f"HARTLINE_MODEL_{field.upper()}")
            yield f"{sources.config.place(('models', name, field))} has no effect: {winner} comes first."
