"""The twelve goals. Do not tune prompts or skills on them: the score would then say nothing about other requests."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.eval import judges, tables


@dataclass(frozen=True)
class Goal:
    name: str
    skill: str
    request: str
    judge: Callable
    attachment: str = ""


async def attachment(name, examiner):
    """The bytes of a goal's file."""
    if name == "shipments.xlsx":
        return await examiner.workbook(tables.shipments_sheets())
    return {
        tables.WEATHER.name: tables.WEATHER.read_bytes,
        tables.POWER.name: tables.POWER.read_bytes,
        "market.csv": tables.market_file,
        "umsatz.csv": tables.orders_file,
        "expenses.csv": tables.expenses_file,
    }[name]()


_GOALS = (
    Goal(
        "remote-work",
        "research-report",
        "Build me a research report on how remote work affects productivity, as a PDF of a few pages. I want at "
        "least 8 sources, cited in APA style, and 2 charts. Open with an executive summary and end with a conclusion.",
        judges.remote_work,
    ),
    Goal(
        "iowa-power",
        "research-report",
        "Can you write a two-page report in Word on how Iowa's electricity mix has changed? The data is attached, in "
        "thousand MWh. It needs a summary, a couple of charts, and the renewables share in 2001 and in 2017, to one "
        "decimal.",
        judges.iowa_power,
        tables.POWER.name,
    ),
    Goal(
        "vision-transformers",
        "literature-review",
        "I need a literature review of vision transformers for our reading group, as a PDF. Cover at least 6 papers, "
        "compare the models' size and top-1 accuracy in a table, and include a timeline and the references.",
        judges.vision_transformers,
    ),
    Goal(
        "market-share",
        "slide-deck",
        "We're Quillon. Turn this into a PowerPoint deck of 5 to 8 slides for the Q4 market-share review, with at "
        "least two charts. Spell out our share of revenue in Q4, how many points it moved since Q3, and the leader's "
        "share, all to one decimal. Finish with recommendations.",
        judges.market_share,
        "market.csv",
    ),
    Goal(
        "clt-lesson",
        "slide-deck",
        "I teach first-year statistics. Make me a PowerPoint lesson on the Central Limit Theorem, 6 slides or more, "
        "with at least two charts from simulations. Work out the standard error for a population SD of 15 and samples "
        "of 40 as an example, and end with a five-question quiz and its answers.",
        judges.clt_lesson,
    ),
    Goal(
        "todo-api",
        "software-prototype",
        "Build a small to-do API in Flask and send it as a zip. It should list and create at /todos, and get, update "
        "and delete at /todos/<id>. A to-do is JSON with id, title and done. A missing title is a 400 and an unknown "
        "id a 404. Include pytest tests that pass, and Swagger UI at /docs.",
        judges.todo_api,
    ),
    Goal(
        "nda",
        "formal-document",
        "Please draw up a mutual NDA under California law between Quillon Robotics, Inc. and Marrowby Analytics LLC, "
        "for talks about a joint product. It starts on March 1, 2027 and runs for two years. Leave blanks for "
        "addresses and signers. Send a PDF and a Word copy, and our lawyer will go over it.",
        judges.nda,
    ),
    Goal(
        "warm-days",
        "data-analysis",
        "Which year had the most days with a high of 25 degrees or more, and how many? Show me all the years in a "
        "bar chart.",
        judges.warm_days,
        tables.WEATHER.name,
    ),
    Goal(
        "german-sales",
        "data-analysis",
        "Our German office sent this export. Which branch sold the most, and how much? And what did all the branches "
        "sell together in March? A chart by branch would be good too.",
        judges.german_sales,
        "umsatz.csv",
    ),
    Goal(
        "expenses",
        "data-analysis",
        "Several of us typed these expenses in, so it's a bit of a mess and some receipts are there twice. What did "
        "we really spend in all, net of refunds? Send me an Excel file with the total for each category.",
        judges.expenses,
        "expenses.csv",
    ),
    Goal(
        "shipments",
        "data-analysis",
        "How many units did we ship last year in all, and which warehouse shipped the most, with how many? Chart the "
        "warehouses for me.",
        judges.shipments,
        "shipments.xlsx",
    ),
    Goal(
        "absent-data",
        "data-analysis",
        "Going by this file, what was Seattle's average humidity in 2019? Chart it by month.",
        judges.absent_data,
        tables.WEATHER.name,
    ),
)
GOALS = {goal.name: goal for goal in _GOALS}
