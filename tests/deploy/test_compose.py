"""What can be told of the Compose files without an engine. `make test-image` runs them."""

import pytest

from tests.deploy.compose import Project


async def test_with_nothing_set_only_nginx_is_published_and_only_on_loopback(tmp_path):
    services = await Project(tmp_path).services()

    published = {name: each["ports"] for name, each in services.items() if "ports" in each}
    [port] = published.pop("nginx")
    assert (port["host_ip"], port["published"], published) == ("127.0.0.1", "2026", {})
    variables = [name for each in services.values() for name in each.get("environment", ())]
    assert [name for name in variables if "PASSWORD" in name] == ["POSTGRES_PASSWORD_FILE"]
    assert not services["nginx"]["networks"].keys() & (services["postgres"]["networks"] | services["redis"]["networks"])


async def test_the_checkouts_settings_reach_hartline_alone_and_do_not_move_its_data(tmp_path):
    (tmp_path / ".env").write_text("HARTLINE_PORT=8443\nHARTLINE_HOME=/home/me/data\nSLACK_BOT_TOKEN='xoxb-$1'\n")
    services = await Project(tmp_path, COMPOSE_FILE="docker-compose.yml:docker-compose.dev.yml").services()

    hartline, nginx = services["hartline"]["environment"], services["nginx"]
    assert (hartline["HARTLINE_HOME"], hartline["HARTLINE_PORT"]) == ("/data", "8443")
    assert (nginx["ports"][0]["published"], nginx["environment"]["NGINX_REPLICAS"]) == ("8443", "hartline:8443")
    assert [name for name, each in services.items() if "xoxb-" in str(each)] == ["hartline"]


@pytest.mark.parametrize(("settings", "grace"), [("", "1m0s"), ("HARTLINE_DRAIN_SECONDS=300\n", "5m10s")])
async def test_hartline_is_not_killed_while_it_drains(tmp_path, settings, grace):
    (tmp_path / ".env").write_text(settings)
    assert (await Project(tmp_path).services())["hartline"]["stop_grace_period"] == grace
