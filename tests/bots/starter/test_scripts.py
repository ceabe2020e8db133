"""The scripts that profile a table and run the model's code, in a real sandbox."""

import json

import pytest

from bots.starter import steps
from tests.bots.starter.thread import OUTPUTS, UPLOADS, block
from tests.core.workbench import sandboxed_workbench

SALES = b"region,amount\nnorth,10\nsouth,32.5\n"
ODD_NAME = "Q1 'sales' $(date) && 売上 (2).csv"


class Box:
    def __init__(self, sandboxes):
        self.sandboxes = sandboxes
        self.folders = sandboxes.folders(1)

    def upload(self, name, data):
        self.folders.write(f"{UPLOADS}/{name}", data)
        return f"{UPLOADS}/{name}"

    async def bash(self, command):
        return (await self.sandboxes.run(1, command)).describe()

    async def step(self, call):
        return steps.read_step(call, await self.bash(json.loads(call.arguments)["command"]))

    async def describe(self, *paths):
        return (await self.step(steps.describe(paths))).profile

    async def execute(self, code, *paths):
        return (await self.step(steps.execute(code, paths, repaired=False))).outcome


@pytest.fixture
async def box(tmp_path):
    async with sandboxed_workbench(tmp_path) as bench:
        yield Box(bench.sandboxes)


async def test_a_goal_ends_in_the_computed_figure_and_only_its_own_chart(box, thread, script):
    box.upload(ODD_NAME, SALES)
    box.folders.write(f"{OUTPUTS}/chart.png", b"from an earlier request")
    script.will_write(
        block("total = df['Amount'].sum()"),
        block("total = df['amount'].sum()\ndf.plot.bar(x='region')\nplt.show()"),
        "The total is 42.5.",
    )
    thread.say("What is the total? Chart it.", ODD_NAME)
    for _ in range(3):
        thread.returns(await box.bash((await thread.call("bash"))["command"]))
    assert "'region': one of 'north', 'south'" in script.last_seen
    assert "KeyError: 'Amount'\nin the line: total = df['Amount'].sum()" in script.last_seen

    assert await thread.call("present_files", "Attached.") == {"filepaths": [f"{OUTPUTS}/chart-2.png"]}
    with box.folders.open(f"{OUTPUTS}/chart-2.png") as chart:
        assert chart.read(4) == b"\x89PNG"
    assert await thread.answer() == "The total is 42.5."
    assert "total = 42.5" in script.last_seen


async def test_tables_are_read_as_people_save_them(box):
    await box.bash(
        "python -c \"import openpyxl; book = openpyxl.Workbook(); book.create_sheet('Blank'); "
        "[book.active.append(row) for row in [['day', 'amount'], ['2024-01-13', 1234.5], ['2024-02-01', 7]]]; "
        f"book.save('{UPLOADS}/book.xlsx')\""
    )
    profile = await box.describe(
        box.upload("german.csv", b"\xef\xbb\xbfday;amount\r\n13.01.2024;1.234,50\r\n01.02.2024;7\r\n;\r\n"),
        box.upload("tabs.tsv", b"day\tamount\n2024/01/13\t1234.5\n2024/02/01\t7\n"),
        box.upload("american.csv", b'day, amount\n1/13/2024,"$1,234.50"\n2/1/2024,$7\n'),
        box.upload("british.csv", b"day,amount\n13/01/2024,1234.5,\n01/02/2024,7,\n"),
        f"{UPLOADS}/book.xlsx",
    )
    assert [table.split(", 2 rows, with these columns:\n")[1] for table in profile.tables] == [
        "- 'day': datetime64, from 2024-01-13 to 2024-02-01\n- 'amount': float64, from 7 to 1234.5"
    ] * 5


async def test_rows_and_cells_that_would_bend_a_result_are_dealt_with_and_mentioned(box, thread, script):
    report = "Sales, Q1;;\n;;\nregion;amount;cost\nnorth;(1,5);3\nsouth;−2;#DIV/0!\nwest;7;4\nTotal;3,5;7\n"
    box.upload("report.csv", report.encode())
    script.will_write(block("total = df['amount'].sum()"), "The total is 3.5.")
    thread.say("What is the total?", "report.csv")
    for _ in range(2):
        thread.returns(await box.bash((await thread.call("bash"))["command"]))
    assert (await thread.answer()).split("\n\n") == [
        "The total is 3.5.",
        "In `report.csv`, I took row 3 as the header.",
        "In `report.csv`, I left out the last row, `Total`.",
        "In `report.csv`, `cost` holds `#DIV/0!` in row 5, which I read as missing (1 such in all).",
    ]


async def test_an_unreadable_file_gets_a_message_that_names_the_cause(box):
    cases = {
        "empty.csv": (b"", "it is empty"),
        "header.csv": (b"a,b\n", "no rows"),
        "ragged.csv": (b"a,b\n1,2\n1,2,3\n", "row 3 has 3 fields"),
        "wide.csv": (b"a,b\n1,2,3\n", "the header in row 1 has 2"),
        "cut.xlsx": (b"PK\x03\x04", "not an Excel workbook"),
    }
    paths = [box.upload(name, data) for name, (data, _) in cases.items()]
    assert "`gone.csv`: No such file" in (await box.describe(f"{UPLOADS}/gone.csv")).problem
    # One interpreter for all of them: importing pandas is what takes the time.
    code = f"from {steps.PACKAGE}.describe import profile; [print(profile([path]).problem) for path in {paths}]"
    problems = (await box.bash(f'python -c "{code}"')).splitlines()
    for problem, (name, (_, cause)) in zip(problems, cases.items(), strict=True):
        assert f"`{name}`" in problem
        assert cause in problem


async def test_small_values_are_reported_and_each_chart_is_saved_once(box):
    await box.describe()
    outcome = await box.execute(
        "long = pd.Series(range(1000))\n"
        "shares = pd.Series({'north': 0.25})\n"
        "for index in range(2000): print('row', index)\n"
        "plt.plot([1, 2]); plt.show(); plt.savefig('shown first.png')\n"
        "plt.plot([2, 1]); plt.close()\n"
        "long.sum()\n"
    )
    assert outcome.results.startswith("shares = \nnorth   0.25\nlast_value = 499500\n\nrow 0\n")
    assert outcome.results.endswith("row 1999")
    assert len(outcome.results) < 2000
    assert outcome.files == [f"{OUTPUTS}/chart.png", f"{OUTPUTS}/shown first.png"]


async def test_code_that_yields_nothing_counts_as_a_failure(box):
    await box.describe()
    assert "printed nothing" in (await box.execute("def total(): return 1")).error
