"""Which models there are, and what each is for."""

import re

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    JsonValue,
    PrivateAttr,
    SecretStr,
    ValidationInfo,
    field_validator,
)

NO_MODEL = "none"
_FAMILIES = {"openai": re.compile(r"gpt-|chatgpt-|o\d|ft:"), "anthropic": re.compile("claude-")}
"""Names that LiteLLM takes without their provider."""


class NamedModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str = Field(min_length=1, description="Its LiteLLM name.")
    description: str = Field("", description="What the `model` command says about it.")
    enabled: bool = True
    base_url: HttpUrl | None = None
    api_key: SecretStr | None = None
    context_tokens: int | None = Field(None, ge=2048)
    vision: bool | None = None
    timeout_seconds: float | None = Field(None, gt=0)
    input_price: float | None = Field(None, ge=0, description="Dollars for a million tokens.")
    output_price: float | None = Field(None, ge=0)
    options: dict[str, JsonValue] = Field({}, description="More arguments for LiteLLM, such as reasoning_effort.")
    _entry: str | None = PrivateAttr(None)
    """Its name under `models`."""
    _spare: bool = PrivateAttr(False)
    """It is a LiteLLM name other than the default model's."""

    @field_validator("options")
    @classmethod
    def _with_mappings(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for key in ("extra_body", "extra_headers"):
            if not isinstance(options.get(key, {}), dict):
                raise ValueError(f"{key} must hold names and values, such as {{name: value}}")
        return options

    def where(self, *fields: str) -> str:
        """Where the operator sets those fields of this model."""
        if self._entry is not None:
            return f"{' and '.join(f'models.{self._entry}.{field}' for field in fields)} in config.yaml"
        if self._spare:
            return f"the settings for {self.model}, which can be given its own under models in config.yaml"
        return " and ".join(f"HARTLINE_MODEL_{field.upper()}".removesuffix("_MODEL") for field in fields)


class ModelSettings(BaseModel):
    model: str | None = Field(None, description="A LiteLLM model name, such as openai/NAME, or one of `models`.")
    model_base_url: HttpUrl | None = Field(None, description="The model server's address.")
    model_api_key: SecretStr | None = Field(None, description="The model's key.")
    model_context_tokens: int | None = Field(None, ge=2048, description="The model's context window.")
    model_vision: bool | None = Field(None, description="Whether the model sees images. Unset, LiteLLM's table says.")
    model_timeout_seconds: float = Field(300, gt=0, description="How long a model may stay silent.")
    models: dict[str, NamedModel] = Field({}, description="The models that a thread may choose from.")
    fallback_models: tuple[str, ...] = Field((), description="Tried in this order when a model fails.")
    summary_model: str | None = Field(None, description="A cheaper model for summaries, or `none` to use no model.")

    @field_validator("fallback_models")
    @classmethod
    def _without_the_disabled(cls, names: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        models = known.data.get("models", {})
        return tuple(name for name in names if name not in models or models[name].enabled)

    @property
    def enabled_models(self) -> list[str]:
        return [name for name, entry in self.models.items() if entry.enabled]

    @property
    def default_model(self) -> str | None:
        return self.model or next(iter(self.enabled_models), None)

    @property
    def choices(self) -> dict[str, NamedModel]:
        """What a thread may choose from, the default first."""
        return {name: self.named(name) for name in filter(None, [self.default_model, *self.enabled_models])}

    def chosen(self, name: str | None) -> str:
        """The model of a thread that has chosen that one, which may have gone from the settings since."""
        return name if name and name in self.enabled_models else self.default_model or ""

    def named(self, name: str) -> NamedModel:
        """One of `models`, or a LiteLLM name. One of the default model's provider shares its address and key."""
        default = self.default_model or ""
        entry = self.models.get(name) or NamedModel(model=name)
        given: dict[str, object] = {"timeout_seconds": entry.timeout_seconds or self.model_timeout_seconds}
        if name == default:
            given |= {"base_url": self.model_base_url, "api_key": self.model_api_key}
            given |= {"context_tokens": self.model_context_tokens, "vision": self.model_vision}
        elif default and name not in self.models:
            first = self.named(default)
            # Beside a server of one's own that is reached as openai/NAME, a plain gpt-4o means the hosted one.
            is_hosted = first.base_url and "/" in first.model and "/" not in name
            if provider(first.model) == provider(name) and not is_hosted:
                given |= {"base_url": first.base_url, "api_key": first.api_key}
        named = entry.model_copy(update={key: value for key, value in given.items() if value is not None})
        named._entry, named._spare = name if name in self.models else None, name != default
        return named


def provider(model: str) -> str:
    return next((name for name, family in _FAMILIES.items() if family.match(model)), model.partition("/")[0])
