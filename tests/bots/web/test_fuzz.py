"""schemathesis over the whole OpenAPI document. `make test-api` gives it more examples, and its other phases."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from tests.bots.web.sdk import AGENT, ask
from tests.bots.web.site import TOKEN
from tests.installed import GUARD

EXAMPLES = os.environ.get("HARTLINE_TEST_EXAMPLES")
CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance"


@pytest.mark.timeout(3600 if EXAMPLES else 300)
async def test_no_request_gets_a_server_error_or_a_reply_that_the_document_does_not_describe(any_site):
    spare = {"model": "openai/spare", "base_url": any_site.model.env["HARTLINE_MODEL_BASE_URL"]}
    (any_site.home / "config.yaml").write_text(json.dumps({"models": {"spare": spare}}))
    async with any_site.serving() as site:
        thread = (await site.ok("POST /api/langgraph/threads", {}))["thread_id"]
        run = await site.ok(f"POST /api/langgraph/threads/{thread}/runs", {"assistant_id": AGENT, "input": ask("Hi")})
        await site.ok("POST /api/memory/facts", {"content": "The office is in Lisbon."})
        await site.ok("POST /api/schedules", {"goal": "Report", "every": "1d"})
        await site.ok("POST /api/mcp/servers", {"name": "one", "command": "/bin/false", "enabled": False})
        await site.settled()
        real = {"url": f"{site.url}/nowhere", "thread_id": thread, "run_id": run["run_id"], "assistant_id": AGENT}
        real |= {"models": "spare", "skills": "data-analysis", "mcp": "one", "roles": "slack:U012"}
        env = {"FUZZ_REAL": json.dumps(real), "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzz_hooks.py"))}
        options = ["--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing", "--max-examples", EXAMPLES or "4"]
        process = await asyncio.create_subprocess_exec(
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/api/openapi.json", *options),
            *("--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--seed", "1", "--no-shrink"),
            *("--suppress-health-check", "all", "--request-timeout", "60"),
            env=os.environ | env | {"PYTHONPATH": str(GUARD)},
            cwd=site.home,
            stdout=asyncio.subprocess.PIPE,
        )
        report = (await process.communicate())[0].decode()
    print(report)
    assert process.returncode == 0, report
    assert await site.sql("SELECT 1 FROM audit WHERE action = 'changed' AND actor != '' LIMIT 1")
