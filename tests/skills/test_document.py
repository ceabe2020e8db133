import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.document import parse
from skills.errors import SkillError
from tests.skills.samples import text

CLEAN = text("report", "Café totals.", "# Steps\n\n---\n\n    indented")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(": ", ":\xa0"),
        "\n" + CLEAN.rstrip(),
        CLEAN.replace("---\n", "--- \n", 2),
        CLEAN.replace("Café totals.", ">\n  Café\n  totals."),
        CLEAN.replace("Café totals.", '"Café totals." # short'),
        CLEAN.replace("name:", "license: MIT\nallowed-tools: Bash(git:*) Read\nmetadata:\n  version: 1.0\nname:"),
    ],
)
def test_it_reads_the_same_however_it_was_saved(saved):
    read = parse(saved.encode(), "report")
    assert (read.name, read.description, read.remarks) == ("report", "Café totals.", ())
    assert read.body == "# Steps\n\n---\n\n    indented"


@pytest.mark.parametrize(
    ("front", "description", "remark"),
    [
        ("name: report\ndescription: Use when: asked", "Use when: asked", "line 3: the value of description is not"),
        ("description: Use when:\n  one: two\nx: 1\nname: report", "Use when: one: two", "line 4: x is not a field"),
        ("name: report\ndescription: Posts to #ops daily", "Posts to #ops daily", "line 3: the value of description"),
        ("name: report\ndescription: `a` b", "`a` b", "Put it in quotes"),
        ("name: report\ndescription: d\nargument-hint: [a] [b]", "d", "line 4: argument-hint is not a field"),
        ("name: Report\ndescription: d", "d", "line 2: the name should be in lower case"),
        ("name: other\ndescription: d", "d", "line 2: the name is other, and the folder is report"),
        ("name: report\ndescription: " + "d" * 1025, "d" * 1024, "line 3: the description has 1025 characters"),
        ("name: report\ndescription: c\ndescription: d", "d", "line 4: description is given twice"),
        ("name: report\ndescription: d\nallowed-tools: [Read]", "d", "line 4: allowed-tools should be text"),
        ("name: report\ndescription: d\nmetadata:\n  a: [b]", "d", "line 4: metadata should be keys with text"),
        ("name: report\ndescription: d\ncompatibility: " + "c" * 501, "d", "line 4: compatibility should have"),
    ],
)
def test_what_bends_the_format_loads_with_a_remark(front, description, remark):
    read = parse(f"---\n{front}\n---\nBody".encode(), "report")
    assert read.description == description
    assert remark in "\n".join(read.remarks)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "line 1: there is no front matter"),
        (b"# Title\n---\nname: a\n---", "line 1: there is no front matter"),
        (b"---\nname: a\ndescription: d\n", "line 1: the front matter is not closed"),
        (b"---\n---\n", "must be lines like"),
        (b"---\nname: a\n---\n", "has no description"),
        (b"---\ndescription: d\n---\n", "has no name"),
        (b"---\nname: a\ndescription:\n---\n", "line 3: the description is empty"),
        (b"---\nname: a\ndescription: [d]\n---\n", "line 3: the description must be text"),
        (b"---\nname: ../a\ndescription: d\n---\n", "line 2: the name must be"),
        (text("a" * 65).encode(), "line 2: the name must be up to 64"),
        (b"---\nname: [a\ndescription: d\n---\n", "line 2: the front matter is not valid YAML"),
        (b'---\nname: a\ndescription: "d\nlicense: MIT\n---\n', "line 3: the front matter is not valid YAML"),
        (b"---\nname: a\ndescription: '\x1b[2J'\n---\n", "line 3: the front matter holds a control character"),
        (text("a", "caf\xe9").encode("cp1252"), "line 3: this is not UTF-8"),
        (text("a").encode("utf-16"), "line 1: this is not UTF-8"),
    ],
)
def test_what_cannot_be_used_names_the_line_and_the_cause(content, cause):
    with pytest.raises(SkillError, match=cause):
        parse(content)


def test_a_description_is_one_line_that_cannot_steer_a_terminal():
    assert parse(text("2048", r'"a\e[2J\nb\ud800\u200d"').encode()).description == "a\ufffd[2J b\ufffd\u200d"


@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"\n\n \t:#-?[]{}\"'|>&*!%\\", "name: ", "description: ", "a", "\\UFFFFFFFF"])))
def test_any_front_matter_is_read_or_refused_with_a_line(pieces):
    try:
        said = parse(f"---\nname: a\ndescription: {''.join(pieces)}\n---\n".encode()).remarks
    except SkillError as error:
        said = [str(error)]
    assert all(line.startswith("SKILL.md, line ") for line in said)
