"""The shipped rules, evaluated by Prometheus's own tool."""

from pathlib import Path

import yaml

from tests.bots.operations.scraping import promtool

ROOT = Path(__file__).parents[3]
RULES = ROOT / "deploy/prometheus/alerts.yml"
# A series of one replica, with a value each minute: when all is well, when it is not, and the alerts that this raises.
SERIES = [
    ("up{}", "1", "0", "Down ReplicaDown"),
    ("hartline_database_up{}", "1", "0", "DatabaseUnavailable"),
    ("hartline_heartbeat_up{}", "1", "0", "DatabaseUnavailable"),
    ('hartline_replicas{role="worker",}', "1", "0", "RoleMissing"),
    ('hartline_platform_connection{platform="slack",state="connected",}', "1", "0", "PlatformDisconnected"),
    ('hartline_platform_connection{platform="slack",state="standby",}', "0", "1", ""),
    ('hartline_queue_age_seconds{platform="slack",}', "5", "0+60", "QueueStalled"),
    ('hartline_queue_interrupted{platform="slack",}', "0", "1", "QueueStalled"),
    ('hartline_outbox_age_seconds{platform="slack",}', "5", "0+60", "DeliveryStalled"),
    ('hartline_outbox_age_seconds{platform="terminal",}', "0", "0+60", ""),
    ('hartline_platform_errors_total{platform="slack",error="refused",}', "9", "0+1", "DeliveriesRefused"),
    ('hartline_runs_total{outcome="done",}', "0+20", "0", "RunsFailing"),
    ('hartline_runs_total{outcome="failed",}', "0+1", "0+10", "RunsFailing"),
    ('hartline_model_calls_total{model="main",outcome="ok",}', "0+20", "0", "ModelFailing"),
    ('hartline_model_calls_total{model="main",outcome="failed",}', "0+1", "0+10", "ModelFailing"),
    ('hartline_schedule_delay_seconds{platform="slack",}', "1", "0+60", "SchedulesLate"),
    ('hartline_budget_used_ratio{period="day",}', "0.5", "0.95", "BudgetNearlyUsed"),
    ('hartline_sandbox_starts_total{outcome="failed",}', "3", "0+1", "SandboxesFailing"),
    ("hartline_sandboxes_waiting{}", "0", "2", "SandboxesFull"),
    ("hartline_redis_up{}", "1", "0", "RedisUnavailable"),
    ("process_cpu_seconds_total{}", "0+20", "0+55", "ReplicaSaturated"),
]


def case(ill=None, alerts=""):
    given = [
        {
            "series": series.replace("}", 'job="hartline",instance="one"}'),
            "values": f"{bad if series == ill else good}x30",
        }
        for series, good, bad, _ in SERIES
    ]
    firing = [{"labels": f'{{alertname="Hartline{name}"}}', "value": 1} for name in alerts.split()]
    check = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "30m", "exp_samples": firing}
    return {"name": ill or "well", "interval": "1m", "input_series": given, "promql_expr_test": [check]}


async def test_each_fault_raises_its_own_alert_and_a_well_installation_none(tmp_path):
    cases = [case(), *(case(series, alerts) for series, _, _, alerts in SERIES)]
    (tmp_path / "cases.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": cases}))
    await promtool("check", "rules", RULES)
    await promtool("test", "rules", tmp_path / "cases.yml")

    names = {rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
    assert names == {f"Hartline{name}" for *_, alerts in SERIES for name in alerts.split()}
    assert not [name for name in names if f"`{name}`" not in (ROOT / "docs/operations.md").read_text()]
