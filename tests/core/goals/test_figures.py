import json

import pytest

from core.goals.evidence import gather
from core.goals.numbers import Known, figures_in, values_in
from storage.records import Entry


def loose(prose, printed=""):
    known = Known(value for value, _, _ in values_in(printed))
    return [figure.written for figure in figures_in(prose) if not known.bears_out(figure)]


@pytest.mark.parametrize(
    ("prose", "printed"),
    [
        ("It rained 1,232.8 mm.", "2014,1232.7999999"),
        ("About 1,200 mm.", "1232.8"),
        ("It fell by 13.4%.", "change -0.13372"),
        ("Revenue was $4.2 million.", "4213000"),
        ("Revenue was $4.2M.", "4,213 (thousands)"),
        ("Revenue was 4,213,000.", "revenue_k 4213"),
        ("Revenue was 3,100,000 euros.", "€3.1 million"),
        ("Output was 21.9 TWh.", "21933"),
        ("That is 48.5 inches.", "1232.8"),
        ("It took 2.5 hours.", "9000 s"),
        ("Es fielen 1.232,8 mm, also 42,5 % mehr.", "1232.8 0.425"),
        ("It is 1232.8.", "1.232,8"),
        ("From $4.2–4.8 million, or 12.5 to 15.2 percent.", "4213000 4790000 0.125 0.152"),
        ("p = .003", "2.9e-03"),
        ("売上は4.2億円でした。", "420000000"),
    ],
)
def test_rounding_units_and_notation_are_allowed_for(prose, printed):
    assert loose(prose)
    assert not loose(prose, printed)


@pytest.mark.parametrize(
    ("prose", "printed", "figures"),
    [
        ("It rained 1,233.9 mm.", "1232.8", ["1,233.9"]),
        ("About 1,000 mm.", "1400", ["1,000"]),
        ("Up 5%, or 3x, to $7.", "", ["5%", "3x", "$7"]),
        ("From 18–25% in 2021.", "18", ["25%"]),
        ("This week 4,213 people came, and in March 250 left.", "", ["4,213", "250"]),
        ("We have 42 shops.", "0.42 4200", ["42"]),
        ("Share | 31.5 | 28.0", "31.5", ["28.0"]),
        ("売上は42%増えた。", "", ["42%"]),
    ],
)
def test_what_nothing_bears_out_is_named(prose, printed, figures):
    assert loose(prose, printed) == figures


@pytest.mark.parametrize(
    "prose",
    [
        "In 2019–20 and 2023, 3 of the 12 teams met on 15 March, March 21, 2024-03-09 and 15/03/2024, at 14:30.",
        "See Section 2.3, Figure 14, § 16600, pp. 112–130 and [14, 15].",
        "14.2 Governing law",
        "Am 15. März 2020, le 31 janvier 2024, el 20 de marzo de 2024 (Example Lab, 2023a, 2023b).",
        "COVID-19, GPT-4, ViT-B/16, Q3, the 21st and the 1990s, on Python 3.11 or 3.12.1.",
        "A 95% confidence interval, from https://example.org/2024/1234.56 and `LIMIT 500`.",
    ],
)
def test_dates_labels_and_names_are_no_figures(prose):
    assert not loose(prose)


@pytest.mark.parametrize("text", ["1" + ",000" * 200, "7" + ",123" * 200, "12,34," * 20_000], ids=len)
def test_endless_digits_are_read_without_overflow_or_backtracking(text):
    assert loose(f"Up 99.5%. {text}", text)[0] == "99.5%"


def evidence(*steps):
    """Each step is a tool's name, its arguments and its result."""
    messages = []
    for number, (name, arguments, result) in enumerate(steps):
        called = {"id": str(number), "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [called]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": result})
    return gather("", [Entry(number, 1, 1, message, [], 0) for number, message in enumerate(messages)])


DRAFT = ("write_file", {"path": "report.md", "content": "Output rose 13.7% at https://a.example/x"}, "Wrote 13.7 KB")
BUILD = ("bash", {"command": "python build.py report.md built.pdf"}, "Wrote built.pdf")
NOTE = ("note_findings", {"findings": [{"subject": "Output", "predicate": "rose", "object": "13.7%"}]}, "Noted.")


@pytest.mark.parametrize(
    ("steps", "counts"),
    [
        ([DRAFT], False),
        ([DRAFT, ("read_file", {"path": "report.md"}, "13.7")], False),
        ([DRAFT, ("bash", {"command": "pdftotext built.pdf -"}, "Summary\nOutput rose 13.7% at")], False),
        ([("bash", {"command": "python - <<E\ndata = [13.7, 9.2]\nprint(data)\nE"}, "[13.7, 9.2]")], False),
        ([("bash", {"command": "echo 13.7 > d.csv"}, ""), ("bash", {"command": "cat d.csv"}, "13.7")], False),
        ([DRAFT, BUILD, ("bash", {"command": "pdftotext built.pdf -"}, "Output\n13.7")], False),
        ([NOTE, ("read_file", {"path": ".hartline/findings.txt"}, "Output | rose | 13.7% [S1]")], False),
        *(
            (
                [
                    ("use_tool", {"name": NOTE[0], "arguments": given}, ""),
                    ("bash", {"command": "cat findings.txt"}, "13.7"),
                ],
                False,
            )
            for given in (NOTE[1], json.dumps(NOTE[1]))
        ),
        ([DRAFT, ("bash", {"command": "grep 13.7 .hartline/S1.txt"}, "> Output rose 13.7% at the firm")], True),
        ([DRAFT, ("bash", {"command": "python growth.py"}, "growth 0.13702")], True),
        ([DRAFT, ("web_fetch", {"url": "https://b.example"}, "Output rose 13.7% at the firm")], True),
        ([("use_tool", {"name": "sales_query"}, '{"growth": 13.7}')], True),
    ],
)
def test_an_echo_of_the_models_own_writing_is_no_evidence(steps, counts):
    [figure] = figures_in("It rose 13.7%.")
    assert evidence(*steps).numbers.bears_out(figure) == counts


def test_a_pages_footnote_marks_and_dates_bear_out_nothing():
    known = evidence(("web_fetch", {}, "> On 2024-03-27 at 10:45, 61% agreed.[38]")).numbers
    assert [each.written for each in figures_in("27%, 45%, 61%, 38%") if known.bears_out(each)] == ["61%"]


def test_an_address_counts_as_given_only_if_it_came_from_outside_and_is_no_mere_search_hit():
    shown = ("bash", {"command": "cat *"}, "https://a.example/x https://data.example/row")
    page = ("read_file", {"path": ".hartline/S3.txt"}, "> See also https://mentioned.example")
    assert evidence(DRAFT, shown, page, ("web_search", {}, "https://hit.example")).addresses == {"data.example/row"}
