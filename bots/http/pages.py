"""The few words that we show in a browser ourselves."""

from html import escape

from aiohttp import web

from bots.http.sites import APART

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    **APART,
}
_TOP = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Hartline</title>'
    "<style>:root{color-scheme:light dark}body{font:1.1rem/1.5 system-ui;max-width:38rem;margin:15vh auto;"
    "padding:1rem}p{white-space:pre-wrap;overflow-wrap:anywhere}</style><h1>Hartline</h1>"
)


def page(status: int, words: str, *, leads_in: bool = False) -> web.Response:
    text = f"{_TOP}<p>{escape(words)}</p>" + '<p><a href="/">Open it</a></p>' * leads_in
    return web.Response(
        status=status, body=text.encode(errors="replace"), content_type="text/html", charset="utf-8", headers=_HEADERS
    )
