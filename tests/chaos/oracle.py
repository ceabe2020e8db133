"""The judge. It reads what people sent, what the platforms now show, and the ledger, and never Hartline's own data."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from core.messages import REPEAT_MARK
from tests.chaos.history import LONG_LINES, NOTE, is_headline, words_of
from tests.chaos.script import FILLER
from tests.outcomes import is_card

WORD = r"note\d+x\d"
PIECE = re.compile(rf"Answer to {WORD}\.|Got {WORD}, \w+\.|{WORD} line \d+ {re.escape(FILLER)}|^Stopped\.")
STALLS = ("pause", "full disk", "database restart")
"""These leave a send's sender alive and unheard, on any platform."""
DEATHS = ("kill", "graceful stop")


@dataclass(frozen=True)
class Finding:
    rule: str
    words: str
    thread: object = None


def judge(history):
    """The findings, and counts of what the design allows."""
    history.look()
    findings, counts = [Finding(*each) for each in history.complaints], Counter()
    known = set()
    for thread in history.threads:
        if thread.chat:
            findings += (case := Case(history, thread, counts)).findings()
            known |= case.known
    for (platform, chat), posts in history.chats.items():
        for post in posts:
            if id(post) not in known:
                findings.append(Finding("crossed", f"Nobody asked in {platform} {chat} for {post.text[:200]!r}"))
    return findings, counts


class Case:
    def __init__(self, history, thread, counts):
        self._history, self._thread, self._counts = history, thread, counts
        self._began, self._found = thread.notes[0].at, []
        self._copies = defaultdict(list)
        """The posts that show each piece, in the order in which the pieces first appear."""
        self.known = set()

    def findings(self):
        for post in self._history.posts(self._thread):
            self._read(post)
        expected = [piece for note in self._thread.notes for piece in self._owed(note)]
        for piece in expected:
            if piece not in self._copies:
                self._find("lost", f"{piece!r} never came")
                break
        for piece, posts in self._copies.items():
            self._check_copies(piece, posts)
            if piece not in expected and not piece.startswith("Answer to"):
                self._find("unasked", f"{piece!r} should not be there")
        self._check_order([piece for piece in self._copies if piece in expected], expected)
        return [Finding(rule, words, self._thread) for rule, words in dict.fromkeys(self._found)]

    def _find(self, rule, words):
        self._found.append((rule, words))

    def _read(self, post):
        self.known.add(id(post))
        if {*NOTE.findall(" ".join([post.text, words_of(post), *post.earlier, *post.files]))} - {
            str(self._thread.number)
        }:
            self._find("crossed", f"Another thread's words are in {post.text[:200]!r}")
        if REPEAT_MARK in post.text:
            self._check_mark(post)
        text = words_of(post).replace(REPEAT_MARK, "").strip()
        if is_card(post) or post.streaming:
            self._check_card(post)
        elif post.files and not text:
            self._read_files(post)
        elif text.startswith("🔐"):
            self._copies[f"approval of {NOTE.search(text)[0]}"].append(post)
        elif text.startswith(("Scheduled.", "Schedule ", "That time has passed")):
            self._copies["confirmation"].append(post)
        elif text.startswith("⚠️") and "no space left" in text.lower() and self._met(("full disk",), self._began, post):
            self._counts["told of a full disk"] += 1
        elif not is_headline(post):
            for piece in PIECE.findall(text):
                self._copies[piece].append(post)
            if rest := PIECE.sub("", text).strip():
                self._find("unasked", f"A post says {rest[:300]!r}")

    def _read_files(self, post):
        for name, content in post.files.items():
            self._copies[name].append(post)
            note = self._history.notes.get(name.removesuffix(".bin"))
            if note and content != note.content:
                self._find("damaged", f"{name} came back as {len(content)} other bytes")

    def _owed(self, note):
        """The pieces that must show, in order."""
        word = note.word
        if note.kind == "hold":
            return ["Stopped."]
        if note.kind in ("timer", "button"):
            self._check_schedule(note)
            return ["confirmation"]
        got = next((piece for piece in self._copies if piece.startswith(f"Got {word}")), f"Got {word}, done.")
        self._check_effects(note, state := got.rpartition(" ")[2].rstrip("."), self._copies.get(got, [None])[0])
        return [
            *[f"approval of {word}"] * (note.kind == "approval"),
            got,
            *(f"{word} line {number} {FILLER}" for number in range(LONG_LINES) if note.kind == "long"),
            *[f"{word}.bin"] * (note.kind == "file" and state == "done"),
        ]

    def _check_effects(self, note, state, answer):
        keys = {"effect": [""], "shell": [""], "approval": [""], "team": ["a", "b"]}.get(note.kind, [])
        for key in (note.word + each for each in keys):
            times = self._history.effects.get(key, [])
            self._counts["side effects"] += len(times)
            if len(times) > 1:
                self._find("doubled", f"{key} took effect {len(times)} times")
            if answer and state == "done" and not times:
                self._find("lost", f"{key} is said to be done, and is not in the ledger")
            if times and note.kind == "approval" and not (note.choice == "Approve" and note.clicks[0] < times[0]):
                self._find("unapproved", f"{key} took effect without approval")
        if state == "denied" and note.choice == "Deny":
            return
        # The model, and through it the person, is told when a call was cut short or could not be made.
        causes = (*DEATHS, *STALLS, "sandboxes vanish") if keys else ("full disk",)
        if state in ("unknown", "failed") and self._met(causes, note.at, answer):
            self._counts[f"calls reported as {state}"] += 1
        elif state != "done":
            self._find("lost", f"{note.word} ended as {state}, and no fault explains that")

    def _check_schedule(self, note):
        headlines = self._history.headlines(self._thread, note)
        self.known |= set(map(id, headlines))
        for post in (post for post in headlines if REPEAT_MARK in post.text):
            self._check_mark(post)
        is_made = any(note.word in post.text for post in self._copies.get("confirmation", ()))
        runs, most = sum(REPEAT_MARK not in post.text for post in headlines), len(note.clicks) or note.kind == "timer"
        self._counts["scheduled runs"] += min(len(headlines), max(runs, 1))
        if runs > most * is_made:
            self._find("doubled", f"The schedule of {note.word} ran {runs} times")
        if is_made and not any(f"Reported {note.word}." in post.text for post in headlines):
            self._find("lost", f"The schedule of {note.word} posted no result")

    def _check_copies(self, piece, posts):
        if sum(REPEAT_MARK not in post.text for post in posts) > 1:
            self._find("repeated", f"{piece[:40]!r} came {len(posts)} times, and more than once with no mark")

    def _check_mark(self, post):
        """Slack and Discord can be asked what arrived, so there a death or a dropped connection is no excuse."""
        self._counts[f"marked on {self._thread.platform}"] += 1
        # An edit can bring the mark, at any later time.
        if not self._met(self._doubts(), self._began, None if post.earlier else post):
            self._find("repeated", f"No fault explains the mark on {post.text[:60]!r}")

    def _doubts(self):
        cut = [f"{call} {kind}" for call in ("post", "upload") for kind in ("drop", "hang")]
        return (*STALLS, *DEATHS, *cut) if self._thread.platform == "telegram" else STALLS

    def _check_card(self, post):
        if not (post.streaming or post.text.startswith("⏳")):
            if post.text.startswith("⚠️"):
                self._find("lost", f"A run has failed: {post.text!r}")
        # Telegram gives a message's id only in the answer to its post. Without that, no bot can ever edit it.
        elif self._thread.platform == "telegram" and not post.earlier and self._was_cut_short(post):
            self._counts["cards out of reach on telegram"] += 1
        else:
            self._find("working", f"This is left unfinished: {post.text[:60]!r}")

    def _check_order(self, shown, expected):
        """A file follows the text of its answer, and comes before the next answer."""
        pieces = [*self._copies]
        for name in (piece for piece in shown if piece.endswith(".bin")):
            got = f"Got {name.removesuffix('.bin')}, done."
            if got in pieces:
                between = pieces[pieces.index(got) : pieces.index(name)]
                if not between or any(each.startswith("Answer to") for each in between):
                    self._find("order", f"{name} is not with its answer")
        texts, expected = ([each for each in side if not each.endswith(".bin")] for side in (shown, expected))
        if texts == [each for each in expected if each in texts]:
            return
        excused = {note.word for note in self._thread.notes if self._is_out_of_turn(note)}
        for group in (None, *excused):
            kept = [each for each in texts if _word(each) == group or not (group or _word(each) in excused)]
            if kept != [each for each in expected if each in kept]:
                self._find("order", f"The answers came as {[*dict.fromkeys(map(_word, kept))]}")
        self._counts["threads that slack reordered"] += 1

    def _is_out_of_turn(self, note):
        """Slack delivered it late, or would not show the history in which it was waiting."""
        answer = next((posts[0] for piece, posts in self._copies.items() if f"Got {note.word}" in piece), None)
        is_slack = self._thread.platform == "slack"
        return is_slack and (note.is_displaced or (answer and self._met(("history",), note.at, answer)))

    def _was_cut_short(self, post):
        """A thread's next post waits until this one is on record."""
        posts = self._history.posts(self._thread)
        following = next((later for earlier, later in pairwise(posts) if earlier is post), None)
        return self._met(self._doubts(), self._history.seen_at(post) - 1, following)

    def _met(self, names, since, post):
        """Whether such a fault touched this thread between that time and that post, or the end."""
        thread, until = self._thread, self._history.seen_at(post) if post else self._history.now
        return any(
            event.name.startswith(names)
            and event.platform in ("", thread.platform)
            and event.channel in ("", thread.chat.channel)
            and event.at <= until
            and event.until >= since - 1
            for event in self._history.events
        )


def _word(piece):
    return (found := NOTE.search(piece)) and found[0]
