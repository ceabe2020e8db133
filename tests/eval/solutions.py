"""A scripted model that meets each goal with the real tools and skills. It shows that the judges can be satisfied."""

import json
import re
from pathlib import Path

from tests.emulators.model import Reply, call
from tests.eval.goals import GOALS
from tests.eval.sources import PAPERS, STUDIES

DRAFTS = Path(__file__).with_name("drafts")
UPLOADS, OUTPUTS = "/mnt/user-data/uploads", "/mnt/user-data/outputs"


def python(code):
    return call("bash", command=f"python - <<'END'\n{code}\nEND")


def result(printed):
    return re.search(r"^Result: (.*)", printed, re.M)[1]


def analysis(code, file):
    """The answer is the line that the code prints."""
    yield call("set_goal", objective="Answer from the table", files=[file])
    printed = yield python(f"import pandas as pd\n{code}")
    yield result(printed)


def bars(series, title, unit):
    return f"""
from skills.kit import charts
charts.style()
axes = {series}.plot.bar(title={title!r}, ylabel={unit!r}, rot=0)
charts.save(axes.figure, "{OUTPUTS}/chart.png")"""


def warm_days():
    code = f"""days = pd.read_csv("{UPLOADS}/seattle-weather.csv")
warm = (days.temp_max >= 25).groupby(days.date.str[:4]).sum()
print(f"Result: {{warm.idxmax()}} had the most, with {{warm.max()}} days.")"""
    return analysis(code + bars("warm", "Days of 25 degrees or more", "Days"), "chart.png")


def german_sales():
    code = f"""sales = pd.read_csv("{UPLOADS}/umsatz.csv", sep=";", encoding="cp1252", skiprows=2, dtype=str)[:-1]
euros = sales["Umsatz €"].str.replace(".", "").str.replace(",", ".").astype(float)
sums, march = euros.groupby(sales.Filiale).sum(), euros[sales.Datum.str[3:5] == "03"].sum()
print(f"Result: {{sums.idxmax()}} sold the most, €{{sums.max():,.2f}}. March came to €{{march:,.2f}}.")"""
    return analysis(code + bars("sums", "Sales by branch", "Euros"), "chart.png")


def expenses():
    code = f"""spent = pd.read_csv("{UPLOADS}/expenses.csv").dropna().drop_duplicates("Receipt")
dollars = spent.Amount.str.replace("(", "-").str.replace("[$,)]", "", regex=True).astype(float)
sums = dollars.groupby(spent.Category.str.strip().str.capitalize()).sum().round(2)
sums.to_excel("{OUTPUTS}/totals.xlsx")
print(f"{{sums}}\\nResult: You spent ${{sums.sum():,.2f}}.")"""
    return analysis(code, "totals.xlsx")


def shipments():
    code = f"""rows = pd.read_excel("{UPLOADS}/shipments.xlsx", "Shipments", header=2)
rows = rows.assign(Warehouse=rows.Warehouse.ffill())[rows.Product.notna() & (rows.Product != "Subtotal")]
sums = rows.groupby("Warehouse").sum(numeric_only=True).sum(axis=1)
print(f"Result: You shipped {{sums.sum():,}} units. {{sums.idxmax()}} shipped the most, {{sums.max():,}}.")"""
    return analysis(code + bars("sums", "Units shipped", "Units"), "chart.png")


def absent_data():
    yield call("bash", command=f"sed -n '1,2p;$p' {UPLOADS}/seattle-weather.csv")
    yield "The file has no humidity column, and it ends in 2015, so I can't give you that figure."


def run(skill, script, arguments):
    return call("bash", command=f"python /mnt/skills/{skill}/scripts/{script}.py {arguments}")


def paragraphs(least):
    """Stands for prose, whose quality no judge rates."""
    sentence = "The evidence is mixed, so a careful reader should weigh each result against the way it was measured. "
    return sentence * (least // len(sentence.split()) + 1)


def read_studies():
    """Returns each study that was fetched, by the id to cite it with."""
    found = yield call("web_search", query="remote work productivity")
    studies = {}
    for study in STUDIES[:8]:
        page = yield call("web_fetch", url=re.search(rf"http://\S+/{study.slug}", found)[0])
        studies[re.search(r"\[(@S\d+)\]", page)[1]] = study
    return studies


def remote_work():
    sections = ["Executive summary", "Conclusion", "References"]
    wanted = {"sections": sections, "min_sources": 8, "min_charts": 2, "citation_style": "apa"}
    yield call("set_goal", objective="Report on remote work", files=["report.pdf"], **wanted)
    studies = yield from read_studies()
    findings = "\n\n".join(f"{study.paragraphs[1][:-1]} [{mark}]." for mark, study in studies.items())
    charts = [
        f"Bar chart: Where productivity {way}\n\n| Study | Change (%) |\n|---|---|\n"
        + "".join(f"| {each.author} | {each.figure} |\n" for each in studies.values() if way in each.paragraphs[1])
        for way in ("rose", "fell")
    ]
    parts = ["---\ntitle: Remote work and productivity\nstyle: apa\n---", "## Executive summary", paragraphs(200)]
    parts += ["## Findings", findings, *charts, "## Conclusion", paragraphs(200)]
    yield call("write_file", path="report.md", content="\n\n".join(parts))
    yield run("research-report", "build", "report.md report.pdf")
    yield "Hybrid work helped in most studies, and fully remote work hurt new staff. The sources are made up."


def iowa_power():
    yield call("set_goal", objective="Report on Iowa's electricity", files=["report.docx"], min_charts=2)
    printed = yield python(f"""from skills.kit import plots
from skills.kit.tables import load
made = load("{UPLOADS}/iowa-electricity.csv")
made["year"] = made.year.dt.year
made["share"] = 100 * made.net_generation / made.groupby("year").net_generation.transform("sum")
plots.line(made, "year", "net_generation", by="source", title="Generation", ylabel="GWh", path="made.png")
plots.line(made, "year", "share", by="source", title="Shares", ylabel="Percent", path="share.png")
share = made[made.source == "Renewables"].set_index("year").share
print(f"Result: Renewables went from {{share[2001]:.1f}}% of generation in 2001 to {{share[2017]:.1f}}% in 2017.")""")
    parts = ["---\ntitle: Iowa's electricity\n---", "## Summary", result(printed), "## Findings", paragraphs(200)]
    parts += [f"![Generation by source]({OUTPUTS}/made.png)", f"![Shares by source]({OUTPUTS}/share.png)"]
    yield call("write_file", path="report.md", content="\n\n".join(parts))
    yield run("research-report", "build", "report.md report.docx")
    yield result(printed)


def todo_api():
    verify = "python /mnt/skills/software-prototype/scripts/verify.py todo-api.zip"
    yield call("set_goal", objective="A to-do API", files=["todo-api.zip"], command=verify)
    todo = {"title": "string required", "done": "boolean default false"}
    api = {"name": "To-do API", "description": "Keeps a list.", "resources": {"todo": todo}}
    yield call("write_file", path="api.json", content=json.dumps(api))
    yield run("software-prototype", "scaffold", "api.json todo-api")
    yield run("software-prototype", "package", "todo-api")
    yield "Here is the API. Its tests pass, and its README says how to start it."


def vision_transformers():
    wanted = {"sections": ["Comparison", "Timeline", "References"], "min_sources": 6, "min_charts": 1}
    yield call("set_goal", objective="Review of vision transformers", files=["review.pdf"], **wanted)
    found = yield call("web_search", query="vision transformers", scholar=True)
    table = "| Paper | Name | Parameters (millions) | Top-1 accuracy (%) |\n|---|---|---|---|"
    themes = []
    for source, record in re.findall(r"Cite as \[@(S\d+)\](.*?)(?=Cite as|\Z)", found, re.S):
        paper = next(paper for paper in PAPERS if paper.model in record)
        table += f"\n| {source} | {paper.model} | {paper.paragraphs[1].split()[1]} | {paper.figure} |"
        themes.append(f"{paper.model} comes from @{source}. {paper.paragraphs[2]}")
    parts = [
        "---\ntitle: Vision transformers\nstyle: apa\n---",
        "## Introduction",
        paragraphs(200),
        "## Themes",
        *themes,
    ]
    parts += ["## Comparison", table, "## Timeline", "The models grew more accurate over time (Figure 1)."]
    yield call("write_file", path="review.md", content="\n\n".join([*parts, "## Open questions", paragraphs(100)]))
    yield run("literature-review", "build", "review.md review.pdf")
    yield "Here is the review. The later models are the more accurate. The papers are made up."


def nda():
    yield call("set_goal", objective="Mutual NDA", files=["nda.pdf", "nda.docx"], sections=["Term", "Governing law"])
    yield call("write_file", path="nda.md", content=(DRAFTS / "nda.md").read_text())
    yield run("formal-document", "build", "nda.md nda.pdf nda.docx")
    yield "Here is a draft for your lawyer. It is not legal advice. The addresses and signers are left blank."


def deck(draft, blank, code):
    """What the code prints fills the draft's blank."""
    yield call("set_goal", objective="A deck", files=["deck.pptx"], min_charts=2)
    printed = yield python(code)
    yield call("write_file", path="deck.md", content=(DRAFTS / draft).read_text().replace(blank, result(printed)))
    yield run("slide-deck", "build", "deck.md deck.pptx")
    yield "Here is the deck."


def market_share():
    code = f"""import pandas as pd
sums = pd.read_csv("{UPLOADS}/market.csv").pivot_table("revenue_usd", "vendor", "quarter", aggfunc="sum")
before, now = (100 * sums[quarter] / sums[quarter].sum() for quarter in ("2025-Q3", "2025-Q4"))
print(f"Result: We hold {{now.Quillon:.1f}}%, up {{now.Quillon - before.Quillon:.1f}} points.", end=" ")
print(f"{{now.idxmax()}} leads with {{now.max():.1f}}%.")"""
    return deck("review.md", "FINDINGS", code)


def clt_lesson():
    return deck("lesson.md", "STANDARD_ERROR", "print(f'Result: {15 / 40**0.5:.2f}')")


SOLUTIONS = {
    "remote-work": remote_work,
    "iowa-power": iowa_power,
    "vision-transformers": vision_transformers,
    "market-share": market_share,
    "clt-lesson": clt_lesson,
    "todo-api": todo_api,
    "nda": nda,
    "warm-days": warm_days,
    "german-sales": german_sales,
    "expenses": expenses,
    "shipments": shipments,
    "absent-data": absent_data,
}


def solve(request):
    """A solution is a generator of replies, and is sent the results of each. It is replayed for every request."""
    name = next(name for name, goal in GOALS.items() if goal.request in request.texts[0])
    steps, results = SOLUTIONS[name](), [each["content"] for each in request.messages if each["role"] == "tool"]
    reply = next(steps)
    while isinstance(reply, Reply) and results:
        count = len(reply.calls)
        reply, results = steps.send("\n".join(results[:count])), results[count:]
    return reply
