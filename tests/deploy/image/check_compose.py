"""The Compose file, brought up with stand-ins for the published images, on the host's network."""

import asyncio
import json
import shutil
import uuid
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import pytest

from tests.bots.jobs import SALES, TOTAL, chart_the_total
from tests.bots.setup.conftest import model as model
from tests.deploy.compose import ROOT, Project
from tests.deploy.nginx import certify, free_port
from tests.deploy.test_make_dev import PACKAGES
from tests.emulators.base import until
from tests.emulators.model import call, in_turn
from tests.installed import GUARD
from tests.outcomes import answers
from tests.platforms import new_emulator
from tests.sandbox.backends import backend_env

pytestmark = pytest.mark.timeout(600)
UP = ("up", "--detach", "--wait", "--no-build")


@asynccontextmanager
async def composed(folder, name, settings, *more_files):
    engine = backend_env("docker")
    env = {
        "COMPOSE_PROJECT_NAME": name,
        "DOCKER_HOST": engine["DOCKER_HOST"],
        "DOCKER_SOCKET": engine["DOCKER_HOST"].removeprefix("unix://"),
        "GUARD": str(GUARD),
        **{f"{each}_IMAGE": "stand-in-services" for each in ("NGINX", "POSTGRES", "REDIS")},
        **{f"{each}_PORT": str(free_port()) for each in ("NGINX", "HARTLINE", "POSTGRES", "REDIS")},
    }
    settings |= {"HARTLINE_SANDBOX_IMAGE": engine["HARTLINE_SANDBOX_IMAGE"], "HARTLINE_EMBEDDING_MODEL": "none"}
    (folder / ".env").write_text("".join(f"{key}='{value}'\n" for key, value in settings.items()))
    project = Project(folder, env, *more_files, Path(__file__).with_name("host-network.yml"))
    try:
        yield project
    finally:
        print(await project.compose("logs"))
        await project.compose("down", "--volumes")


async def test_it_is_set_up_does_the_main_job_and_keeps_everything_when_it_is_made_anew(tmp_path, model):
    async with new_emulator("slack") as slack, composed(tmp_path, "hartline", dict(slack.env)) as project:
        compose, key = project.compose, f"--env=HARTLINE_MODEL_API_KEY={model.env['HARTLINE_MODEL_API_KEY']}"
        await compose(
            "run", "--rm", key, "hartline", "setup", "--yes", "--model=openai/first", f"--model-base-url={model.url}/v1"
        )
        await compose(*UP)

        model.script = chart_the_total
        chat = await slack.mention("Total the amounts and chart them", files={"Q1 sales.csv": SALES})
        await until(lambda: any(post.files for post in slack.posts_in(chat)), timeout=120)
        text, file = answers(slack, chat)
        assert (text.text, file.files["chart.png"][:4]) == (f"The total is {TOTAL}.", b"\x89PNG")

        counting = "SELECT count(*) FROM runs"
        asking = f'PGPASSWORD=$(cat /secret/password) psql -h 127.0.0.1 -U hartline -Atc "{counting}"'
        assert await compose("exec", "postgres", "sh", "-c", asking) == "1\n"
        assert "NOAUTH" in await compose("exec", "redis", "redis-cli", "ping")
        redis = "import redis; print(redis.from_url(open('/secrets/redis/url').read().strip()).ping())"
        assert await compose("exec", "hartline", "python", "-c", redis) == "True\n"
        assert "/sign-in/" in await compose("exec", "hartline", "hartline", "console")
        passwords = (await compose("exec", "hartline", "sh", "-c", "cat /secrets/*/password")).split()
        shown = await compose("logs") + await compose("config")
        assert [(len(each), each in shown) for each in set(passwords)] == [(64, False)] * 2

        token = (await compose("exec", "hartline", "cat", "api-token")).strip()
        address, headers = f"127.0.0.1:{project.env['NGINX_PORT']}", {"Authorization": f"Bearer {token}"}
        uploads = f"{address}/api/threads/{uuid.uuid4()}/uploads"
        async with httpx.AsyncClient(headers=headers) as api:
            (await api.post(f"http://{uploads}", files={"files": ("big.bin", bytes(2**24))})).raise_for_status()
            (
                await api.post(f"http://{address}/api/models", json={"name": "spare", "model": "openai/b"})
            ).raise_for_status()

        await compose("stop")
        stopped = json.loads(await compose("ps", "--all", "--format=json", "hartline"))
        assert stopped["ExitCode"] == 0
        await compose("down")
        trusting = await certify(tmp_path / "deploy" / "tls")
        await compose(*UP)

        async with httpx.AsyncClient(headers=headers, verify=trusting) as api:
            assert (await api.get(f"https://{uploads}/list")).json()["count"] == 1
            assert (await api.get(f"https://{address}/api/models/spare")).json()["model"] == "openai/b"
        looking = "id -u; ls /mnt/user-data/outputs; find /mnt/skills -name SKILL.md | grep -q . && ls -d /opt/parts"
        model.script = in_turn(
            call("bash", command=looking, description="Looking"), lambda request: request.results[-1]
        )
        await slack.follow_up(chat, "What is there?")
        await until(lambda: any("/opt/parts" in post.text for post in answers(slack, chat)), timeout=120)
        assert answers(slack, chat)[-1].text.split() == ["10001", "chart.png", "/opt/parts"]
        assert model.requests[-1].body["model"] == "first"
        assert "left loopback" not in await compose("logs")


async def test_in_development_an_edit_of_the_checkout_is_served(tmp_path, model):
    for name in PACKAGES:
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True)
    async with composed(tmp_path, "hartline-dev", dict(model.env), "docker-compose.dev.yml") as project:
        await project.compose(*UP)
        edited = tmp_path / "bots" / "http" / "application.py"
        edited.write_text(edited.read_text().replace("_HEADERS = {", '_HEADERS = {"X-Edited": "yes",'))

        async with httpx.AsyncClient() as client, asyncio.timeout(120):
            while "X-Edited" not in (await client.get(f"http://127.0.0.1:{project.env['NGINX_PORT']}/health")).headers:  # noqa: ASYNC110
                await asyncio.sleep(0.2)
