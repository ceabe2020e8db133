"""The table reader needs the sandbox's pandas, so its examples are drawn first and then read by one interpreter."""

import json

from hypothesis import strategies as st

from sandbox.folders import WORKSPACE
from tests.core.workbench import sandboxed_workbench
from tests.fuzz.inputs import edited, fuzzed, reshaped
from tests.fuzz.test_files import RECORDS, TABLE

READER = """
import json, pathlib, traceback
from skills.kit.tables import Unreadable, read_tables

cases, faults = json.load(open("cases.json")), {}
for name, text in cases:
    (path := pathlib.Path(name)).write_text(text)
    try:
        assert all(table.frame.columns.is_unique for table in read_tables(path))
    except Unreadable:
        pass
    except Exception as error:
        ours = [each for each in traceback.extract_tb(error.__traceback__) if "skills/" in each.filename]
        faults.setdefault(f"{type(error).__name__} in {ours[-1:]}", f"{str(error)[:100]}: {text[:300]!a}")
print(len(cases), "read", faults)
"""


async def test_a_table_has_columns_of_distinct_names_or_is_refused(tmp_path):
    cases = []

    @fuzzed(
        case=st.tuples(st.just("a.csv"), edited(TABLE))
        | st.tuples(st.just("a.json"), reshaped(RECORDS).map(json.dumps))
    )
    def draw(case):
        cases.append(case)

    draw()
    cases += [("a.json", "[" * 100_000), ("a.json", "[" + '{"a":' * 900 + "1" + "}" * 900 + "]")]
    async with sandboxed_workbench(tmp_path) as bench:
        bench.folders.write(f"{WORKSPACE}/cases.json", json.dumps(cases).encode())
        command = f"cd {WORKSPACE} && python -W ignore - <<'END'\n{READER}\nEND"
        result = await bench.sandboxes.run(bench.thread_id, command, 280)
    assert result.output.strip() == f"{len(cases)} read {{}}", result.output
