"""The main job, as the scripted model does it: add up a CSV file in the sandbox, and deliver a file."""

import re
import shlex

from tests.emulators.model import call, in_turn

SALES = b"region,amount\nnorth,1200.50\nsouth,800.25\nwest,99.25\n"
TOTAL = "2100.00"
SCRIPT = """
import sys, pandas, matplotlib.pyplot as plt
table = pandas.read_csv(sys.argv[1])
table.plot.bar(x="region", y="amount")
plt.savefig("/mnt/user-data/outputs/chart.png")
print(f"{table.amount.sum():.2f}")
"""


def upload_in(request):
    return re.findall(r"^- (/mnt/user-data/uploads/.*) \(", "\n".join(request.said), re.MULTILINE)[-1]


chart_the_total = in_turn(
    lambda request: call(
        "bash", command=shlex.join(["python", "-c", SCRIPT, upload_in(request)]), description="Adding up"
    ),
    call("present_files", filepaths=["/mnt/user-data/outputs/chart.png"]),
    lambda request: f"The total is **{request.results[0].strip()}**.",
)

copy_the_words = in_turn(
    lambda request: call("write_file", path="/mnt/user-data/outputs/words.txt", content=request.said[-1]),
    call("present_files", filepaths=["/mnt/user-data/outputs/words.txt"]),
    lambda request: f"Answer to {request.said[-1]}.",
)
