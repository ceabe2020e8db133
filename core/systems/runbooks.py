"""A command that the operator has declared, and the checks between a caller's values and its arguments."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, TypeAdapter, field_validator, model_validator

from core.policy.settings import Approver, Limited, Names
from core.wording import one_line

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OPTION_SIGNS = ("-", "+", "@")
"""Programs take these for the start of an option, or of the name of a file that holds options."""
_CODE_FLAGS = {
    re.compile(r"(ba|da|z|k|fi|a)?sh|su|python[\d.]*|psql"): re.compile(r"-\w*c"),
    re.compile(r"perl|ruby|node|mysql"): re.compile(r"-\w*e"),
}
_READERS: dict[str, TypeAdapter[object]] = {
    "integer": TypeAdapter(int),
    "number": TypeAdapter(Annotated[float, Field(allow_inf_nan=False)]),
    "boolean": TypeAdapter(bool),
}


class BadArguments(ValueError):
    """The message is for whoever gave them."""


class Parameter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    type: Literal["string", "integer", "number", "boolean"] = "string"
    description: str = Field("", max_length=300)
    default: str | None = None
    choices: Names = ()
    pattern: re.Pattern[str] | None = Field(None, description="A regular expression for the whole value.")
    max_length: int = Field(200, ge=1, le=10_000)
    minimum: float | None = None
    maximum: float | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if (self.minimum, self.maximum) != (None, None) and self.type not in ("integer", "number"):
            raise ValueError("minimum and maximum need the type integer or number")
        for value in (*self.choices, *[self.default] * (self.default is not None)):
            try:
                self.text_of(value)
            except BadArguments as error:
                raise ValueError(f"“{one_line(str(value), 40)}” {error}") from None
        return self

    @property
    def is_free_text(self) -> bool:
        return self.type == "string" and not (self.choices or self.pattern)

    @property
    def rule(self) -> str:
        """What a value must be, as it is told to people and to the model."""
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        bounds = {"from": self.minimum, "up to": self.maximum}
        kinds = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false"}
        words = [kinds[self.type], *(f"{word} {bound:.15g}" for word, bound in bounds.items() if bound is not None)]
        return " ".join([*words, *([f"that matches {self.pattern.pattern}"] if self.pattern else [])])

    def text_of(self, value: object) -> str:
        """As the command gets it. The error's message is the end of a sentence."""
        unfit = BadArguments(f"should be {self.rule}")
        if not isinstance(value, str | int | float):
            raise unfit
        text = value if isinstance(value, str) else json.dumps(value)
        if len(text) > self.max_length or not text.isprintable():
            raise BadArguments(f"should be one line of at most {self.max_length} visible characters")
        # In /srv/cache/{name}, or as a filter, nothing would stand for everything.
        if self.is_free_text and not text.strip() and text != self.default:
            raise BadArguments("may not be empty")
        if reader := _READERS.get(self.type):
            try:
                typed = reader.validate_python(text)
            except ValueError:
                raise unfit from None
            assert isinstance(typed, int | float)
            if (self.minimum is not None and typed < self.minimum) or (
                self.maximum is not None and typed > self.maximum
            ):
                raise unfit
            text = json.dumps(typed).removesuffix(".0")
        if (self.choices and text not in self.choices) or (self.pattern and not self.pattern.fullmatch(text)):
            raise unfit
        return text


class Runbook(Limited):
    description: str = Field(min_length=1, max_length=300)
    command: tuple[str, ...] = Field(min_length=1)
    parameters: dict[str, Parameter] = Field({})
    approval: Literal[Approver, "none"] = "requester"
    channels: Names = Field(("*",), min_length=1)
    environment: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], SecretStr] = Field({})
    folder: Path | None = Field(None, description="Where it runs. By default, in an empty one.")
    max_seconds: float = Field(300, gt=0, le=86_400)

    @field_validator("command", mode="before")
    @classmethod
    def _with_bare_placeholders(cls, given: object) -> object:
        """To YAML, {name} without quotes is a section with one key."""
        if isinstance(given, str):
            raise ValueError("no shell reads it, so write it as a list: [systemctl, restart, '{service}']")
        if not isinstance(given, list):
            return given
        is_bare = [isinstance(each, dict) and len(each) == 1 and not any(each.values()) for each in given]
        return [f"{{{next(iter(each))}}}" if bare else each for each, bare in zip(given, is_bare, strict=True)]

    @field_validator("parameters", mode="before")
    @classmethod
    def _with_bare_types(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: each if isinstance(each, dict) else {"type": each or "string"} for name, each in given.items()}

    @field_validator("approval", mode="before")
    @classmethod
    def _on_or_off(cls, given: object) -> object:
        with suppress(ValueError):
            return "requester" if _READERS["boolean"].validate_python(given) else "none"
        return given

    @model_validator(mode="after")
    def _keeps_values_as_data(self) -> Self:
        used = [[name for name in _PLACEHOLDER.findall(each) if name in self.parameters] for each in self.command]
        for name in self.parameters.keys() - {name for names in used for name in names}:
            raise ValueError(f"its command has no {{{name}}}, so that parameter would do nothing")
        if used[0]:
            raise ValueError("the program, which is the first word of its command, cannot be a parameter")
        for index, names in enumerate(used):
            for name in (name for name in names if not self.parameters[name].choices):
                if self.parameters[name].type == "string" and re.match(rf"-+\{{{name}\}}", self.command[index]):
                    raise ValueError(f"{{{name}}} would name an option, so it needs choices")
                if self.parameters[name].is_free_text and (program := _interpreter(self.command[:index])):
                    raise ValueError(f"{program} would run {{{name}}} as code, so it needs choices or a pattern")
        return self

    @property
    def usage(self) -> list[str]:
        """A line on each parameter."""
        lines = []
        for name, each in self.parameters.items():
            default = f", by default {each.default}" if each.default is not None else ""
            lines.append(f"{name}: {each.rule}{default}. {one_line(each.description, 300)}".strip())
        return lines

    def argv(self, given: Mapping[str, object]) -> list[str]:
        """Raises BadArguments. Each value stays inside the one argument that has its placeholder."""
        problems = [f"it has no parameter {one_line(name, 40)}" for name in given if name not in self.parameters]
        values = {}
        for name, parameter in self.parameters.items():
            try:
                if (value := given.get(name)) is None and (value := parameter.default) is None:
                    raise BadArguments(f"is missing, and should be {parameter.rule}")
                values[name] = parameter.text_of(value)
            except BadArguments as error:
                problems.append(f"{name} {error}")
        argv = [_PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), each) for each in self.command]
        for written, filled in zip(self.command, argv, strict=True):
            first = self.parameters.get(found[1]) if (found := _PLACEHOLDER.match(written)) else None
            if found and first and filled.startswith(_OPTION_SIGNS) and filled not in first.choices:
                problems.append(f"{found[1]} may not start with {filled[0]}, which would make an option of it")
        if problems:
            raise BadArguments(f"{'; '.join(problems[:10])}.")
        return argv


def _interpreter(before: tuple[str, ...]) -> str:
    """The well-known program, if any, that would read the argument after these as code."""
    for name in (PurePath(each).name for each in before):
        flags = (flag for program, flag in _CODE_FLAGS.items() if program.fullmatch(name))
        if name == "ssh" or any(flag.fullmatch(before[-1]) for flag in flags):
            return name
    return ""
