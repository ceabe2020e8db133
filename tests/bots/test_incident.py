"""Incidents, through the command: with a real Alertmanager, PostgreSQL and sandbox, and with a kill in a runbook."""

import asyncio
import json
import re
import shutil
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import httpx
import psutil
import yaml

from tests.core.systems.recipes import recipe
from tests.core.systems.shop import open_shop
from tests.emulators.base import until
from tests.emulators.model import Reply, call
from tests.needs import missing
from tests.outcomes import is_card, shown

TITLE = "Triage an alert"
SECRET = "alerts-0123456789-secret"
SQL = "SELECT region, count(*) AS orders FROM orders GROUP BY region ORDER BY region"
DRAW = (
    'python -c "from skills.kit import plots; from skills.kit.tables import load; '
    "plots.bar(load('orders.csv'), x='region', y='orders', title='Orders by region', path='orders.png')\""
)


def triage(request):
    if "Approved by" in request.texts[-1]:
        return f"After the restart: {request.results[-1]}"
    return [
        call("describe_database", database="shop"),
        call("query_database", database="shop", sql=SQL, save_as="orders.csv"),
        call("bash", command=DRAW),
        call("present_files", filepaths=["/mnt/user-data/outputs/orders.png"]),
        Reply(
            "Orders have stalled in the south.", call("runbook", name="restart", arguments={"region": "south"}).calls
        ),
    ][len(request.results)]


@asynccontextmanager
async def alertmanager(folder, receivers):
    """Yields a function that tells it of an alert, as Prometheus does."""
    program = shutil.which("prometheus-alertmanager") or missing(
        "Alertmanager: apt-get install prometheus-alertmanager"
    )
    settings = yaml.safe_load(recipe(TITLE)[1])
    settings["route"] |= {"group_wait": "0s", "group_interval": "1s"}
    (hook,) = (hooks := settings["receivers"][0]["webhook_configs"])
    (secret := folder / "secret").write_text(SECRET)
    hook["http_config"]["authorization"]["credentials_file"] = str(secret)
    hooks[:] = [hook | {"url": url} for url in receivers]
    (config := folder / "alertmanager.yml").write_text(json.dumps(settings))
    options = f"--config.file={config}", f"--storage.path={folder}", "--cluster.listen-address="
    with (log := folder / "alertmanager.log").open("w") as errors:
        process = await asyncio.create_subprocess_exec(
            program, *options, "--web.listen-address=127.0.0.1:0", stderr=errors
        )
    try:
        address = await until(
            lambda: re.search(r"address=(127\.0\.0\.1:[1-9]\d*)", log.read_text()), what=log.read_text
        )
        async with httpx.AsyncClient(base_url=f"http://{address[1]}") as client:

            async def tell(**more):
                labels = {"alertname": "OrdersStalled", "severity": "page", "region": "south"}
                alert = {"labels": labels, "annotations": {"summary": "No order for 10 minutes"}, **more}
                (await client.post("/api/v2/alerts", json=[alert])).raise_for_status()

            yield tell
    finally:
        process.kill()
        await process.wait()


async def test_an_alert_is_triaged_a_second_person_approves_the_runbook_and_the_resolution_follows(
    hartline, emulators, model, bubblewrap, tmp_path
):
    channels = {name: f"{name}:{chat.spare_channel()[0]}" for name, chat in emulators.items()}
    # The recipe, on every platform at once.
    config = yaml.safe_load(recipe(TITLE)[0])
    config["webhooks"] = {name: config["webhooks"]["alerts"] | {"channel": each} for name, each in channels.items()}
    config["databases"]["shop"]["channels"] = config["runbooks"]["restart"]["channels"] = list(channels.values())
    hartline.home.mkdir()
    (hartline.home / "config.yaml").write_text(json.dumps(config))
    (kubectl := tmp_path / "kubectl").write_text(f'#!/bin/sh\necho "$3 restarted" | tee -a {tmp_path}/ledger\n')
    kubectl.chmod(0o755)
    model.script = triage
    async with open_shop("postgresql", tmp_path) as shop:
        hartline.env |= bubblewrap | {"SHOP_URL": shop.url, "ALERTS_SECRET": SECRET}
        hartline.env["PATH"] = f"{tmp_path}:{hartline.env['PATH']}"
        for chat in emulators.values():
            hartline.env |= chat.env
        await (server := await hartline.start("serve")).logs("Ready")
        port = re.search(r"Listening for HTTP.*port=(\d+)", server.log)[1]
        async with alertmanager(tmp_path, [f"http://127.0.0.1:{port}/webhooks/{name}" for name in channels]) as tell:
            await tell()
            for chat in emulators.values():
                card = await shown(chat, "may I call runbook?")
                assert "allow-list" in await chat.click(card, "Approve", user=chat.stranger)
                assert await chat.click(card, "Approve", user=chat.colleague) == "Approved."
                assert "already been approved" in await chat.click(card, "Approve")
                await shown(chat, "✓ The runbook restart succeeded")
                await shown(chat, "After the restart")
            await tell(endsAt=datetime.now(UTC).isoformat())
            for chat in emulators.values():
                await shown(chat, "Resolved")
    assert (tmp_path / "ledger").read_text() == "deployment/checkout-south restarted\n" * len(emulators)
    for chat in emulators.values():
        headline, *rest = (post for post in chat.posts if not is_card(post))
        assert headline.text.startswith("🔥 OrdersStalled (page)\nNo order for 10 minutes (region=south)")
        assert rest == [post for post in chat.posts_under(headline) if not is_card(post)]
        finding, chart, sql, _, _, after, resolution = rest
        assert (finding.text, SQL in sql.text, "south restarted" in after.text) == (
            "Orders have stalled in the south.",
            True,
            True,
        )
        assert chart.files["orders.png"].startswith(b"\x89PNG")
        assert resolution.text.startswith("✅ Resolved: OrdersStalled")


async def test_a_runbook_ends_with_a_killed_server_and_the_next_reports_it_as_unknown(hartline, telegram, tmp_path):
    ledger = tmp_path / "ledger"
    runbook = {"description": "Waits.", "command": ["sh", "-c", f"echo $$ >> {ledger}; sleep 600"], "approval": "none"}
    hartline.home.mkdir()
    (hartline.home / "config.yaml").write_text(json.dumps({"runbooks": {"wait": runbook}}))
    hartline.env |= telegram.env
    await (server := await hartline.start("serve")).logs("Ready")
    await telegram.direct("!run wait")
    command = psutil.Process(int(await until(lambda: ledger.exists() and ledger.read_text(), 120)))
    await server.kill()
    await until(lambda: not is_alive(command))
    await hartline.start("serve")
    await shown(telegram, "its outcome is unknown. It was not run again")
    assert ledger.read_text() == f"{command.pid}\n"


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
