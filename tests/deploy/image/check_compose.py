"""The Compose file as it is, networks and all, with stand-ins for the published images."""

import json
import os
import re
import signal
import uuid
from contextlib import asynccontextmanager, closing, suppress

import docker
import httpx
import pytest
from langgraph_sdk import get_client

from sandbox.containers import OWNER_LABEL
from tests.bots.jobs import SALES, TOTAL, chart_the_total
from tests.bots.setup.conftest import model as model
from tests.deploy.compose import PACKAGES, Project
from tests.deploy.nginx import certify
from tests.emulators.base import until
from tests.emulators.embeddings import EmbeddingServer
from tests.emulators.model import call, in_turn
from tests.outcomes import answers
from tests.platforms import new_emulator
from tests.sandbox.backends import backend_env

pytestmark = pytest.mark.timeout(900)
UP = ("up", "--detach", "--wait")
FRONT = "127.0.0.1:2026"


def seen_from_a_container(server):
    server.url = server.url.replace("127.0.0.1", "host.docker.internal")
    return server


@asynccontextmanager
async def checkout(folder, settings):
    settings = {
        "PYTHON_IMAGE": os.environ["PYTHON_IMAGE"],
        **{f"{each.upper()}_IMAGE": f"stand-in-{each}" for each in ("nginx", "postgres", "redis")},
        "HARTLINE_SANDBOX_BASE_IMAGE": os.environ["HARTLINE_TEST_BASE_IMAGE"],
        "HARTLINE_EMBEDDING_MODEL": "none",
        **settings,
    }
    (folder / ".env").write_text("".join(f"{key}='{value}'\n" for key, value in settings.items()))
    project = Project(folder, backend_env("docker")["DOCKER_HOST"].removeprefix("unix://"), DOCKER_BUILDKIT="0")
    project.copy(*PACKAGES, ".dockerignore", "LICENSE", "Makefile", "README.md", "pyproject.toml", "requirements.lock")
    try:
        yield project
    finally:
        print(await project.compose("logs"))
        await project.compose("down", "--volumes")
        # One by one, since these are names of one image, and Compose's `--rmi` races with itself over that.
        with closing(docker.from_env()) as engine:
            for service in ("hartline", "engine", "secrets"):
                with suppress(docker.errors.NotFound):
                    engine.images.remove(f"hartline-{service}")


async def bearer(project):
    return {"Authorization": f"Bearer {(await project.compose('exec', 'hartline', 'cat', 'api-token')).strip()}"}


def sql(project, query):
    return project.compose("exec", "postgres", "psql", "--username=hartline", "-Atc", query)


async def test_it_is_set_up_does_the_main_job_and_keeps_everything_when_it_is_made_anew(tmp_path, model):
    async with new_emulator("slack") as slack, checkout(tmp_path, seen_from_a_container(slack).env) as project:
        compose, key = project.compose, f"--env=HARTLINE_MODEL_API_KEY={model.env['HARTLINE_MODEL_API_KEY']}"
        flags = ("--yes", "--model=openai/first", f"--model-base-url={seen_from_a_container(model).url}/v1")
        await compose("run", "--rm", key, "hartline", "setup", *flags, f"--admin=slack:{slack.user}")
        await compose(*UP)

        model.script = chart_the_total
        chat = await slack.mention("Total the amounts and chart them", files={"Q1 sales.csv": SALES})
        await until(lambda: any(post.files for post in slack.posts_in(chat)), timeout=120)
        text, file = answers(slack, chat)
        assert (text.text, file.files["chart.png"][:4]) == (f"The total is {TOTAL}.", b"\x89PNG")
        assert await sql(project, "SELECT count(*) FROM runs") == "1\n"

        headers, uploads = await bearer(project), f"/api/threads/{uuid.uuid4()}/uploads"
        async with httpx.AsyncClient(base_url=f"http://{FRONT}", headers=headers, timeout=60) as api:
            (await api.post(uploads, files={"files": ("big.bin", bytes(2**24))})).raise_for_status()

        await compose("stop")
        assert json.loads(await compose("ps", "--all", "--format=json", "hartline"))["ExitCode"] == 0
        with closing(docker.from_env()) as engine:
            await until(lambda: not engine.api.containers(all=True, filters={"label": OWNER_LABEL}))
        await compose("down")
        trusting = await certify(tmp_path / "deploy" / "tls")
        await compose(*UP)

        async with httpx.AsyncClient(base_url=f"https://{FRONT}", headers=headers, verify=trusting) as api:
            assert (await api.get(f"{uploads}/list")).json()["count"] == 1
        looking = (
            "id -u; ls /mnt/user-data/outputs; ls /sys/class/net; find /mnt/skills -name SKILL.md -printf skills -quit"
        )
        model.script = in_turn(call("bash", command=looking, description="Looking"), lambda said: said.results[-1])
        await slack.follow_up(chat, "What is there?")
        await until(lambda: len(answers(slack, chat)) == 3, timeout=120)
        assert answers(slack, chat)[-1].text.split() == ["10001", "chart.png", "lo", "skills"]
        assert model.requests[-1].body["model"] == "first"

        await compose("exec", "hartline", "hartline", "backup", "/cache/backup.tar.zst")
        await compose("cp", "hartline:/cache/backup.tar.zst", ".")
        await compose("down", "--volumes")
        os.chown(backup := tmp_path / "backup.tar.zst", 10001, -1)
        await compose("run", "--rm", "--volume", f"{backup}:/backup:ro", "hartline", "restore", "/backup")
        await compose(*UP)
        await slack.follow_up(chat, "And now?")
        await until(lambda: len(answers(slack, chat)) == 4, timeout=120)
        assert answers(slack, chat)[-1].text.split() == ["10001", "chart.png", "lo", "skills"]


async def test_two_replicas_share_stores_that_have_passwords_of_their_own(tmp_path, model):
    async with (
        EmbeddingServer() as embeddings,
        checkout(tmp_path, seen_from_a_container(model).env | seen_from_a_container(embeddings).env) as project,
    ):
        await (compose := project.compose)(*UP, "--scale=hartline=2")
        async with httpx.AsyncClient(base_url=f"http://{FRONT}", timeout=60) as client:
            for _ in range(24):
                assert (await client.get("/health?probe=ready")).json()["redis"] == "ok"
                await client.get("/api/models")
        assert len(set(re.findall(r'/api/models" 401 .* replica="(.*?)"', await compose("logs", "nginx")))) == 2

        api = get_client(url=f"http://{FRONT}/api/langgraph", api_key=None, headers=await bearer(project))
        thread, question = await api.threads.create(), {"messages": [{"role": "user", "content": "Marco"}]}
        events = [each async for each in api.runs.stream(thread["thread_id"], "lead_agent", input=question)]
        *_, state = (each.data for each in events if each.event == "values")
        assert [each["type"] for each in state["messages"]] == ["human", "ai"]
        await api.aclose()

        adding = "echo The pager rotates. >/tmp/pager.txt && hartline knowledge add /tmp/pager.txt"
        await compose("exec", "hartline", "sh", "-c", adding)
        assert "vector" in await sql(project, "SELECT extname FROM pg_extension")

        assert "NOAUTH" in await compose("exec", "redis", "redis-cli", "ping")
        passwords = (await compose("exec", "hartline", "sh", "-c", "cat /secrets/*/password")).split()
        shown = await compose("logs") + await compose("config")
        assert [(len(each), each in shown) for each in set(passwords)] == [(64, False)] * 2
        known = await compose("exec", "nginx", "sh", "-c", "getent hosts postgres redis hartline || true")
        assert set(known.split()[1::2]) == {"hartline"}


async def test_in_development_an_edit_of_the_checkout_is_served(tmp_path, model):
    async def is_edited():
        async with httpx.AsyncClient(timeout=60) as client:
            return "X-Edited" in (await client.get(f"http://{FRONT}/health")).headers

    async with checkout(tmp_path, seen_from_a_container(model).env) as project:
        run = await project.start("docker-start", "COMPOSE=docker-compose", program="make")
        try:
            await until(lambda: "[info] Ready" in run.log, timeout=300, what=lambda: run.out + run.log)
            assert not await is_edited()
            edited = tmp_path / "bots" / "http" / "application.py"
            edited.write_text(edited.read_text().replace("_HEADERS = {", '_HEADERS = {"X-Edited": "yes",'))
            await until(lambda: run.log.count("[info] Ready") == 2, timeout=300, what=lambda: run.log)
            assert await is_edited()
        finally:
            await run.end(signal.SIGTERM)


async def test_it_runs_with_no_socket_as_the_manual_says(tmp_path, model):
    (tmp_path / "docker-compose.override.yml").write_text("services:\n  engine:\n    profiles: [unused]\n")
    async with checkout(tmp_path, seen_from_a_container(model).env | {"HARTLINE_SANDBOX": "none"}) as project:
        await project.compose(*UP)
        assert set((await project.compose("ps", "--services")).split()) == {"hartline", "nginx", "postgres", "redis"}
        assert "Marco" in await project.compose("exec", "hartline", "hartline", "ask", "Marco")
