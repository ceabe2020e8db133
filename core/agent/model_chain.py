"""What surrounds every call to the model for an agent's next step. `CHAIN` has the links, outermost first."""

import asyncio
import secrets
import time
from dataclasses import dataclass, replace

import structlog

from core.agent import compaction, loops, recalling, sight, tracing
from core.agent.chain import Next, chain
from core.agent.compaction import View
from core.agent.failures import RunFailed
from core.agent.job import Job
from core.agent.journal import note, well_formed
from core.agent.recalling import Recalled
from core.agent.retrying import with_retries
from core.agent.tracing import Traced
from core.models import tokens
from core.models.errors import Declined, Empty, ModelFailed, Overflow, Unusable
from core.models.model import Model
from core.tools.files import PresentFiles
from storage.records import Json, ModelInput

log = structlog.get_logger()

REST_SECONDS = 120.0
CONTINUATIONS = 3
CONTINUE = "Your reply was cut off at the output limit. Go on from its very last character, and repeat nothing."
CUT_OFF = "\n\n*(The model reached its output limit here. Ask me to continue.)*"
LAST_TURN = "This is your last turn. Call no tool: report what you have, and what is still undone."
_ADVICE_TOKENS = 60


@dataclass(frozen=True)
class Request:
    job: Job
    model: Model
    has_fallback: bool = False
    extra: tuple[Json, ...] = ()
    """Messages for this call alone, after the history."""
    written: str = ""
    """The start of the reply, from a call that was cut off."""
    recalled: Recalled | None = None
    view: View = View([])  # noqa: RUF009


@dataclass(frozen=True)
class Answer:
    message: Json
    traced: Traced | None = None


Proceed = Next[Request, Answer]


async def limit_turns(request: Request, proceed: Proceed) -> Answer:
    job, limit = request.job, request.job.shared.settings.max_turns
    if job.max_turns is None and job.shared.turns >= limit:
        raise RunFailed(f"I stopped at my limit of {limit} turns for one request.", "Tell me to go on if I should.")
    if job.max_turns is not None:
        # The last turn is the lead's, so that it can say what the sub-agents got done.
        if job.shared.turns >= limit - 1:
            raise RunFailed(f"The request reached its limit of {limit} turns.")
        if job.journal.step >= job.max_turns:
            raise RunFailed(f"It reached its limit of {job.max_turns} turns.")
        if job.journal.step and job.journal.step == job.max_turns - 1:
            request = replace(request, extra=(note(LAST_TURN),))
    job.shared.turns += 1
    return await proceed(request)


async def read_new_messages(request: Request, proceed: Proceed) -> Answer:
    """Among them may be an approval or a command, whose call comes before anything that the model would do."""
    job = request.job
    if job.read_inbox:
        await job.read_inbox()
    return Answer(job.journal.reply) if job.journal.unfinished or job.journal.outcome else await proceed(request)


async def stop_loops(request: Request, proceed: Proceed) -> Answer:
    journal = request.job.journal
    if (count := loops.repeats(journal)) >= loops.STOP_AT:
        tool = journal.reply["tool_calls"][-1]["function"]["name"][:60]
        if request.job.max_turns is not None:
            raise RunFailed(f"It repeated one step ({tool}) {count} times with the same result, and was stopped.")
        raise RunFailed(
            f"I stopped, because I repeated one step ({tool}) {count} times with the same result.",
            "Tell me what to try instead.",
        )
    return await proceed(request)


async def record_reply(request: Request, proceed: Proceed) -> Answer:
    """Journal the reply, with an id for each call that no other has. Some servers number them from 0 every time."""
    journal = request.job.journal
    answer = await proceed(request)
    taken = {call["id"] for entry in journal.entries for call in entry.message.get("tool_calls", ())}
    for call in answer.message.get("tool_calls", ()):
        if not call.get("id") or call["id"] in taken:
            call["id"] = f"call_{secrets.token_hex(8)}"
        taken.add(call["id"])
    async with journal.transaction() as work:
        entry = await journal.append(work, answer.message)
        if answer.traced:
            await tracing.finish(work, request.job, answer.traced, reply_id=entry.id)
    return answer


async def fall_back(request: Request, proceed: Proceed) -> Answer:
    """A model that has just failed goes last, so that an outage does not slow every step."""
    job, shared, now = request.job, request.job.shared, time.monotonic()
    listed = shared.lineup(job.model)
    names, failures = sorted(listed, key=lambda name: shared.resting.get(name, 0) > now), {}
    for name, following in zip(names, [*names[1:], None], strict=True):
        try:
            return await proceed(replace(request, model=await shared.model(name), has_fallback=bool(following)))
        except Declined:
            raise
        except ModelFailed as failure:
            failures[name], shared.resting[name] = failure, time.monotonic() + REST_SECONDS
            if following:
                log.warning("A model failed, so the next is tried", model=name, next=following, reason=str(failure))
                job.watcher.step(f"Changing to the model {following}, since {name} failed")
    if len(failures) == 1:
        raise failures[listed[0]]
    raise RunFailed(f"{failures[listed[0]]} Every fallback model failed too.")


async def recall(request: Request, proceed: Proceed) -> Answer:
    await recalling.withhold_passages(request.job)
    return await proceed(replace(request, recalled=await recalling.recalled(request.job, request.model)))


async def do_without_refused_images(request: Request, proceed: Proceed) -> Answer:
    """Servers refuse an image with any status at all, and it would be in every later request of the thread."""
    job = request.job
    try:
        return await proceed(request)
    except (Unusable, Overflow, compaction.TooSmall):
        raise
    except ModelFailed:
        refused, thread = job.shared.windows.of(request.model).refused, job.bench.thread_id
        before = refused.get(thread, frozenset())
        if (calls := frozenset(call for call, _ in sight.viewed(job.journal))) <= before or not request.model.sees:
            raise
    refused[thread] = before | calls
    try:
        answer = await proceed(request)
    except BaseException:
        # So the images are not known to be the cause.
        refused[thread] -= calls - before
        raise
    log.warning("The model's server refused an image. If it takes none, set HARTLINE_MODEL_VISION=false")
    return answer


async def continue_when_cut_off(request: Request, proceed: Proceed) -> Answer:
    """A tool call that was cut off is not continued: its arguments do not parse, and its result says so."""
    job, written = request.job, ""
    answer = await proceed(request)
    for left in range(CONTINUATIONS, -1, -1):
        traced = answer.traced
        if not (traced and traced.reply.cut_off) or answer.message.get("tool_calls"):
            break
        await tracing.close(job, traced)
        written += answer.message["content"]
        answer = Answer({"role": "assistant", "content": CUT_OFF})
        if left:
            room = job.shared.windows.of(request.model).steady_room(job.prompt.text)
            end = well_formed(
                {"role": "assistant", "content": await asyncio.to_thread(tokens.tail, written, room // 3)}
            )
            try:
                answer = await proceed(replace(request, extra=(*request.extra, end, note(CONTINUE)), written=written))
            except Empty:
                answer = Answer({"role": "assistant", "content": ""})
            except ModelFailed as failure:
                log.warning("A reply that was cut off could not be continued", reason=str(failure))
    if not written:
        return answer
    if answer.message.get("tool_calls"):
        job.watcher.write("")
    return replace(answer, message={**answer.message, "content": written + (answer.message["content"] or "")})


async def compact_on_overflow(request: Request, proceed: Proceed) -> Answer:
    """The window may be smaller than we were told, or the server may count more tokens than we do."""
    job, window = request.job, request.job.shared.windows.of(request.model)
    try:
        return await proceed(replace(request, view=await _view(request)))
    except Overflow as overflow:
        before = window.size
        refused = await _view(request, count=True)
        await asyncio.to_thread(window.learn, job.prompt.text, refused.tokens or 0, overflow.window)
        log.warning(
            "The model's window is smaller than assumed. Set HARTLINE_MODEL_CONTEXT_TOKENS",
            model=request.model.name,
            now_assumed=window.size,
        )
        try:
            view = await _view(request, count=True)
            if view.messages == refused.messages:
                raise
            return await proceed(replace(request, view=view))
        except ModelFailed as failure:
            # A guess that did not help must not shrink the window for every thread, nor be given as a fact.
            guess, window.size = window.size, min(before, overflow.window or before)
            raise overflow if isinstance(failure, compaction.TooSmall) and guess != window.size else failure from None


async def _view(request: Request, *, count: bool = False) -> View:
    reserved, recalled = _ADVICE_TOKENS + sum(map(tokens.of_message, request.extra)), request.recalled
    view = await _history(request.job, request.model, reserved + (recalled.tokens if recalled else 0), count=count)
    return await recalled.added_to(view) if recalled else view


async def _history(job: Job, model: Model, reserved: int, *, count: bool) -> View:
    window = job.shared.windows.of(model)
    if not (images := sight.viewed(job.journal)):
        return await compaction.fitted(job, model, reserved, count=count)
    refused = window.refused.get(job.bench.thread_id, frozenset())
    chosen = sight.choose(images, refused, window.steady_room(job.prompt.text) - reserved, sees=model.sees)
    view = await compaction.fitted(job, model, reserved + len(chosen.shown) * tokens.IMAGE_TOKENS, count=count)
    messages = await asyncio.to_thread(chosen.added_to, view.messages, job.bench.blobs)
    # What a server counts for images says nothing about how it counts text.
    return View(messages, view.tokens if count else None)


async def retry(request: Request, proceed: Proceed) -> Answer:
    async def attempt(advice: str) -> Answer:
        return await proceed(replace(request, extra=(*request.extra, note(advice))) if advice else request)

    return await with_retries(attempt, patient=not request.has_fallback)


async def accept_earlier_answer(request: Request, proceed: Proceed) -> Answer:
    """Some models answer in the reply that presents their files, and then have nothing to add."""
    try:
        return await proceed(request)
    except Empty:
        journal = request.job.journal
        tools = {call["function"]["name"] for call in journal.reply.get("tool_calls", ())}
        text = journal.reply.get("content") or ""
        is_last = journal.entries[-1].message["role"] == "tool" and not request.written
        if tools != {PresentFiles.name} or not text.strip() or not is_last:
            raise
        return Answer({"role": "assistant", "content": text})


async def _ask(request: Request) -> Answer:
    job, model, view, journal = request.job, request.model, request.view, request.job.journal
    summary_id = journal.summary.id if journal.summary else None
    through_id = max([summary_id or 0, *(entry.id for entry in journal.entries[-1:])])
    extra = (request.recalled.traced, *request.extra) if request.recalled else request.extra
    given = ModelInput("reply", model.name, job.prompt.digest, summary_id, through_id, extra)
    messages = [*view.messages, *request.extra]

    def write(text: str) -> None:
        # An answer to a goal is not shown until it has been checked.
        if not journal.goal:
            job.watcher.write(request.written + text)

    traced = await tracing.call(job, model, job.prompt, given, messages, write)
    usage = traced.reply.usage
    if view.tokens and not (usage.estimated or request.extra):
        job.shared.windows.of(model).calibrate(job.prompt.text, view.tokens, usage.input_tokens)
    return Answer(traced.reply.message, traced)


CHAIN = (
    limit_turns,
    read_new_messages,
    stop_loops,
    record_reply,
    fall_back,
    recall,
    do_without_refused_images,
    continue_when_cut_off,
    compact_on_overflow,
    retry,
    accept_earlier_answer,
)
call_model = chain(CHAIN, _ask)
