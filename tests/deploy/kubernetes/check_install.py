"""The chart at work: every role in a pod of our image, on PostgreSQL and Redis."""

import asyncio
import json

from tests.bots.jobs import SALES, TOTAL, chart_the_total
from tests.deploy.helm import run
from tests.deploy.kubernetes.release import NODE, SEALED, Release
from tests.emulators.base import until
from tests.emulators.model import call, in_turn
from tests.outcomes import answers
from tests.platforms import new_emulator
from tests.sandbox.observe import processes, unique_sleep

SMALL = {"replicas": 1, "resources": {"requests": {"cpu": "10m"}}}
VALUES = {
    "roles": {"ingress": {**SMALL, "replicas": 2}, "worker": SMALL, "scheduler": SMALL, "web": SMALL},
    "autoscaling": {"minReplicas": 1},
    "drainSeconds": 1,
}
WORKERS = "app.kubernetes.io/component=worker"


async def installed(name, env, *values, wait):
    run("createdb", "--host=127.0.0.1", "--username=postgres", name)
    stores = {"HARTLINE_DATABASE_URL": f"postgresql://postgres@{NODE}/{name}", "HARTLINE_REDIS_URL": f"redis://{NODE}"}
    (release := Release(name)).prepare(**stores, **env)
    settings = {"settings": {"HARTLINE_EMBEDDING_MODEL": "none", "HARTLINE_MEMORY_QUIET_SECONDS": 3600}}
    await asyncio.to_thread(release.install, VALUES, settings, *values, wait=wait)
    return release


def env_for_pods(server):
    server.url = server.url.replace("127.0.0.1", NODE)
    return server.env


def owners(release):
    return {pod["metadata"]["ownerReferences"][0]["name"] for pod in release.sandboxes().values()}


async def test_it_does_the_main_job_and_finishes_a_run_whose_worker_is_deleted(model):
    async with new_emulator("slack") as slack:
        release = await installed("team", env_for_pods(slack) | env_for_pods(model), SEALED, wait=True)
        await until(lambda: slack.connections, timeout=120)

        model.script = chart_the_total
        chat = await slack.mention("Total the amounts and chart them", files={"Q1 sales.csv": SALES})
        await until(lambda: any(post.files for post in slack.posts_in(chat)), timeout=240)
        text, file = answers(slack, chat)
        assert (text.text, file.files["chart.png"][:4]) == (f"The total is {TOTAL}.", b"\x89PNG")

        sleep = unique_sleep()
        commands = [call("bash", command=each) for each in (f"echo kept >note; {sleep}", "cat note")]
        model.script = in_turn(*commands, lambda request: f"The note says {request.results[-1].strip()}.")
        chat = await slack.mention("Take your time")
        await until(lambda: processes(sleep), timeout=120)
        [first] = owners(release)
        await asyncio.to_thread(release.kubectl, "delete", "pod", first)
        await until(lambda: answers(slack, chat), timeout=240)
        assert [post.text for post in answers(slack, chat)] == ["The note says kept."]
        assert not processes(sleep)
        assert owners(release) == release.pods(WORKERS).keys() != {first}

        doctor = ("exec", "deploy/hartline-worker", "--", "sh", "-c", "hartline doctor --json; true")
        told = await asyncio.to_thread(release.kubectl, *doctor)
        assert "A command ran in a kubernetes sandbox." in told
        health = release.kubectl(
            "get", "--raw=/api/v1/namespaces/team/services/hartline-web:http/proxy/health?probe=ready"
        )
        assert json.loads(health).items() >= {"roles": ["web"], "database": "ok", "redis": "ok"}.items()
        states = [each for pod in release.pods().values() for each in pod["status"]["containerStatuses"]]
        assert {each["restartCount"] for each in states} == {0}

        await asyncio.to_thread(release.uninstall)
        await until(lambda: not release.pods(), timeout=120)
        assert release.get("pvc/hartline")["status"]["phase"] == "Bound"


async def test_where_sandboxes_would_have_a_network_a_worker_says_so_and_does_not_serve(model):
    alone = {"roles": {role: {"replicas": 0} for role in ("ingress", "scheduler", "web")}}
    release = await installed("unsealed", env_for_pods(model), alone, wait=False)

    def last_words():
        states = [each for pod in release.pods(WORKERS).values() for each in pod["status"].get("containerStatuses", ())]
        return [each["lastState"]["terminated"] for each in states if each["lastState"]]

    [ended] = await until(last_words, timeout=240)

    assert ended["exitCode"] == 1
    assert "does not enforce the chart's NetworkPolicy" in ended["message"]
    release.uninstall()
