"""Reading /metrics as Prometheus does."""

import asyncio
import shutil
from subprocess import PIPE, STDOUT

from prometheus_client.parser import text_string_to_metric_families

from tests.needs import missing


class Scrape:
    def __init__(self, text):
        self.text = text
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the series that have those labels, or None if there is none."""
        found = [each for each in self.samples if each.name == f"hartline_{name}"]
        values = [each.value for each in found if labels.items() <= each.labels.items()]
        return sum(values) if values else None

    def since(self, before):
        """Counters belong to the process, which other tests have used."""
        return lambda name, **labels: self(name, **labels) - (before(name, **labels) or 0)


async def scrape(client, condition=lambda _: True):
    """The first that meets the condition."""
    for _ in range(600):
        response = await client.get("/metrics")
        assert response.status_code == 200, response.text
        if condition(found := Scrape(response.text)):
            return found
        await asyncio.sleep(0.1)
    raise AssertionError(f"Timed out with:\n{response.text}")


async def promtool(*arguments, given=""):
    program = shutil.which("promtool") or missing("promtool: apt-get install prometheus")
    process = await asyncio.create_subprocess_exec(program, *arguments, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
    said, _ = await process.communicate(given.encode())
    assert process.returncode == 0, said.decode()
