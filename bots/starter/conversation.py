"""The starter's next move: profile the table, run the model's code, present the files, answer.

A model this small cannot be trusted to choose tools, so the order is fixed here and the model only writes.
"""

import re
from collections.abc import Awaitable, Callable, Set
from dataclasses import dataclass
from pathlib import PurePosixPath

from bots.starter import prompts, steps
from bots.starter.figures import supported
from bots.starter.prompts import Prompt
from bots.starter.scripts.reports import Outcome, Profile
from bots.starter.transcript import Job
from bots.starter.wire import Function

MAX_ATTEMPTS = 3
MAX_REQUEST_CHARACTERS = 4000
# The commonest small talk is not worth the seconds that the model takes to recognise it.
PLEASANTRY = re.compile(r"\W*((hi|hello|hey|thanks|thank you|cheers|ok|okay|great|nice|bye)\b\W*)*", re.IGNORECASE)
# Asked for one of these, the model would promise it, or answer another question.
DELIVERABLE = re.compile(
    r"\b(?:build|create|deliver|draft|export|generate|give|make|need|prepare|produce|save|want|write)\b.*"
    r"\b(?:pdf|docx|word (?:document|file|report)|pptx|powerpoint|slides|deck|presentation|zip|app|api"
    r"|research report|literature review)\b",
    re.IGNORECASE | re.DOTALL,
)

STRONGER = "Whoever runs this bot can name a stronger model with `HARTLINE_MODEL`."
NO_SANDBOX = (
    "I cannot compute that, because this bot has no sandbox to run code in, and I will not guess. "
    "Whoever runs it can set one up; its log says how."
)
# Given no table, a small model makes up rows and computes on them.
NO_TABLE = "No table is attached, so any data here that you did not give me is made up. Attach a CSV file to use yours."
NO_DELIVERABLE = (
    "On the starter model I cannot make documents, slides or software, or search the web. "
    f"I can work out figures and draw charts from a table. {STRONGER}"
)
TOO_LONG = f"That is more text than the starter model can take. Shorten it, and attach data as a CSV file. {STRONGER}"


@dataclass(frozen=True)
class Written:
    text: str
    complete: bool = True
    """False if the token limit cut it short."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


Writer = Callable[[Prompt], Awaitable[Written]]


async def next_move(job: Job, tools: Set[str], write: Writer) -> Function | str:
    """A tool call to make, or the text that ends the job."""
    if len(job.request) > MAX_REQUEST_CHARACTERS:
        return TOO_LONG
    if job.lost_a_file:
        return "A file did not reach me, and I will not answer without it. Please send it again."
    if len(job.unfinished) >= MAX_ATTEMPTS:
        return f"The sandbox could not finish the work, so I have no result:\n\n{_verbatim(job.unfinished[-1].cause)}"
    if job.unfinished and steps.BASH in tools:
        return job.unfinished[-1].call
    if job.attached and not job.attached_tables:
        names = _names(job.attached)
        return f"The starter model reads only tables (.csv, .tsv or .xlsx), so I cannot read {names}. {STRONGER}"
    beyond = [NO_DELIVERABLE] if DELIVERABLE.search(job.request) else []
    if beyond and not job.tables:
        return NO_DELIVERABLE
    if job.attempts and (outcome := job.attempts[-1].outcome).error is None:
        if outcome.files and not job.presented and steps.PRESENT_FILES in tools:
            return steps.present(outcome.files)
        notes = job.described.profile.notes if job.tables and job.described else [NO_TABLE]
        return "\n\n".join([await _answer(job, outcome, write), *notes, *beyond])
    if not await _needs_code(job, write):
        reply = await write(prompts.chat(job))
        # Figures in small talk beside a table are invented, and show that it was a question about the table after all.
        if not job.tables or supported(reply.text, sources=job.request):
            return reply.text if reply.complete else f"{reply.text}…"
    if steps.BASH not in tools:
        return NO_SANDBOX
    if job.described is None:
        return steps.describe(job.tables)
    return job.described.profile.problem or await _attempt(job, job.described.profile, write)


async def _needs_code(job: Job, write: Writer) -> bool:
    if job.attached or job.described:
        return True
    if PLEASANTRY.fullmatch(job.request):
        return False
    return (await write(prompts.route(job))).text == prompts.COMPUTE


async def _attempt(job: Job, profile: Profile, write: Writer) -> Function | str:
    if len(job.attempts) >= MAX_ATTEMPTS:
        error = _verbatim(str(job.attempts[-1].outcome.error))
        return f"My code kept failing, so I have no result. The last error was:\n\n{error}\n\n{STRONGER}"
    block = await write(prompts.code(job, profile))
    if not block.complete:
        return f"I could not finish the code for that, so I have no result. Try asking for less at once. {STRONGER}"
    code = block.text.removeprefix(prompts.CODE_OPENS).removesuffix(prompts.CODE_CLOSES)
    return steps.execute(code, job.tables, repaired=bool(job.attempts))


async def _answer(job: Job, outcome: Outcome, write: Writer) -> str:
    if not outcome.results:
        return f"I made {_names(outcome.files)}."
    prompt = prompts.answer(job, outcome)
    reply = await write(prompt)
    if reply.text and reply.complete and supported(reply.text, sources=prompt.turns[-1][1]):
        return reply.text
    return f"Here is what my code computed:\n\n{_verbatim(outcome.results)}"


def _verbatim(text: str) -> str:
    """A Markdown code block that nothing in the text can close."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}\n{text}\n{fence}"


def _names(paths: list[str]) -> str:
    return ", ".join(f"`{PurePosixPath(path).name}`" for path in paths)
