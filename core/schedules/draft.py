"""What people write to make or change a schedule, wherever they write it."""

from collections.abc import Callable, Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from core.schedules import timing

MOST_FILES = 20
RUN, SKIP = "run", "skip"


class Refusal(Exception):
    """Nothing was changed. The message says why, in plain text for whoever asked."""


def _unless_empty(read: Callable[[str], str]) -> AfterValidator:
    return AfterValidator(lambda text: text and read(text))


def _seconds(given: object) -> object:
    return timing.read_span(given) if isinstance(given, str) else given


def _late(text: str) -> str:
    try:
        return text.lower() if text.lower() in (RUN, SKIP) else str(timing.read_span(text))
    except ValueError:
        raise ValueError("it should be run, skip, or a deadline such as 2h") from None


def _listed(given: object) -> object:
    return [given] * bool(given) if isinstance(given, str) else given


Line = Annotated[str, Field(max_length=400)]
Seconds = Annotated[
    int, Field(ge=0, le=timing.LONGEST_SECONDS), BeforeValidator(_seconds, json_schema_input_type=int | Line)
]
Zone = Annotated[str, AfterValidator(timing.read_zone)]


class Draft(BaseModel):
    """What is None stays as it was. An empty value takes away a skill, a check or the criteria."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    goal: str | None = Field(None, max_length=4000, description="What each run should do.")
    title: str | None = Field(None, max_length=80, description="The first line of each post.")
    cron: Annotated[Line, _unless_empty(timing.read_cron)] | None = Field(None, description="Such as 0 9 * * 1-5.")
    every: Seconds | None = Field(
        None, validation_alias=AliasChoices("every", "every_seconds"), description="Seconds, or such as 15m, 2h or 1d."
    )
    at: Annotated[Line, _unless_empty(timing.read_time)] | None = Field(
        None, description="One time, such as 2031-03-09T14:30. With an interval, the first."
    )
    timezone: Annotated[Line, _unless_empty(timing.read_zone)] | None = Field(None, description="An IANA name.")
    channel: Line | None = Field(None, description="Where it posts, such as slack:C012.")
    skill: Line | None = Field(None, description="One that each run must use.")
    criteria: Annotated[tuple[Line, ...], Field(max_length=12), BeforeValidator(_listed)] | None = Field(
        None, description="What a result must meet, in words."
    )
    min_charts: int | None = Field(None, ge=0, le=100, description="How many charts a result must have.")
    check: str | None = Field(None, max_length=2000, description="A command. While its output stays, nothing runs.")
    late: Annotated[Line, _unless_empty(_late)] | None = Field(None, description="run, skip, or a deadline such as 2h.")

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = (f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}" for fault in error.errors())
            raise Refusal(" ".join(fault + "." * (not fault.endswith("?")) for fault in faults)) from None

    @property
    def is_timed(self) -> bool:
        return bool(self.cron or self.every or self.at)


class Declared(Draft):
    """An entry in config.yaml."""

    owner: Line = ""
    files: Annotated[tuple[Line, ...], Field(max_length=MOST_FILES), BeforeValidator(_listed)] = ()


class ScheduleSettings(BaseModel):
    timezone: Zone = Field("UTC", description="A schedule's zone, where none is given and the platform names none.")
    schedule_min_seconds: int = Field(60, ge=1, description="The shortest time between two runs of one schedule.")
    max_schedules: int = Field(25, ge=0, description="Schedules of one person. With 0, only the operator makes any.")
    schedules: dict[str, Declared | None] = Field({}, description="By name. One that has a fault is None.")
