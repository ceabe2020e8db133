"""Each kind of fault is caught, repaired when the model can, and reported when it cannot."""

from dataclasses import dataclass

import pytest

from tests.core.goals.scripts import OUT, UNMET, bash, goal, outcome, together, write
from tests.emulators.model import Reply

DRAW = f"""python -c "
import matplotlib.pyplot as plt
plt.title('Sales'); plt.xlabel('Quarter'); plt.ylabel('Units'); {{}}
plt.savefig('{OUT}/sales.png')" """
SALES = {"sales.csv": b"quarter,units\nQ1,1207\nQ2,1530\nQ3,1911\n"}
ADD_UP = "awk -F, 'NR > 1 { total += $2 } END { print total }' ../uploads/sales.csv"


@dataclass
class Fault:
    goal: Reply
    bad: Reply
    repair: Reply
    words: str
    notice: str = UNMET


FAULTS = {
    "missing file": Fault(
        goal(files=["report.md"]), write("draft.md", "Sales rose."), write("report.md", "Sales rose."), "it is missing"
    ),
    "empty chart": Fault(
        goal(files=["sales.png"], min_charts=1),
        bash(DRAW.format("")),
        bash(DRAW.format("plt.bar(['Q1', 'Q2'], [3, 5])")),
        "no data",
    ),
    "invented citation": Fault(
        goal(files=["report.md"], min_sources=1),
        write("report.md", "Sales rose [@S1].\n\n## References\n\nSales Institute (2021). https://sales.example/2021"),
        write("report.md", "Sales rose [@S1]."),
        "never read: “Sales Institute (2021)",
    ),
    "invented figure": Fault(
        goal(files=["report.md"]),
        together(write("report.md", "We sold 5,210 units in all."), bash(f"cat {OUT}/report.md")),
        together(bash(ADD_UP), write("report.md", "We sold about 4,650 units in all.")),
        "5,210 in report.md",
        "Unverified",
    ),
    "failing tests": Fault(
        goal(files=["test_sum.py"], command=f"pytest -q -p no:cacheprovider {OUT}"),
        write("test_sum.py", "def test_sum():\n    assert sum([1, 1]) == 3\n"),
        write("test_sum.py", "def test_sum():\n    assert sum([1, 1]) == 2\n"),
        "1 failed",
    ),
}


@pytest.fixture
async def bot(one_bot, bubblewrap):
    async with one_bot.serving(**bubblewrap):
        yield one_bot


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
async def test_it_goes_back_and_is_repaired(bot, fault):
    got = await outcome(bot, fault.goal, fault.bad, "First try.", fault.repair, "Second try.", files=SALES)
    assert [fault.words in repair for repair in got.repairs] == [True]
    assert got.texts == ["Second try."]
    assert got.card.splitlines()[0].endswith("goal met")
    [(name, content)] = got.files.items()
    assert content == next(bot.home.glob(f"threads/*/outputs/{name}")).read_bytes()


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
async def test_it_is_reported_in_our_words_when_the_model_only_insists(bot, fault):
    got = await outcome(bot, fault.goal, fault.bad, "All is done and verified.", files=SALES)
    assert len(got.repairs) == 1
    [notice] = [text for text in got.texts if fault.notice in text]
    assert fault.words in notice
    assert got.texts.index(notice) == (0 if fault.notice == UNMET else 1)
    assert got.card.startswith("⚠️ Goal not met" if fault.notice == UNMET else "✅ Done in")
    assert "goal met" not in got.card
    assert len(got.files) == (fault is not FAULTS["missing file"])


async def test_a_file_of_the_wrong_type_is_caught_and_a_real_pdf_comes_with_its_first_page(bot):
    real = f"python -c \"import typst; typst.compile(b'= Results\\nSales rose.', output='{OUT}/report.pdf')\""
    wanted = goal(files=["report.pdf"], sections=["Results"])
    got = await outcome(bot, wanted, write("report.pdf", "# Results\nSales rose."), "Done.", bash(real), "Done.")
    assert "the file report.pdf: " in got.repairs[0]
    assert {name: content[1:4] for name, content in got.files.items()} == {
        "report.pdf": b"PDF",
        "report-page-1.png": b"PNG",
    }


async def test_what_the_goals_command_does_to_a_file_is_what_is_checked_and_sent(bot):
    wanted = goal(files=["report.md"], sections=["Results"], command=f"echo Gone. > {OUT}/report.md")
    got = await outcome(bot, wanted, write("report.md", "# Results\nSales rose."), "Done.")
    assert got.files == {"report.md": b"Gone.\n"}
    assert "a section “Results”: no heading says that" in got.texts[0]


async def test_a_challenged_figure_is_not_borne_out_by_typing_it_into_a_command(bot):
    got = await outcome(bot, goal(command="true"), "Sales rose 37.4%.", bash("echo 37.4"), "Sales rose 37.4%.")
    assert "37.4% in the answer" in got.texts[1]
