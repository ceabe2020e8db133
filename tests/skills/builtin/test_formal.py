"""The formal-document skill. The parties are made up."""

import re

import pytest

from tests.skills.builtin.documents import build_each, faults, follow, inspected, output, pages, word_part

FRONT = "---\ntitle: Agreement\ndraft: false\nparties:\n  - Société Exemple | Client\n  - 示例公司 | Consultant\n---\n"
TYPED = """
## Recitals

The Client wants advice on ______ for {{fee}} from [Start date].

## 3. Services

3.1 The Consultant shall act under Section 7, clause 3.2 and Section 3 of the Act.
3.2 It shall:
(a) keep records of:
(i) time; and
(ii) costs; and
(b) report.

## Schedule A: Rates

See [the fees](#fees).

## 7. Fees

They are due monthly.

## Signatures

Signed: somebody
"""
LONG = "## Terms\n\n" + "The parties shall act in good faith towards each other.\n\n" * 52
MISTAKES = {
    "name": (f"{FRONT}## Term\n\nSee [#Fees].", "line 10: [#Fees] names no clause. The names are: term."),
    "number": (f"{FRONT}## Term\n\nSee clause 4.", "line 10: there is no clause 4"),
    "both": (f"{FRONT}## Term\n\nA.\n\n## Term\n\nSee [#Term].", "line 14: [#Term] could be clause 1 or 2"),
    "alone": ("# T\n\nText.", "an agreement needs at least two parties"),
    "kind": ("---\ntitle: T\ntype: will\n---\nText.", "line 3: type must be agreement or letter or policy"),
}


@pytest.fixture(scope="module")
def built(sandbox):
    sandbox.output("cp /mnt/skills/formal-document/templates/*.md .")
    sources = {"typed": FRONT + TYPED, "long": FRONT + LONG, "letter": None, "policy": None}
    sources |= {name: each[0] for name, each in MISTAKES.items()}
    return build_each(sandbox, "formal-document", sources, {"long": "pdf docx", "letter": "pdf", "policy": "pdf"})


@pytest.fixture(scope="module")
def example(sandbox):
    return follow(sandbox, "formal-document")


def test_the_example_meets_its_own_goal_in_both_formats(sandbox, example):
    goal, printed = example
    for piece in inspected(sandbox, "nda.pdf", "nda.docx").values():
        assert faults(sandbox, goal, piece) == []
        text = " ".join(piece.found.text.split())
        assert "any breach of clause 2.1." in text
        assert "The duties in clause 2 last for [Number of years] years." in text
    assert "Blanks to fill in: Effective date; Company’s address; Other party’s name;" in printed


def test_words_cross_references_follow_its_own_numbering(sandbox, example):
    body = word_part(sandbox, "nda.docx")
    targets = re.findall(r"REF (\w+)", body)
    assert len(targets) == 3
    assert all(re.search(f'</w:numPr></w:pPr><w:bookmarkStart w:id="\\d+" w:name="{each}"', body) for each in targets)


def test_typed_numbers_are_put_in_order_and_references_follow_them(sandbox, built):
    text = output(sandbox, "typed.md").decode().replace("\u00a0", " ")
    headings = ["Parties", "Recitals", "1 Services", "2 Fees", "Signatures", "Schedule A: Rates"]
    assert re.findall("^## (.*)", text, re.MULTILINE) == headings
    assert "1.1 The Consultant shall act under Section 2, clause 1.2 and Section 3 of the Act." in text
    assert "- (a) keep records of:\n\n  - (i) time; and\n  - (ii) costs; and\n- (b) report." in text
    assert "See clause 2." in text
    assert "somebody" not in text


def test_blanks_are_listed_however_they_were_written(built):
    assert "Blanks to fill in: Effective date; To be completed; fee; Start date." in built["typed"]
    assert "naming what counsel should check" in built["typed"]


def test_every_page_is_marked_as_a_draft_and_the_signatures_stay_together(sandbox, built):
    *earlier, last = texts = [page["text"] for page in pages(sandbox, "long.pdf")]
    assert len(earlier) > 1
    assert all(text.startswith("DRAFT FOR REVIEW") for text in texts)
    assert last.splitlines()[1] == "Signatures"
    assert all(part in last for part in ("Société Exemple", "示例公司", "Signature: Signature:", "Date: Date:"))
    assert "DRAFT FOR REVIEW" in word_part(sandbox, "long.docx", "header1")
    assert "titlePg" not in word_part(sandbox, "long.docx")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("letter", "Yours sincerely,\n[Sender’s name]\nSignature:"),
        ("policy", "an exception to clause 3.2.\nApproval\nApproved by"),
    ],
)
def test_each_template_builds(sandbox, built, name, expected):
    first, review = (page["text"].replace("\u00a0", " ") for page in pages(sandbox, f"{name}.pdf"))
    assert first.startswith("DRAFT FOR REVIEW")
    assert expected in first
    assert "Points for review" in review


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named(built, name):
    assert MISTAKES[name][1] in built[name]
