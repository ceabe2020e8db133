"""The one shape of an error, and which status each kind of failure gets."""

from collections.abc import Sequence
from http import HTTPStatus

import structlog
from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from bots.problem import Problem
from core.policy import secrets
from core.schedules.draft import Refusal
from core.wording import cleaned, one_line
from storage.records import StorageUnavailable

log = structlog.get_logger()

MOST_FAULTS = 10


class Fault(BaseModel):
    field: str
    problem: str


class Error(BaseModel):
    code: str = Field(description="The name of the status, such as not_found.")
    detail: str = Field(description="What is wrong, for a person to read.")
    fields: list[Fault] = Field(description="For invalid input, each part that is at fault.")


class Refused(Exception):
    def __init__(self, status: int, detail: str, fields: Sequence[Fault] = ()) -> None:
        super().__init__(detail)
        self.status = status
        self.headers: dict[str, str] = {}
        code = HTTPStatus(status).name.lower()
        self.error = Error(code=code, detail=cleaned(secrets.scrubbed(detail)), fields=list(fields))


def invalid(error: ValidationError) -> Refused:
    faults = [
        Fault(
            field=cleaned(one_line(".".join(map(str, each["loc"])))),
            problem=cleaned(each["msg"].removeprefix("Value error, ")),
        )
        for each in error.errors()[:MOST_FAULTS]
    ]
    lines = (f"{each.field}: {each.problem}" if each.field else each.problem for each in faults)
    return Refused(422, " ".join(f"{line.rstrip('.')}." for line in lines), faults)


def refusal_for(error: Exception, request: web.Request) -> Refused:
    match error:
        case Refused():
            return error
        case Problem() | Refusal():
            return Refused(400, str(error))
        case StorageUnavailable():
            return Refused(503, "Hartline cannot reach its database. Try again shortly.")
        case web.HTTPMethodNotAllowed():
            allowed = ", ".join(sorted(error.allowed_methods))
            refused = Refused(405, f"This address takes only {allowed}.")
            refused.headers["Allow"] = allowed
            return refused
        case web.HTTPNotFound():
            return Refused(404, "There is nothing at this address.")
        case web.HTTPException():
            return Refused(error.status, f"{error.reason}.")
    # The pattern and not the path, which may hold a link's secret.
    resource = request.match_info.route.resource
    log.exception("A request failed", method=request.method, route=resource and resource.canonical)
    return Refused(500, "Something went wrong on our side. The log has the details.")
