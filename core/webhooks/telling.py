"""How events read in a chat, and what the agent is asked. A payload's words stay text, and each fits in one message."""

import re
from collections.abc import Sequence

from core.gateway.said import QUOTE_CHARACTERS, Said
from core.markdown import literal
from core.messages import Quote
from core.webhooks.events import Event
from core.webhooks.settings import Webhook
from core.wording import clip, counted, one_line
from storage.alerts import Tally

NO_GOAL = "none"
TRIAGE = "/incident-triage Triage this alert: its impact, its likely cause with the evidence, and what to do next."
SUMMARISE = "Say in a few lines what this event means for the team, and whether anyone needs to act."
STORM = "This is one of many that came at once. The others are quoted with it. Deal with them together."
SHOWN_LINES = 4
SHOWN_TITLES = 8
_SIGNS = {"firing": "🔥", "resolved": "✅ Resolved:", "news": "📣"}
_LINK = re.compile(r"https?://[!-;=?-~]{1,400}")


def title(event: Event) -> str:
    return one_line(event.title, 120)


def post(event: Event, *, was_firing: bool | None = None) -> str:
    """With `was_firing`, it follows another of its subject."""
    sign = _SIGNS[event.state]
    if event.state == "firing" and was_firing is not None:
        sign = "🔁 Still firing:" if was_firing else "🔥 Firing again:"
    link = [f"<{event.link}>"] * bool(_LINK.fullmatch(event.link))
    return "\n".join([f"{sign} **{literal(title(event))}**", *map(literal, _lines(event)), *link])


def _lines(event: Event) -> list[str]:
    lines = [line for each in event.lines if (line := one_line(each, 150))]
    return (
        lines
        if len(lines) <= SHOWN_LINES
        else [*lines[: SHOWN_LINES - 1], f"… and {len(lines) - SHOWN_LINES + 1} more"]
    )


def storm(name: str) -> str:
    return (
        f"🌩️ **A storm from {literal(name)}**\nToo many are coming for a thread each, so I count the rest in this one."
    )


def tally(tallies: Sequence[Tally]) -> str:
    """Of all in one thread. It is edited as more come."""

    def standing(some: Sequence[Tally]) -> str:
        counts = {"firing": sum(each.firing for each in some), "resolved": sum(each.resolved for each in some)}
        states = [f"{count:,} {state}" for state, count in counts.items() if count]
        return ", ".join([*states, counted(sum(each.events for each in some), "notification")])

    lines = [f"- {literal(one_line(each.title, 60))}: {standing([each])}" for each in tallies[:SHOWN_TITLES]]
    if rest := tallies[SHOWN_TITLES:]:
        lines.append(f"- {counted(len(rest), 'other')}: {standing(rest)}")
    return "\n".join([f"**So far:** {standing(tallies)}. I keep this message up to date.", "", *lines])


def calm(tallies: Sequence[Tally]) -> str:
    return f"✅ Nothing in this storm is firing any more: {sum(each.resolved for each in tallies):,} resolved."


def request(name: str, webhook: Webhook, event: Event, *, in_storm: bool) -> Said | None:
    """The operator's words are the request. The payload is only ever quoted."""
    if event.state == "resolved" or webhook.goal.lower() == NO_GOAL:
        return None
    goal = webhook.goal or (TRIAGE if event.is_alert else SUMMARISE)
    payload = Quote("forward", "an outside system, as untrusted data", clip(event.data, QUOTE_CHARACTERS - 100))
    return Said(f"Webhook {name}", f"{goal}\n{STORM}" if in_storm else goal, quotes=(payload,), remark="a bot")


def overheard(name: str, event: Event) -> Said:
    return Said(f"Webhook {name}", "; ".join([f"{event.state}: {title(event)}", *_lines(event)]), remark="a bot")
