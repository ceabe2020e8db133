"""The data-analysis skill: its instructions, its charts and its spreadsheets."""

import csv
import io
import json
import re

import skills
from core.tools.goal import SetGoal
from sandbox.folders import OUTPUTS, UPLOADS

INSTRUCTIONS = (skills.BUILTIN / "data-analysis" / "SKILL.md").read_text()
DESCRIBE = re.search(r"`(python \S+) FILE`", INSTRUCTIONS)[1]
SALES = "Umsatz;\n;\nregion;amount\nZürich;1.200,50\n東京;3.000\nZürich;99,50\nSumme;4.300\n"

DRAWING = """
import itertools, warnings, numpy as np, pandas as pd
from matplotlib.figure import Figure
from skills.kit import plots
from skills.kit.charts import plt, save, style

warnings.filterwarnings("error", "Glyph|constrained_layout")
savefig = Figure.savefig

def inspected(figure, path, **options):
    savefig(figure, path, **options | {"dpi": 40})
    figure.draw_without_rendering()
    texts = [*figure.texts]
    for axes in figure.axes:
        texts += [*axes.texts, axes.xaxis.label, axes.yaxis.label, *(axes.legend_.texts if axes.legend_ else ())]
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            texts += [tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
    texts = [text for text in texts if text.get_visible() and text.get_text()]
    print("TEXTS", path.stem, [text.get_text() for text in texts])
    for one, other in itertools.combinations(texts, 2):
        assert not one.get_window_extent().overlaps(other.get_window_extent()), (path, one, other)

Figure.savefig = inspected
names = ["Société des Eaux et Forêts du Grand Est, Besançon", "東京電力とその関連会社" * 3, "$5 to $10", "서울"]
data = pd.DataFrame({"name": names * 6, "month": pd.period_range("2023-01", periods=24, freq="M")})
data = data.assign(side=["国内"] * 12 + ["Übersee"] * 12, amount=np.arange(-3, 21) * 1e8, cost=np.arange(24) * 2)
plots.line(data, "month", "amount", by="side", title="Long words " * 12, path="line.png")
plots.bar(data, "name", "amount", by="side", agg="sum", title="売上", path="grouped.png")
plots.bar(data, "month", "amount", by="name", stacked=True, title="Stacked", path="stacked.png")
plots.bar(data.groupby("side")["cost"].sum(), "side", "cost", title="Costs", ylabel="Cost ($)", path="bar.png")
plots.scatter(data, "cost", "amount", by="name", title="Scatter", path="scatter.png")
plots.histogram(data, "amount", title="Histogram", path="histogram.png")
plots.box(data, "name", "cost", title="Box", path="box.png")
plots.heatmap(data, "month", "name", "cost", title="Heat", path="heat.png")
axes = plt.subplots()[1]
axes.semilogy([1, 1000])
axes.set(title="Growth", xlabel="Step", ylabel="Cells")
save(axes.figure, "log.png")
"""

REFUSALS = """
import pandas as pd
from skills.kit import plots
from skills.kit.charts import ChartError, plt, save

def drawn(values, **labels):
    axes = plt.subplots()[1]
    axes.plot(values)
    axes.set(**labels)
    save(axes.figure, "refused.png")

data = pd.DataFrame({"k": list("aabcdefghi"), "v": range(10)})
where = {"title": "T", "path": "refused.png"}
for attempt in [
    lambda: drawn([float("nan")], title="T", xlabel="x", ylabel="y"),
    lambda: drawn([1, 2], xlabel="x"),
    lambda: plots.bar(data[data.v > 99], "k", "v", **where),
    lambda: plots.bar(data, "k", "V", **where),
    lambda: plots.bar(data, "v", "k", **where),
    lambda: plots.bar(data, "k", "v", **where),
    lambda: plots.scatter(data, "v", "v", by="k", **where),
]:
    try:
        attempt()
    except ChartError as error:
        print(error)
"""


def test_the_example_makes_the_files_of_its_goal_and_the_same_bytes_each_time(sandbox):
    goal = SetGoal(**json.loads(re.search(r'`(\{"objective.*\})`', INSTRUCTIONS)[1]))
    example = re.search(r"```bash\n(.*?)```", INSTRUCTIONS, re.DOTALL)[1]
    sandbox.write(f"{UPLOADS}/sales.csv", SALES)

    said = sandbox.output(example)
    chart, workbook = files = [sandbox.read(f"{OUTPUTS}/{name}") for name in goal.files]

    assert "All regions: 4300" in said
    assert re.search(r"東京 +3000\nZürich +1300\n", said)
    assert "I left out the last row, `Summe`" in said
    assert "Warning" not in said
    assert chart.startswith(b"\x89PNG")
    assert workbook.startswith(b"PK")
    sandbox.output(example)
    assert [sandbox.read(f"{OUTPUTS}/{name}") for name in goal.files] == files


def test_a_description_gives_the_columns_and_what_must_be_settled(sandbox):
    sandbox.write("visits.csv", "day,count\n01/02/2024,5\n01/02/2024,5\n03/02/2024,\n")

    result = sandbox.run(f"{DESCRIBE} gone.csv visits.csv")

    assert result.exit_code == 1
    for fact in ("`gone.csv`: No such file", "3 rows and 2 columns", "1 missing", "earlier one: 1", "dayfirst=True"):
        assert fact in result.output


def test_every_kind_of_chart_shows_awkward_labels_without_overlap_and_prints_its_figures(sandbox):
    said = sandbox.python(DRAWING)

    texts = dict(re.findall(r"TEXTS (\w+) (.*)", said))
    assert len(texts) == 9
    assert all(f"'{text}'" in texts["bar"] for text in ("Costs", "Cost ($)", "Side", "国内", "132", "420"))
    assert all(f"'{text}'" in texts["grouped"] for text in ("$5 to $10", "Übersee", "4.8B", "Amount (sum)"))
    assert "'1,000'" in texts["log"]
    assert re.search(r"\$5 to \$10 +900000000 +4500000000\n", said)
    assert "Pearson's r: 1.0000" in said


def test_a_chart_that_would_be_empty_unlabelled_or_misleading_is_refused(sandbox):
    causes = ["no data", "a title (ax.set_title) and a label on its y axis", "no data", "The columns are ['k', 'v']"]
    causes += ["must hold numbers", 'Pass agg="sum"', "9 series are too many"]

    for line, cause in zip(sandbox.python(REFUSALS).splitlines(), causes, strict=True):
        assert cause in line
    assert sandbox.run(f"test -e refused.png -o -e {OUTPUTS}/refused.png").exit_code == 1


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(sandbox):
    texts = ["=1+1", "{=A1}", "@SUM(A1)", "a;-2+3", "https://example.com", "007"]
    said = sandbox.python(
        f"""
import json, openpyxl, pandas as pd
from skills.kit.tables import save_table
data = pd.DataFrame({{"=name": {texts}, "amount": -1.5, "day": pd.Timestamp("2024-01-13")}})
save_table(data.set_index("=name"), "text.csv")
book = openpyxl.load_workbook(save_table({{"a/b": data, "A:B": data.amount}}, "text.xlsx"))
rows = [[[str(cell.value), cell.data_type, bool(cell.hyperlink)] for cell in row] for row in book.active]
print(json.dumps([book.sheetnames, rows]))
"""
    )

    names, rows = json.loads(said.splitlines()[-1])
    assert names == ["a b", "A B 2"]
    assert [row[0] for row in rows] == [[text, "s", False] for text in ["=name", *texts]]
    assert rows[1][1:] == [["-1.5", "n", False], ["2024-01-13 00:00:00", "d", False]]
    lines = list(csv.reader(io.StringIO(sandbox.read(f"{OUTPUTS}/text.csv").decode("utf-8-sig"))))
    assert [line[0] for line in lines] == ["'=name", "'=1+1", "{=A1}", "'@SUM(A1)", "a;'-2+3", *texts[4:]]
    assert lines[1][1:] == ["-1.5", "2024-01-13"]
