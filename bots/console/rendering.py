"""Filling in the templates. Everything is escaped, and a name that is missing is an error."""

import json
from datetime import datetime
from functools import cache
from urllib.parse import quote
from zoneinfo import ZoneInfo

import jinja2
from aiohttp import web
from jinja2.runtime import Context
from markupsafe import Markup

from bots.console.markup import markdown
from bots.http import guard
from bots.http.calls import Call
from bots.http.errors import Refused
from core import wording


def page(call: Call, template: str, /, **values: object) -> web.Response:
    text = fragment(call, template, **values)
    return web.Response(body=text.encode(errors="replace"), content_type="text/html", charset="utf-8")


def fragment(call: Call, template: str, /, **values: object) -> str:
    common = {"caller": call.caller, "url": call.request.rel_url, "csrf": guard.csrf_token(call.request)}
    return _environment().get_template(template).render(common | values, zone=call.settings.timezone)


def error_page(request: web.Request, refused: Refused) -> web.Response:
    response = page(Call(request, guard.NOBODY), "error.html", status=refused.status, detail=refused.error.detail)
    response.set_status(refused.status)
    return response


@jinja2.pass_context
def _when(context: Context, moment: datetime | float | None) -> Markup:
    """In the time zone of the settings."""
    if moment is None:
        return Markup("–")
    zone = ZoneInfo(context["zone"])
    there = moment.astimezone(zone) if isinstance(moment, datetime) else datetime.fromtimestamp(moment, zone)
    year = f" {there.year}" * (there.year != datetime.now(zone).year)
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(
        there.isoformat(timespec="seconds"), f"{there.day} {there:%b}{year}, {there:%H:%M}"
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    quantities = (wording.size, wording.duration, wording.counted, wording.dollars, wording.one_line)
    environment.filters |= {each.__name__: each for each in quantities} | {
        "markdown": markdown,
        "when": _when,
        "segment": lambda text: quote(str(text), safe=""),
        "json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    }
    return environment
