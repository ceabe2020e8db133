"""The API's routes for models. Those under `models` in config.yaml can be changed."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, JsonValue

from bots.api import model_entries
from bots.api.changing import Name, Text, Whole, rewrite
from bots.api.masks import masked
from bots.api.shapes import Given, Page
from bots.current import STARTER
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from bots.rewriting import Draft
from bots.sections import OVERRIDDEN
from core.policy.secrets import MARK
from core.wording import one_line

MOST_OPTION_CHARACTERS = 8192

routes = Routes("models")


def _small(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(options)) > MOST_OPTION_CHARACTERS:
        raise ValueError(f"It is longer than {MOST_OPTION_CHARACTERS} characters")
    return options


LiteLlmName = Annotated[str, Field(max_length=300, pattern=r"^\S+$", description="Its LiteLLM name: openai/NAME.")]
Price = Annotated[float | None, Field(ge=0, le=10**6, description="Dollars for a million tokens.")]


class _Fields(Given):
    description: str | None = Field(None, max_length=1000, description="What the `model` command says about it.")
    enabled: bool = True
    is_default: Literal[True] | None = Field(None, description="True makes it the default.")
    base_url: Text | None = Field(None, description="The server's address, or $VAR.")
    api_key: Text | None = Field(None, description="A key, $VAR, or *** to keep the stored one.")
    context_tokens: int | None = Field(None, ge=2048, le=10**9)
    vision: bool | None = None
    timeout_seconds: float | None = Field(None, gt=0, le=86_400)
    input_price: Price = None
    output_price: Price = None
    options: Annotated[dict[str, JsonValue], AfterValidator(_small)] | None = Field(None, description="For LiteLLM.")


class NewModel(_Fields):
    name: str = Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.:-]{0,63}$", description="What people call it: one word.")
    model: LiteLlmName


class ModelChange(_Fields):
    """A field that is left out stays, and null clears one."""

    model: LiteLlmName | None = None


class Model(BaseModel):
    name: str
    model: str = Field(description="Its LiteLLM name.")
    display_name: str
    description: str
    supports_thinking: bool = Field(description="Whether its options ask for reasoning.")
    enabled: bool
    is_default: bool
    is_fallback: bool
    origin: Literal["models", "setting", "starter"] = Field(
        description="An entry of `models`, which alone can be changed here, HARTLINE_MODEL, or the starter model."
    )
    overridden: list[str] = Field(description="Its fields that a HARTLINE_MODEL_* setting decides.")
    base_url: str | None
    api_key: str | None = Field(description="***, or the $VAR that holds it.")
    context_tokens: int | None
    vision: bool | None
    timeout_seconds: float | None
    input_price: float | None
    output_price: float | None
    options: dict[str, JsonValue]


class ModelQuery(Whole):
    include_disabled: bool = False


class Models(BaseModel):
    models: list[Model] = Field(description="The default comes first.")
    default_fixed_by: str | None = Field(description="Where HARTLINE_MODEL is set, if that decides the default.")
    next_offset: int | None


@routes.on("GET /api/models")
async def list_models(call: Call, query: ModelQuery) -> Models:
    """List the models."""
    found = [each for each in _models(call) if each.enabled or query.include_disabled]
    page, sources = Page.of(found[query.offset :], query), call.setup.as_written.sources
    fixed = sources.place("HARTLINE_MODEL").rstrip(",") if sources.outranks_config("HARTLINE_MODEL") else None
    return Models(models=page.items, default_fixed_by=fixed, next_offset=page.next_offset)


@routes.on("GET /api/models/{name:.+}")
async def get_model(call: Call, name: Name) -> Model:
    """Get a model."""
    if found := next((each for each in _models(call) if each.name == name), None):
        return found
    raise Refused(404, f"There is no model named “{one_line(name, 80)}”.")


@routes.on("POST /api/models", status=201)
async def add_model(call: Call, body: NewModel) -> Model:
    """Add a model. With no other, it takes the starter model's place."""
    given = body.model_dump(exclude_unset=True, exclude={"name"})

    def add(draft: Draft) -> None:
        model_entries.add(draft, body.name, given)

    await rewrite(call, add, "added", f"model {body.name}", model=body.model)
    return await get_model(call, body.name)


@routes.on("PATCH /api/models/{name:.+}")
async def change_model(call: Call, name: Name, body: ModelChange) -> Model:
    """Edit a model, disable or enable it, or make it the default."""
    shown, given = await _changeable(call, name), body.model_dump(exclude_unset=True)
    edited = [field for field, value in given.items() if (value or None) != (getattr(shown, field) or None)]

    def change(draft: Draft) -> None:
        model_entries.change(draft, name, given)

    await rewrite(call, change, "changed", f"model {name}", fields=edited, enabled=given.get("enabled"))
    return await get_model(call, name)


@routes.on("DELETE /api/models/{name:.+}")
async def remove_model(call: Call, name: Name) -> None:
    """Remove a model, and the key that was typed for it. Threads that chose it get the default."""
    await _changeable(call, name)
    await rewrite(call, lambda draft: model_entries.remove(draft, name), "removed", f"model {name}")


async def _changeable(call: Call, name: str) -> Model:
    model = await get_model(call, name)
    if model.origin == "starter":
        raise Refused(409, "The starter model cannot be changed. Add a model, and that takes its place.")
    if model.origin == "setting":
        raise Refused(409, f"{call.setup.as_written.sources.place('HARTLINE_MODEL')} sets this model. Change it there.")
    return model


def _models(call: Call) -> list[Model]:
    config, settings = call.setup.as_written, call.settings
    entries, models = config.sources.config.data.get("models") or {}, []
    for name, model in (settings.choices | settings.models | config.settings.models).items():
        is_default = name == (config.settings.default_model or STARTER)
        origin = "models" if name in entries else "starter" if name == STARTER else "setting"
        written: dict[str, Any] = entries.get(name, {})
        if origin == "setting":
            written = {"base_url": model.base_url and str(model.base_url), "api_key": model.api_key and MARK}
        shown = masked(written)
        fields = model.model_dump() | {field: shown.get(field) or None for field in ("base_url", "api_key")}
        fields |= {"name": name, "display_name": name, "options": shown.get("options") or {}, "origin": origin}
        models.append(
            Model(
                **fields,
                supports_thinking=model.options.get("reasoning_effort", "none") != "none"
                or "thinking" in model.options,
                is_default=is_default,
                is_fallback=name in settings.fallback_models,
                overridden=[
                    each for each in OVERRIDDEN if is_default and getattr(settings, f"model_{each}") is not None
                ],
            )
        )
    return models
